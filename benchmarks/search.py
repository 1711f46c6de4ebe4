"""A search of 32 trials for `cnn` on `iot-devices`, against training the same 32 to their end.

Both sides stop early as usual. The search also trains the default settings, and loads the data in
each of its jobs; the other side is spared both. A trial has the same seed on both sides, so their
winners' losses compare directly. Times are CPU seconds on one thread. The time on 8 slots is worked
out from the jobs' recorded times: each job takes the first free slot once its inputs are there.
"""

import time
from contextlib import chdir
from itertools import islice

import torch
from common import NETREP, Bench, header, measure, row

from netrep.config.schema import load_config
from netrep.planning.job import Job
from netrep.planning.plan import Plan
from netrep.store.files import write_json
from netrep.store.layout import CONFIG
from netrep.store.records import SearchRecord, read_record
from netrep.store.settings import SearchSettings
from netrep.training.draws import candidates, seed_of
from netrep.training.rounds import Learner

SLOTS = 8


def main(bench: Bench) -> None:
    if not bench.real("iot-devices/*/*.pcap"):
        return
    torch.set_num_threads(1)
    whole = "32 whole trainings, seconds", "Their best loss"
    cost, quality = ("The search, seconds", "Share"), ("Its winner's loss", "The default's")
    header("Search seed", *whole, *cost, *quality, f"On {SLOTS} slots", "Share")
    with chdir(bench.folder):
        for seed in range(3):
            jobs = searched(bench, seed)
            tell(jobs, *whole_trainings(jobs[-1].settings))


def searched(bench: Bench, seed: int) -> list[Job]:
    """Run the search, and return its jobs. The last one names the winner."""
    study = {"datasets": "iot-devices", "representations": "cnn", "classifiers": "qda"}
    study |= {"task": "multiclass", "search_seed": seed}
    config = {"data_dir": str(bench.data), "studies": {"s": study}}
    write_json(CONFIG, config)
    measure(*NETREP, "run", "--cores", 1, "--until", "search")
    plan = Plan(load_config(config))
    plan.study("s")
    return [job for job in plan.jobs.values() if job.stage.startswith("search")]


def whole_trainings(settings: SearchSettings) -> tuple[float, float]:
    """Return their seconds, and the lowest validation loss of any."""
    learner, given, losses = Learner(settings), len(settings.given), []
    assert learner.data
    start = time.process_time()
    for number, (_, params) in islice(
        enumerate(candidates(settings)), given, given + settings.trials
    ):
        history, _ = learner.learn(params, seed_of(settings.seed, number))
        losses += (epoch["validation_loss"] for epoch in history)
    return time.process_time() - start, min(losses)


def tell(jobs: list[Job], whole_seconds: float, best: float) -> None:
    seconds = {job.folder: read_record(job.folder).cpu_seconds for job in jobs}
    slots, ends = [0.0] * SLOTS, {}
    for job in jobs:
        slots.sort()
        start = max([slots[0], *(ends.get(parent, 0) for parent in job.parents)])
        slots[0] = ends[job.folder] = start + seconds[job.folder]
    record, total = SearchRecord.read(jobs[-1].folder), sum(seconds.values())
    losses = {trial["name"]: f"{trial['score']:.3f}" for trial in record.trials if trial["score"]}
    cost = total, f"{total / whole_seconds:.0%}"
    quality = losses[record.winner], losses["default"]
    in_parallel = max(slots), f"{max(slots) / total:.0%}"
    row(str(record.settings.seed), whole_seconds, f"{best:.3f}", *cost, *quality, *in_parallel)
