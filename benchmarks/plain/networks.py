"""Tables 1 to 4 of Naseer et al. (2020), layer by layer, in stock PyTorch.

The layers with weights stand in the same order as netrep's, so the tests can give both the same
weights and compare their outputs.
"""

import torch
from torch import nn


class Step(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


class Noise(nn.Module):
    def forward(self, x):
        return x + 0.25 * torch.randn_like(x) if self.training else x


def picture(rows):
    return rows.view(-1, 50, 50, 3).permute(0, 3, 1, 2).contiguous()


def down(inputs, maps, kernel, padding=0, pool=2):
    return nn.Conv2d(inputs, maps, kernel, padding=padding), nn.ReLU(), nn.MaxPool2d(pool)


def up():
    return nn.Conv2d(16, 16, 3, padding=1), nn.ReLU(), nn.Upsample(scale_factor=2)


def cnn():
    return nn.Sequential(
        Step(picture), *down(3, 6, 3), *down(6, 16, 3), *down(16, 64, 3), nn.Dropout(0.25),
        *down(64, 120, 2), nn.Flatten(), nn.Dropout(0.5), nn.Linear(120, 40), nn.Tanh(),
        nn.Linear(40, 1),
    )  # fmt: skip


def lstm():
    return nn.Sequential(
        nn.Unflatten(1, (25, 300)), nn.LSTM(300, 128, batch_first=True), Step(lambda x: x[0]),
        nn.Flatten(), nn.Dropout(0.5), nn.Linear(3200, 128), nn.Tanh(), nn.Linear(128, 40),
        nn.Tanh(), nn.Linear(40, 1),
    )  # fmt: skip


def conv_ae():
    return nn.Sequential(
        Step(picture), *down(3, 8, 3), *down(8, 16, 3, 1), *down(16, 16, 3, 1),
        *down(16, 16, 3, 1), nn.Flatten(), nn.Linear(144, 40), nn.Linear(40, 144),
        nn.Unflatten(1, (16, 3, 3)), *up(), *up(), nn.ConvTranspose2d(16, 16, 3, 2), nn.ReLU(),
        nn.ConvTranspose2d(16, 3, 3, 2), Step(lambda x: x[..., :50, :50]),
    )  # fmt: skip


def denoise_ae():
    return nn.Sequential(
        Step(picture), Noise(), *down(3, 6, 5, pool=4), nn.Flatten(), nn.Linear(726, 40),
        nn.ReLU(), nn.Linear(40, 726), nn.ReLU(), nn.Unflatten(1, (6, 11, 11)),
        nn.ConvTranspose2d(6, 6, 5, 2), nn.ReLU(), nn.ConvTranspose2d(6, 3, 5, 2),
        Step(lambda x: x[..., 2:52, 2:52]),
    )  # fmt: skip


PLAIN = {"cnn": cnn, "lstm": lstm, "conv-ae": conv_ae, "denoise-ae": denoise_ae}
