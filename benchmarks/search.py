"""A search of 32 trials for `cnn` on `iot-devices`, against training the same 32 to their end.

Both sides stop early as usual, and load the data once. The search also scores the default settings,
which the other side is spared. To tell a difference from noise, each side's winner is then trained
again with three new seeds. On a CPU, times are CPU seconds on one thread.
"""

import time
from contextlib import chdir
from itertools import islice

import numpy as np
import torch
from common import Bench, header, row

from netrep.config.schema import load_config
from netrep.methods import estimators
from netrep.planning.job import Job
from netrep.planning.plan import Plan
from netrep.running import runner
from netrep.store import parts
from netrep.store.records import SearchRecord
from netrep.training import search

clock = time.perf_counter if torch.cuda.is_available() else time.process_time


def main(bench: Bench) -> None:
    if not bench.real("iot-devices/*/*.pcap"):
        return
    torch.set_num_threads(1)
    study = {"datasets": "iot-devices", "representations": "cnn", "classifiers": "qda"}
    config = {"data_dir": str(bench.data), "studies": {"s": study | {"task": "multiclass"}}}
    with chdir(bench.folder):
        plan = Plan(load_config(config))
        plan.study("s")
        for job in plan.jobs.values():
            if job.stage == "search":
                return compare(job)
            runner.run(job)


def compare(job: Job) -> None:
    split, method, seed = job.settings.split, job.settings.method, job.settings.seed
    estimator = estimators.build(method, 0)
    training, validation = (
        (parts.flows(split, part, estimator), parts.classes(split, part))
        for part in ("train", "validation")
    )
    data = estimator.prepare(*training, validation)

    def losses(params: dict, seed: int) -> list[float]:
        estimator.set_params(settings=method["params"] | params, random_state=seed).learn(*data)
        return [epoch["validation_loss"] for epoch in estimator.history_]

    def again(params: dict) -> str:
        best = [min(losses(params, seed)) for seed in range(3)]
        return f"{np.mean(best):.3f} ± {np.std(best, ddof=1):.3f}"

    header("", "Seconds", "Epochs", "Winner", "Its validation loss")
    drawn = list(islice(search.draw(job.settings.space, seed), job.settings.trials))
    start = clock()
    runs = [losses(params, search.seed_of(seed, at)) for at, params in enumerate(drawn, 1)]
    seconds, best = clock() - start, int(np.argmin(list(map(min, runs))))
    row("Whole trainings", seconds, sum(map(len, runs)), f"trial {best + 1}", again(drawn[best]))
    start = clock()
    runner.run(job)
    seconds, found = clock() - start, SearchRecord.read(job.folder)
    epochs = sum(len(trial["history"]) for trial in found.trials)
    row("The search", seconds, epochs, found.winner, again(found.best))
    row("The default settings", "", "", "", again({}))
