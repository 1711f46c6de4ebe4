"""netrep's trainer against the same architectures in stock layers, in a plain Lightning loop.

Both sides take Adam, the same batches' size and the same epochs, with a validation pass after each.
The plain side gets its rows padded and scaled outside the timing. Labels are random, since they do
not change the work. On a CPU, times are CPU seconds on one thread.

On a GPU they are by the clock, the plain side has the better of no and 8 loader processes, and
netrep's time includes moving the data there. Without real data it needs only torch, Lightning,
NumPy and numba.
"""

import time
from pkgutil import resolve_name
from statistics import geometric_mean

import numpy as np
import torch
from common import Bench, header, row
from plain import sequences
from plain.training import PAPERS, fit, of_paper
from torch.utils.data import TensorDataset

from netrep.methods.catalog import CATALOG
from netrep.networks.base import PAYLOAD, Shape
from netrep.training.batches import Examples, Payloads, Tiled
from netrep.training.trainer import Recipe, train

ON_GPU = torch.cuda.is_available()
FEATURES = 41
SLOW = ("attention-encoder", "tcn-lstm", "unet", "fcn")  # they get an eighth of the rows


def plain(name, parts, epochs, workers=0):
    network = of_paper(name) if name in PAPERS else sequences.PLAIN[name](FEATURES, 1)
    fit(network, *parts, epochs, CATALOG[name].params["batch_size"], workers)


def ours(name, parts, epochs, tuned=False):
    method = CATALOG[name]
    network = resolve_name(method.entry)(PAYLOAD if name in PAPERS else Shape(1, FEATURES), 1)
    recipe = Recipe(
        loss="squared" if network.reconstructs else "cross-entropy",
        batch_size=method.params["batch_size"],
        epochs=epochs,
        patience=epochs,
        mixed_precision=tuned,
        cuda_graphs=tuned,
    )
    train(network, *(Examples.of(as_rows(values), y) for values, y in parts), recipe)


def as_rows(values):
    return Payloads(values, PAYLOAD.size) if isinstance(values, list) else Tiled(values, FEATURES)


def as_dataset(values, y):
    rows = as_rows(values)
    dense = torch.cat([rows.take(which).cpu() for which in torch.arange(len(y)).split(4096)])
    return TensorDataset(dense, torch.from_numpy(y).float())


def seconds(work, *arguments):
    clock = time.perf_counter if ON_GPU else time.process_time
    start = clock()
    work(*arguments)
    if ON_GPU:
        torch.cuda.synchronize()
    return clock() - start


def compare(name, values, epochs):
    """Prints a row, and returns the ratio."""
    y, cut = np.random.default_rng(0).integers(2, size=len(values)), round(len(values) * 0.85)
    parts = [(values[:cut], y[:cut]), (values[cut:], y[cut:])]
    few = [(rows[:64], classes[:64]) for rows, classes in parts]  # so that neither loads code
    plain(name, [as_dataset(*part) for part in few], 1)
    ours(name, few, 1)
    datasets = [as_dataset(*part) for part in parts]
    a = min(seconds(plain, name, datasets, epochs, workers) for workers in {0, 8 * ON_GPU})
    b = seconds(ours, name, parts, epochs)
    row(f"`{name}`", cut, a, b, a / b)
    if ON_GPU:
        c = seconds(ours, name, parts, epochs, True)
        row("with `mixed_precision` and `cuda_graphs`", cut, a, c, a / c)
    return a / b


def payloads(bench: Bench, count: int):
    random = np.random.default_rng(0)
    if captures := bench.real("iot-devices/*/*.pcap"):
        import netrep

        yield "`iot-devices`", netrep.flows(captures)["payload"].shuffle(0).to_list()
    lengths = random.lognormal(6.8, 1.4, count).clip(0, 7500) * (random.random(count) > 1 / 3)
    yield "Synthetic, a third empty", [random.bytes(int(length)) for length in lengths]
    yield "Synthetic, all full and distinct", [random.bytes(7500) for _ in range(count // 2)]


def main(bench: Bench) -> None:
    if not ON_GPU:
        torch.set_num_threads(1)
    count, columns = bench.size(188_000 if ON_GPU else 9600), ("Rows", "Plain", "netrep", "Ratio")
    for title, values in payloads(bench, count):
        header(f"{title}: {np.mean(list(map(len, values))):,.0f} bytes, 2 epochs", *columns)
        ratios = [compare(name, values, 2) for name in PAPERS]
        row("Geometric mean", "", "", "", geometric_mean(ratios))
    header(f"{FEATURES} synthetic features, 1 epoch", *columns)
    features = np.random.default_rng(0).random((count, FEATURES), np.float32)
    for name in sequences.PLAIN:
        compare(name, features[: count // 8 if name in SLOW else count], 1)
