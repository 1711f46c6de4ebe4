"""A search of 32 trials against training the same 32 to their end, on the GPU if there is one.

Usage: python benchmarks/search.py SPLIT_FOLDER [--network cnn] [--seed 0] [--keep FILE]

SPLIT_FOLDER is one of results/splits/. Both sides stop early as usual, and load the data once. The
search also scores the default settings, which the other side is spared. To tell a difference from
noise, each side's winner is then trained again with new seeds. On a CPU, times are CPU seconds on
one thread. FILE keeps the whole trainings, for the next run.
"""

import argparse
import json
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from netrep import estimators, parts, search
from netrep.catalog import CATALOG
from netrep.config import load_config
from netrep.files import read_json, write_json
from netrep.fits import NETWORK_AS

TRIALS, EPOCHS, REPEATS = 32, 30, 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split")
    parser.add_argument("--network", default="cnn")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    clock = time.perf_counter if torch.cuda.is_available() else time.process_time
    known, space = CATALOG[options.network], load_config({}).spaces[options.network]
    defaults = known.params | {"epochs": EPOCHS}
    method = {"entry": NETWORK_AS["representation"], "params": defaults, "network": known.entry}
    estimator = estimators.build(method, 0)
    training, validation = (
        (parts.flows(options.split, part), parts.classes(options.split, part))
        for part in ("train", "validation")
    )
    data = estimator.prepare(*training, validation)
    kept = read_json(options.keep) if options.keep and options.keep.is_file() else {}

    def whole(params, seed):
        if (key := json.dumps([options.network, params, seed])) not in kept:
            start = clock()
            estimator.set_params(settings=defaults | params, random_state=seed).learn(*data)
            losses = [epoch["validation_loss"] for epoch in estimator.history_]
            kept[key] = {"losses": losses, "seconds": clock() - start}
            if options.keep:
                write_json(options.keep, kept)
        return kept[key]

    drawn = list(islice(search.draw(space, options.seed), TRIALS))
    runs = [whole(params, search.seed_of(options.seed, at)) for at, params in enumerate(drawn, 1)]
    start = clock()
    with tempfile.TemporaryDirectory() as work:
        arguments = options.split, method, {"default": {}}, space, TRIALS, options.seed
        found = search.run(Path(work), Path(work), *arguments)
    costs = {
        "seconds": (clock() - start, sum(run["seconds"] for run in runs)),
        "epochs": (
            sum(len(trial["history"]) for trial in found["trials"]),
            sum(len(run["losses"]) for run in runs),
        ),
    }
    for unit, (ours, theirs) in costs.items():
        print(f"{ours:.0f} of {theirs:.0f} {unit}: {ours / theirs:.2f}", flush=True)
    best = int(np.argmin([min(run["losses"]) for run in runs]))
    for name, params in [
        (f"the search's winner, {found['winner']}", found["best"]),
        (f"the best whole training, trial {best + 1}", drawn[best]),
        ("the default settings", {}),
    ]:
        again = [min(whole(params, seed)["losses"]) for seed in range(REPEATS)]
        print(f"{name}: loss {np.mean(again):.3f} +- {np.std(again, ddof=1):.3f}", flush=True)


if __name__ == "__main__":
    main()
