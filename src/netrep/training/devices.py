"""Chooses the device that networks run on: a GPU that really works, or else the CPU."""

import os
import time
from functools import cache
from itertools import product
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from netrep.errors import NetrepError
from netrep.progress import log
from netrep.store.layout import GPU_LOCKS

JOBS_A_GPU = 2
_held: list[FileLock] = []  # until the process ends


@cache
def device() -> torch.device:
    if problem := gpu_problem():
        if os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_STEP_GPUS"):
            raise NetrepError(f"{problem} or set `gpus: false` under `cluster`.")
        log.warning(f"{problem} until then, networks run on the CPU.")
    if problem or not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda", torch.cuda.current_device())


def gpu_problem() -> str | None:
    """Take a GPU if there is one, and try it. Return what is wrong with it and the cure, as the
    start of a sentence that the caller ends.
    """
    # This counts cards without starting CUDA, so also those whose driver is too old.
    if not (count := torch.cuda.device_count()):
        return None
    try:
        torch.cuda.set_device(_free_gpu(count))
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        said = str(error).partition("\n")[0]
        if not any(sign in said for sign in ("too old", "no kernel image", "insufficient")):
            return f"The GPU does not work ({said}): see `nvidia-smi`;"
        version = torch.__version__.partition("+")[0]
        return (
            f"The GPU or its driver is too old for torch with CUDA {torch.version.cuda}. Run `pip "
            f"install --force-reinstall torch=={version} --index-url "
            "https://download.pytorch.org/whl/cu126`;"
        )
    return None


def _free_gpu(count: int) -> int:
    """Return the GPU with the fewest of this run's jobs, and wait while all of them are full."""
    if not (folder := os.environ.get(GPU_LOCKS)):
        return 0
    while True:
        for seat, gpu in product(range(JOBS_A_GPU), range(count)):
            lock = FileLock(Path(folder, f"gpu-{gpu}-{seat}.lock"), timeout=0)
            try:
                lock.acquire()
            except Timeout:
                continue
            _held.append(lock)
            return gpu
        time.sleep(0.5)


if __name__ == "__main__":  # a run asks this once, so that its jobs need not all say the same
    print(gpu_problem() or "", end="")
