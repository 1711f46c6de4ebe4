"""The one Lightning module: it stops early, and resumes after its last whole epoch."""

import logging
import math
import os
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as lightning
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch import Tensor

from netrep.compiled.swap import fast_twin
from netrep.errors import NetrepError
from netrep.methods.recipe import Recipe
from netrep.networks.base import Network
from netrep.progress import Progress, log
from netrep.store.facts import History
from netrep.store.files import atomic
from netrep.training.batches import Examples, Rows
from netrep.training.devices import device
from netrep.training.losses import DISTANCES, class_loss
from netrep.training.replay import Replayed, Step

OPTIMIZERS: dict[str, Any] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "adadelta": partial(torch.optim.Adadelta, rho=0.95, eps=1e-8, foreach=True),  # as in Keras
    "adamax": partial(torch.optim.Adamax, foreach=True),
    "rmsprop": partial(torch.optim.RMSprop, alpha=0.9, foreach=True),
}
BATCHES_A_STEP = 32  # Lightning's own step takes longer than a GPU's


def train(
    network: Network,
    training: Examples,
    validation: Examples,
    recipe: Recipe,
    seed: int = 0,
    checkpoint: Path | None = None,
    should_pause: Callable[[History], bool] = lambda history: False,
) -> History:
    """Leaves `network` with the weights of the epoch that had the lowest validation loss."""
    if network.reconstructs and recipe.loss not in DISTANCES:
        raise NetrepError(f"An autoencoder's `loss` is one of {', '.join(DISTANCES)}: set it.")
    network.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    twin = fast_twin(network)
    module = _Module(twin, training, validation, recipe, seed, checkpoint, should_pause)
    if not module.is_done():
        logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=".*lightning")
            steps = math.ceil(len(training.y) / (recipe.batch_size * BATCHES_A_STEP))
            _trainer().fit(module, range(steps))
    module.step = None  # frees the recorded graphs
    if not module.best:
        raise NetrepError("The network's loss is not finite: lower its learning_rate.")
    twin.load_state_dict(module.best)
    return module.history


def predict(network: Network, rows: Rows, apply: Callable[[Network, Tensor], Tensor]) -> np.ndarray:
    """Return what `apply` makes of the network and each batch of rows, in full precision."""
    network.to(device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
    twin, progress, done = fast_twin(network), Progress(), 0
    with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for which in _in_order(rows):
            batch = apply(twin, rows.take(which)).cpu().numpy()
            if not done:  # one array, since small ones among the batches would fragment the heap
                outputs = np.empty((len(rows), *batch.shape[1:]), batch.dtype)
            outputs[done : done + len(batch)] = batch
            done += len(batch)
            progress(f"{done / len(rows):.0%} of {len(rows):,} flows done")
    return outputs


def may_mix_precision(network: Network, recipe: Recipe) -> bool:
    """Tell whether to train in bfloat16. A recurrent network never does, since autocast would run
    its layers in float16, whose gradients vanish without loss scaling.
    """
    is_recurrent = any(isinstance(layer, torch.nn.RNNBase) for layer in network.modules())
    return recipe.mixed_precision and not is_recurrent


def _in_order(rows: Rows) -> Iterator[Tensor]:
    size = 4096 if device().type == "cuda" else 256
    yield from torch.arange(len(rows), device=device()).split(size)


def _trainer() -> lightning.Trainer:
    return lightning.Trainer(
        accelerator=device().type,
        devices=[device().index] if device().type == "cuda" else 1,
        max_epochs=-1,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
        # Under Slurm, Lightning would otherwise requeue the job,
        plugins=[LightningEnvironment()],
        default_root_dir=os.devnull,  # and resume from any hpc_ckpt_* file in the current folder
    )


class _Module(lightning.LightningModule):
    def __init__(
        self,
        network: Network,
        training: Examples,
        validation: Examples,
        recipe: Recipe,
        seed: int,
        checkpoint: Path | None,
        should_pause: Callable[[History], bool],
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.network, self.examples, self.validation = network, training, validation
        self.recipe, self.seed = recipe, seed
        self.checkpoint, self.should_pause = checkpoint, should_pause
        on_gpu = device().type == "cuda"
        self.optimizer = OPTIMIZERS[recipe.optimizer](
            network.parameters(), recipe.learning_rate, capturable=on_gpu and recipe.cuda_graphs
        )
        is_mixed = (
            on_gpu and may_mix_precision(network, recipe) and torch.cuda.is_bf16_supported(False)
        )
        self.precision = partial(torch.autocast, device().type, torch.bfloat16, is_mixed, False)
        is_replayed = on_gpu and recipe.cuda_graphs and network.replayable
        self.step: Step | None = Replayed(self._step) if is_replayed else self._step
        counts = training.y.bincount()
        self.class_weights = len(training.y) / (len(counts) * counts)
        self.total = torch.zeros((), device=device())
        self.progress = Progress(20)
        self.history: History = []
        self.best: dict[str, Tensor] = {}
        if checkpoint and checkpoint.is_file():
            saved = torch.load(checkpoint, "cpu", weights_only=True)
            network.load_state_dict(saved["weights"])
            # With this run's settings, since it may be on another kind of device.
            self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": saved["state"]})
            self.history, self.best = saved["history"], saved["best"]
            log.info(f"resuming after epoch {len(self.history)}")

    def configure_optimizers(self) -> None:
        """Give Lightning no optimizer, because a CUDA graph cannot record its wrapper."""

    def on_train_epoch_start(self) -> None:
        # Each epoch has a seed of its own, so a resumed run draws what an unbroken one would.
        random = np.random.default_rng([self.seed, len(self.history)])
        torch.manual_seed(random.integers(2**63))
        order = torch.from_numpy(random.permutation(len(self.examples.y))).to(device())
        self.order = order.split(self.recipe.batch_size * BATCHES_A_STEP)
        self.total.zero_()
        self.network.train()

    def training_step(self, index: int) -> None:
        assert self.step
        for which in self.order[index].split(self.recipe.batch_size):
            self.step(self.examples.rows.take(which), self.examples.y[which])
        self.progress(
            f"epoch {len(self.history) + 1} of at most {self.recipe.epochs}, "
            f"{(index + 1) / len(self.order):.0%}"
            + (f"; best validation loss {min(self._losses()):.4g}" if self.best else "")
        )

    def on_train_epoch_end(self) -> None:
        losses = {
            "train_loss": float(self.total) / len(self.examples.y),
            "validation_loss": self._validate(),
        }
        if not all(map(math.isfinite, losses.values())):
            self.trainer.should_stop = True
            return
        weights = self.network.state_dict()
        if losses["validation_loss"] < min(self._losses(), default=math.inf):
            self.best = {name: value.clone() for name, value in weights.items()}
        self.history.append(losses)
        if self.checkpoint:
            state = {"weights": weights, "state": self.optimizer.state_dict()["state"]}
            with atomic(self.checkpoint) as draft, draft.open("wb") as file:
                torch.save(state | {"history": self.history, "best": self.best}, file)
        self.trainer.should_stop = self.is_done()

    def is_done(self) -> bool:
        if not (losses := self._losses()):
            return False
        waited = len(losses) - 1 - int(np.argmin(losses))
        is_over = len(losses) >= self.recipe.epochs or waited >= self.recipe.patience
        return is_over or self.should_pause(self.history)

    def _losses(self) -> list[float]:
        return [epoch["validation_loss"] for epoch in self.history]

    def _step(self, rows: Tensor, y: Tensor) -> None:
        network, recipe = self.network, self.recipe
        self.optimizer.zero_grad()
        with self.precision():
            code = network.encode(rows)
            output, penalty = network.head(code), network.penalty(rows, code)
        if network.reconstructs:
            target = network.target(rows, output)
            loss = DISTANCES[recipe.loss](output.float(), target, reduction="mean")
        else:
            losses = class_loss(recipe.loss, output, y, recipe.focal_gamma)
            loss = (losses * self.class_weights[y] if recipe.balanced else losses).mean()
        (loss if penalty is None else loss + penalty).backward()
        self.optimizer.step()
        self.total.add_(loss.detach(), alpha=len(y))

    @torch.no_grad()
    def _validate(self) -> float:
        """Return the validation loss.

        It is cross-entropy or squared error whatever the training loss is, so that trials compare.
        """
        network, total = self.network.eval(), torch.zeros((), device=device())
        for which in _in_order(self.validation.rows):
            rows = self.validation.rows.take(which)
            output = network(rows)
            if network.reconstructs:
                total += len(rows) * torch.nn.functional.mse_loss(
                    output, network.target(rows, output)
                )
            else:
                total += class_loss("cross-entropy", output, self.validation.y[which]).sum()
        return float(total) / len(self.validation.y)
