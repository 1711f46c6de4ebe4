"""A plain Lightning loop."""

import logging

import pytorch_lightning as lightning
import torch
from torch.nn import functional
from torch.utils.data import DataLoader

from netrep.networks.base import PAYLOAD
from netrep.networks.cnn import CNN
from netrep.networks.conv_ae import ConvAE
from netrep.networks.denoise_ae import DenoiseAE
from netrep.networks.lstm import LSTM

logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)

# The first paper's networks are defined in stock layers. Only netrep's trainer swaps those.
PAPERS = {"cnn": CNN, "lstm": LSTM, "conv-ae": ConvAE, "denoise-ae": DenoiseAE}


def of_paper(name):
    return PAPERS[name](PAYLOAD, 1)


class Plain(lightning.LightningModule):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def training_step(self, batch):
        rows, y = batch
        output = self.network(rows)
        if output.dim() == 4:
            return functional.mse_loss(output, PAYLOAD.picture(rows))
        loss = functional.binary_cross_entropy_with_logits(output[:, 0], y)
        return loss + getattr(self.network, "last_penalty", 0)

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
