"""netrep's trainer against a plain Lightning loop, on the GPU if there is one.

Usage: python benchmarks/training.py [NETWORK...] [--rows N] [--epochs N] [--payloads F.parquet]

It needs only torch, Lightning and NumPy, and pyarrow to read the payloads of `netrep flows`.
Without those, the input is synthetic: random payloads, a third of them empty and 1,100 bytes on
average, or 41 random features. Labels are random, since they do not change the work.

Both sides train the same architecture with Adam, in batches of the catalog's size, for the same
epochs, with a validation pass after each. The plain side gets its rows padded and scaled outside
the timing; on a GPU it is timed with and without loader processes, and the faster counts. netrep's
time includes moving the data to the device, and it has `mixed_precision` and `cuda_graphs` on.
On a CPU, both have one thread, and are timed in CPU seconds.
"""

import argparse
import logging
import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from statistics import geometric_mean

import numpy as np
import plain_networks
import plain_sequences
import pytorch_lightning as lightning
import torch
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

sys.path.append(str(Path(__file__).parents[1] / "src"))
from netrep.catalog import CATALOG
from netrep.networks.base import PAYLOAD, Shape
from netrep.training.batches import Examples, Payloads, Tiled
from netrep.training.trainer import Recipe, train

ON_GPU = torch.cuda.is_available()
FEATURES = 41


class Plain(lightning.LightningModule):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def training_step(self, batch):
        rows, y = batch
        output = self.network(rows)
        if output.dim() == 4:
            return functional.mse_loss(output, plain_networks.picture(rows))
        loss = functional.binary_cross_entropy_with_logits(output[:, 0], y)
        return loss + getattr(self.network, "penalty", 0)

    def validation_step(self, batch):
        self.log("validation_loss", self.training_step(batch))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def plain(name, parts, epochs, workers):
    if name in plain_networks.PLAIN:
        network = plain_networks.PLAIN[name]()
    else:
        network = plain_sequences.PLAIN[name](FEATURES, 1)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(
        max_epochs=epochs, devices=1, num_sanity_val_steps=0, enable_model_summary=False, **quiet
    )
    size = CATALOG[name].params["batch_size"]
    options = {"num_workers": workers, "persistent_workers": workers > 0, "pin_memory": workers > 0}
    loaders = DataLoader(parts[0], size, True, **options), DataLoader(parts[1], size, **options)
    trainer.fit(Plain(network), *loaders)


def ours(name, parts, epochs, tuned=ON_GPU):
    method = CATALOG[name]
    shape = PAYLOAD if name in plain_networks.PLAIN else Shape(1, FEATURES)
    network = resolve_name(method.entry)(shape, 1)
    loss = "squared" if network.reconstructs else "cross-entropy"
    recipe = Recipe(
        loss=loss, batch_size=method.params["batch_size"], epochs=epochs, patience=epochs
    )
    recipe = replace(recipe, mixed_precision=tuned, cuda_graphs=tuned)
    train(network, *(Examples.of(as_rows(rows), y) for rows, y in parts), recipe)


def as_rows(values):
    return Payloads(values, PAYLOAD.size) if isinstance(values, list) else Tiled(values, FEATURES)


def as_dataset(values, y):
    rows = as_rows(values)
    dense = torch.cat([rows.take(which).cpu() for which in torch.arange(len(y)).split(4096)])
    return TensorDataset(dense, torch.from_numpy(y).float())


def inputs(options):
    """For payloads and for features: the training part and the validation part."""
    random, count = np.random.default_rng(0), round(options.rows * 1.15)
    if options.payloads:
        from pyarrow import parquet

        known = parquet.read_table(options.payloads, columns=["payload"])["payload"].to_pylist()
        payloads = [known[at] for at in random.permutation(max(count, len(known))) % len(known)]
    else:
        lengths = random.lognormal(6.8, 1.4, count).clip(0, 7500) * (random.random(count) > 1 / 3)
        payloads = [random.bytes(int(length)) for length in lengths]
    y, cut = random.integers(2, size=count), options.rows
    print(f"{cut:,} training rows; payloads of {np.mean(list(map(len, payloads))):,.0f} bytes")
    features = random.random((count, FEATURES), np.float32)
    return [[(all[:cut], y[:cut]), (all[cut:count], y[cut:])] for all in (payloads, features)]


def seconds(work, *arguments):
    clock = time.perf_counter if ON_GPU else time.process_time
    start = clock()
    work(*arguments)
    if ON_GPU:
        torch.cuda.synchronize()
    return clock() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(plain_networks.PLAIN))
    parser.add_argument("--rows", type=int, default=160_000 if ON_GPU else 8192)
    parser.add_argument("--epochs", type=int, default=3 if ON_GPU else 2)
    parser.add_argument("--payloads", type=Path)
    options = parser.parse_args()
    payloads, features = inputs(options)
    print(f"{options.epochs} epochs on {torch.cuda.get_device_name() if ON_GPU else 'one thread'}")
    print(f"{'seconds':18}{'plain':>8}{'netrep':>8}{'ratio':>7}")
    ratios, datasets = [], {}
    for name in options.networks:
        parts = payloads if name in plain_networks.PLAIN else features
        if id(parts) not in datasets:
            datasets[id(parts)] = [as_dataset(*part) for part in parts]
        few = [(rows[:64], y[:64]) for rows, y in parts]  # so that neither pays for loading code
        plain(name, [as_dataset(*part) for part in few], 1, 0)
        ours(name, few, 1)
        a = min(
            seconds(plain, name, datasets[id(parts)], options.epochs, workers)
            for workers in ([0, 8] if ON_GPU else [0])
        )
        b = seconds(ours, name, parts, options.epochs)
        ratios.append(a / b)
        print(f"{name:18}{a:8.2f}{b:8.2f}{a / b:7.2f}", flush=True)
        if ON_GPU:
            c = seconds(ours, name, parts, options.epochs, False)
            print(f"{'  at its defaults':26}{c:8.2f}{a / c:7.2f}", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.2f}")
    if ON_GPU and "cnn" in options.networks:
        print(f"cnn, 30 epochs: {seconds(ours, 'cnn', payloads, 30):.1f} seconds")


if __name__ == "__main__":
    if not ON_GPU:
        torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    main()
