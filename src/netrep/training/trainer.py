"""The one Lightning module, with early stopping on validation rows."""

import logging
import math
import warnings
from functools import partial
from typing import Any

import numpy as np
import pytorch_lightning as lightning
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch import Tensor
from torch.nn import functional

from netrep.errors import NetrepError
from netrep.networks.base import Network
from netrep.progress import Progress
from netrep.training.batches import Batch, Batches, Rows, as_input

OPTIMIZERS: dict[str, Any] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "adadelta": partial(torch.optim.Adadelta, rho=0.95, eps=1e-8),  # as in the paper's Keras
}
History = list[dict[str, float]]  # an entry an epoch


def train(
    network: Network,
    batches: Batches,
    validation: Batches,
    optimizer: str,
    learning_rate: float,
    epochs: int,
    patience: int,
) -> History:
    """Leaves `network` with the weights of the epoch that had the lowest validation loss."""
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    module = _Module(network, optimizer, learning_rate, patience)
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    trainer = lightning.Trainer(
        accelerator=_device(),
        devices=1,
        max_epochs=epochs,
        num_sanity_val_steps=0,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
        # Under Slurm, Lightning would otherwise requeue the job and resume from stray checkpoints.
        plugins=[LightningEnvironment()],
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning")
        trainer.fit(module, batches, validation)
    if not module.best:
        raise NetrepError("The network's loss is not finite: lower its learning_rate.")
    network.load_state_dict(module.best)
    return module.history


@torch.inference_mode()
def encode(network: Network, rows: Rows) -> np.ndarray:
    network.to(_device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
    codes, progress = [], Progress()
    batches = Batches(rows, np.zeros(len(rows)), 256)
    for done, (batch, _) in enumerate(batches):
        codes.append(network.encode(as_input(batch.to(_device()))).cpu().numpy())
        progress(f"{done / len(batches):.0%} of {len(rows):,} flows encoded")
    return np.concatenate(codes)


def _device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


class _Module(lightning.LightningModule):
    def __init__(self, network: Network, optimizer: str, rate: float, patience: int) -> None:
        super().__init__()
        self.network, self.optimizer, self.rate, self.patience = network, optimizer, rate, patience
        self.history: History = []
        self.best: dict[str, Tensor] = {}
        self.lowest, self.waited = math.inf, 0
        self.losses: dict[str, list[tuple[Tensor, int]]] = {"train": [], "validation": []}
        self.progress = Progress(20)

    def configure_optimizers(self) -> Any:
        return OPTIMIZERS[self.optimizer](self.parameters(), self.rate)

    def training_step(self, batch: Batch, index: int) -> Tensor:
        done = index / self.trainer.num_training_batches
        self.progress(
            f"epoch {self.current_epoch + 1} of at most {self.trainer.max_epochs}, {done:.0%}"
            + (f"; best validation loss {self.lowest:.4g}" if self.best else "")
        )
        return self._loss(batch, "train")

    def validation_step(self, batch: Batch) -> None:
        self._loss(batch, "validation")

    def on_train_epoch_end(self) -> None:
        epoch = {}
        for part, losses in self.losses.items():
            total = sum(loss * rows for loss, rows in losses)
            epoch[f"{part}_loss"] = float(total) / sum(rows for _, rows in losses)
            losses.clear()
        if not all(map(math.isfinite, epoch.values())):
            self.trainer.should_stop = True
            return
        self.history.append(epoch)
        self.waited += 1
        if epoch["validation_loss"] < self.lowest:
            self.lowest, self.waited = epoch["validation_loss"], 0
            self.best = {name: value.clone() for name, value in self.network.state_dict().items()}
        self.trainer.should_stop = self.waited >= self.patience

    def _loss(self, batch: Batch, part: str) -> Tensor:
        rows, y = as_input(batch[0]), batch[1]
        output = self.network(rows)
        if self.network.reconstructs:
            loss = functional.mse_loss(output, self.network.shape.picture(rows))
        elif output.shape[1] == 1:
            loss = functional.binary_cross_entropy_with_logits(output[:, 0], y.float())
        else:
            loss = functional.cross_entropy(output, y)
        self.losses[part].append((loss.detach(), len(rows)))
        return loss
