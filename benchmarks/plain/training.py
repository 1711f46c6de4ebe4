"""A plain Lightning loop."""

import logging

import pytorch_lightning as lightning
import torch
from torch.nn import functional
from torch.utils.data import DataLoader

from plain.networks import picture

logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)


class Plain(lightning.LightningModule):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def training_step(self, batch):
        rows, y = batch
        output = self.network(rows)
        if output.dim() == 4:
            return functional.mse_loss(output, picture(rows))
        loss = functional.binary_cross_entropy_with_logits(output[:, 0], y)
        return loss + getattr(self.network, "penalty", 0)

    def validation_step(self, batch):
        self.log("validation_loss", self.training_step(batch))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def fit(network, training, validation, epochs, batch=256, workers=0):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(
        max_epochs=epochs, devices=1, num_sanity_val_steps=0, enable_model_summary=False, **quiet
    )
    options = {"num_workers": workers, "persistent_workers": workers > 0, "pin_memory": workers > 0}
    loaders = DataLoader(training, batch, True, **options), DataLoader(validation, batch, **options)
    trainer.fit(Plain(network), *loaders)
