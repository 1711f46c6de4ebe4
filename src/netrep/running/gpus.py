"""Prepares this machine's GPUs for a run that has no cluster."""

import os
import shutil
import subprocess
import sys

from netrep.progress import log
from netrep.store.layout import GPU_LOCKS


def has_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


def prepare(may_use: bool, lock_folder: str) -> None:
    """Hide the GPUs from the jobs, if the user wants none or they do not work. Otherwise, name the
    folder in which the jobs share them out.
    """
    if may_use and has_driver():
        command = [sys.executable, "-m", "netrep.training.devices"]
        if problem := subprocess.run(command, capture_output=True, text=True).stdout:
            log.warning(f"netrep: {problem} until then, networks run on the CPU.")
            may_use = False
    if may_use:
        os.environ[GPU_LOCKS] = lock_folder
    else:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
