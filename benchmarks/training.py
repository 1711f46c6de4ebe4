"""Rows per CPU second on one thread: netrep's trainer against a plain Lightning loop.

Usage: python benchmarks/training.py [CAPTURE...]    (default: 12,000 synthetic flows)

Both sides train the same architecture with Adam on the same payloads, in batches of 256, for the
same epochs, with a validation pass after each. The plain side gets its payloads padded and scaled
beforehand, outside the timing. Labels are random, since they do not change the work.
"""

import logging
import os
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from statistics import geometric_mean

import numpy as np
import polars as pl
import pytorch_lightning as lightning
import torch
from common import synthetic_capture, timed
from plain_networks import PLAIN, picture
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from netrep.capture.meter import write_flows
from netrep.catalog import CATALOG
from netrep.networks.base import PAYLOAD
from netrep.training.batches import Batches, Payloads
from netrep.training.trainer import train

EPOCHS = 2


class Plain(lightning.LightningModule):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def training_step(self, batch):
        rows, y = batch
        output = self.network(rows)
        if output.dim() == 4:
            return functional.mse_loss(output, picture(rows))
        return functional.binary_cross_entropy_with_logits(output[:, 0], y)

    def validation_step(self, batch):
        self.log("validation_loss", self.training_step(batch))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def plain(name, training, validation):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(
        max_epochs=EPOCHS, num_sanity_val_steps=0, enable_model_summary=False, **quiet
    )
    loaders = DataLoader(training, 256, shuffle=True), DataLoader(validation, 256)
    trainer.fit(Plain(PLAIN[name]()), *loaders)


def ours(name, training, validation):
    network = resolve_name(CATALOG[name].network)(PAYLOAD, 1)
    train(
        network, Batches(*training, 256, 0), Batches(*validation, 256), "adam", 1e-3, EPOCHS, EPOCHS
    )


def main(folder: Path) -> None:
    captures = sys.argv[1:] or [str(synthetic_capture(folder, 12_000))]
    write_flows(captures, folder / "flows.parquet", idle=180, active=60, payload_bytes=7500)
    payloads = pl.read_parquet(folder / "flows.parquet")["payload"].shuffle(0)
    cut = int(0.85 * len(payloads))
    parts, tensors = [], []
    for part in payloads[:cut], payloads[cut:]:
        rows = Payloads(part.to_list(), PAYLOAD.size)
        y = np.random.default_rng(0).integers(2, size=len(rows))
        parts.append((rows, y))
        padded = torch.from_numpy(rows.take(np.arange(len(rows)))) / 255
        tensors.append(TensorDataset(padded, torch.from_numpy(y).float()))

    print(f"{cut:,} training payloads, {payloads.bin.size().mean():,.0f} bytes on average")
    print(f"{'':12}{'plain':>8}{'netrep':>8}{'ratio':>7}")
    ratios = []
    for name in PLAIN:
        a, b = timed(partial(plain, name, *tensors))[0], timed(partial(ours, name, *parts))[0]
        ratios.append(a / b)
        print(f"{name:12}{EPOCHS * cut / a:8,.0f}{EPOCHS * cut / b:8,.0f}{a / b:7.2f}", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # CPU seconds say nothing of a GPU
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
