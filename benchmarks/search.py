"""A search of 32 trials against training the same 32 to their end, on the GPU if there is one.

Usage: python benchmarks/search.py SPLIT_FOLDER [--network cnn] [--seeds 0 1 2]

SPLIT_FOLDER is one of results/splits/. Both sides stop early as usual, and load the data once. The
search also scores the default settings, which the other side is spared. To tell a difference
between the two winners from noise, each is then trained again with 5 new seeds.
"""

import argparse
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

from netrep import estimators, parts, search
from netrep.catalog import CATALOG
from netrep.config import load_config
from netrep.fits import NETWORK_AS

TRIALS, EPOCHS = 32, 30


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split")
    parser.add_argument("--network", default="cnn")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    known, space = CATALOG[options.network], load_config({}).spaces[options.network]
    defaults = known.params | {"epochs": EPOCHS}
    method = {"entry": NETWORK_AS["representation"], "params": defaults, "network": known.entry}
    estimator = estimators.build(method, 0)
    training, validation = (
        (parts.flows(options.split, part), parts.classes(options.split, part))
        for part in ("train", "validation")
    )
    data = estimator.prepare(*training, validation)

    def losses(params, seed):
        estimator.set_params(settings=defaults | params, random_state=seed)
        return [epoch["validation_loss"] for epoch in estimator.learn(*data).history_]

    def again(params):
        best = [min(losses(params, seed)) for seed in range(100, 105)]
        return f"{np.mean(best):.3f} +- {np.std(best, ddof=1):.3f}"

    print(f"default settings: validation loss {again({})}", flush=True)
    for seed in options.seeds:
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as work:
            arguments = options.split, method, {"default": {}}, space, TRIALS, seed
            found = search.run(Path(work), Path(work), *arguments)
        middle = time.perf_counter()
        drawn = list(islice(search.draw(space, seed), TRIALS))
        whole = [losses(params, search.seed_of(seed, at)) for at, params in enumerate(drawn, 1)]
        seconds = middle - start, time.perf_counter() - middle
        epochs = sum(len(trial["history"]) for trial in found["trials"]), sum(map(len, whole))
        best = int(np.argmin(list(map(min, whole))))
        print(
            f"seed {seed}: {epochs[0]} of {epochs[1]} epochs ({epochs[0] / epochs[1]:.2f}), "
            f"{seconds[0]:.0f} of {seconds[1]:.0f} s ({seconds[0] / seconds[1]:.2f}); "
            f"search: {found['winner']}, {again(found['best'])}; "
            f"whole: trial {best + 1}, {again(drawn[best])}",
            flush=True,
        )


if __name__ == "__main__":
    main()
