"""The networks that take a feature vector, in stock PyTorch layers, for `width` features.

The layers with weights stand in the same order as netrep's, so the tests can give both the same
weights and compare their outputs.
"""

import torch
from torch import nn
from torch.nn import functional


class Step(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def channel():
    return Step(lambda rows: rows[:, None])


def same(inputs, maps, kernel):
    return nn.Conv1d(inputs, maps, kernel, padding="same")


def dcnn(width, outputs):
    columns = torch.arange(1024) % 128 % width
    layers = [Step(lambda rows: rows[:, columns.to(rows.device)].view(-1, 1, 32, 32))]
    for inputs, maps in (1, 16), (16, 32), (32, 64):
        layers += nn.Conv2d(inputs, maps, 2, padding="same"), nn.Softsign(), nn.MaxPool2d(2)
    return nn.Sequential(
        *layers, nn.Flatten(), nn.Dropout(0.5), nn.Linear(1024, 128), nn.Softsign(),
        nn.Linear(128, 16), nn.Softsign(), nn.Linear(16, outputs),
    )  # fmt: skip


class TCNLSTM(nn.Module):
    def __init__(self, width, outputs):
        super().__init__()
        layers = [channel()]
        for inputs, maps, dilation in (1, 64, 1), (64, 96, 2), (96, 96, 2), (96, 64, 1):
            layers += (
                nn.ConstantPad1d((3 * dilation, 0), 0),
                nn.Conv1d(inputs, maps, 4, dilation=dilation), nn.Dropout1d(0.3), nn.ReLU(),
                Step(lambda x: x / (x.abs().amax(1, keepdim=True) + 1e-5)),
            )  # fmt: skip
        self.branch = nn.Sequential(
            *layers, same(64, 128, 5), nn.BatchNorm1d(128), nn.ReLU(), Step(lambda x: x.mean(2)),
            nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(),
            nn.Linear(32, 16), nn.ReLU(),
        )  # fmt: skip
        self.lstm = nn.LSTM(1, 8, batch_first=True)
        self.head = nn.Linear(24, outputs)

    def forward(self, rows):
        return self.head(torch.cat([self.branch(rows), self.lstm(rows[..., None])[0][:, -1]], 1))


class UNet(nn.Module):
    def __init__(self, width, outputs):
        super().__init__()

        def block(inputs, maps):
            return nn.Sequential(same(inputs, maps, 3), nn.ReLU(), same(maps, maps, 3), nn.ReLU())

        self.padding = -width % 16
        self.down = nn.ModuleList(
            [block(1, 64), block(64, 128), block(128, 256), block(256, 512), block(512, 1024)]
        )
        self.up = nn.ModuleList(same(2 * maps, maps, 2) for maps in (512, 256, 128, 64))
        self.join = nn.ModuleList(block(2 * maps, maps) for maps in (512, 256, 128, 64))
        self.dense = nn.Sequential(
            nn.Flatten(), nn.Linear(64 * (width + self.padding), 128), nn.ReLU(),
            nn.Linear(128, 32), nn.ReLU(), nn.Linear(32, outputs),
        )  # fmt: skip

    def forward(self, rows):
        x, levels = functional.pad(rows, (0, self.padding))[:, None], []
        for depth, down in enumerate(self.down):
            x = down(functional.max_pool1d(x, 2) if depth else x)
            x = functional.dropout(x, 0.5, self.training) if depth >= 3 else x
            levels.append(x)
        for up, join, level in zip(self.up, self.join, levels[3::-1], strict=True):
            x = join(torch.cat([level, up(functional.interpolate(x, scale_factor=2)).relu()], 1))
        return self.dense(x)


def cnn_1d(width, outputs):
    return nn.Sequential(
        channel(), same(1, 6, 7), nn.Sigmoid(), nn.AvgPool1d(3), same(6, 12, 7), nn.Sigmoid(),
        nn.AvgPool1d(3), nn.Flatten(), nn.Linear(12 * (width // 9), outputs),
    )  # fmt: skip


def fcn(width, outputs):
    layers = [channel()]
    for inputs, maps, kernel in (1, 128, 8), (128, 256, 5), (256, 128, 3):
        layers += same(inputs, maps, kernel), nn.BatchNorm1d(maps), nn.ReLU()
    return nn.Sequential(*layers, Step(lambda x: x.mean(2)), nn.Linear(128, outputs))


def attention_encoder(width, outputs):
    def block(inputs, maps, kernel):
        norm = nn.InstanceNorm1d(maps, affine=True)
        return same(inputs, maps, kernel), norm, nn.PReLU(maps), nn.Dropout(0.2)

    return nn.Sequential(
        channel(), *block(1, 128, 5), nn.MaxPool1d(2), *block(128, 256, 11), nn.MaxPool1d(2),
        *block(256, 512, 21), Step(lambda x: (x[:, :256] * x[:, 256:].softmax(2)).sum(2)),
        nn.Linear(256, outputs),
    )  # fmt: skip


def rnn(width, outputs):
    return nn.Sequential(
        Step(lambda rows: rows[..., None]), nn.RNN(1, 64, batch_first=True), Step(lambda x: x[0]),
        nn.Dropout(0.2), nn.RNN(64, 64, batch_first=True), Step(lambda x: x[0][:, -1]),
        nn.Dropout(0.2), nn.Linear(64, outputs),
    )  # fmt: skip


class DCA(nn.Module):
    def __init__(self, width, outputs):
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Linear(width, 64), nn.Sigmoid(), nn.Linear(64, 32), nn.Sigmoid()
        )
        self.decoder = nn.Sequential(nn.Linear(32, 64), nn.Sigmoid(), nn.Linear(64, width))
        self.convolution = nn.Sequential(channel(), same(1, 64, 3), nn.ReLU(), nn.MaxPool1d(2))
        self.attention = nn.Sequential(nn.Linear(64, 1), nn.Tanh(), nn.Softmax(1))
        self.head = nn.Linear(64, outputs)

    def forward(self, rows):
        reduced = self.encoder(rows)
        error = functional.huber_loss(self.decoder(reduced), rows)
        self.last_penalty = error + 1e-5 * self.head.weight.square().sum()
        positions = self.convolution(reduced).mT
        return self.head((self.attention(positions) * positions).sum(1))


PLAIN = {
    "dcnn": dcnn,
    "tcn-lstm": TCNLSTM,
    "unet": UNet,
    "cnn-1d": cnn_1d,
    "fcn": fcn,
    "attention-encoder": attention_encoder,
    "rnn": rnn,
    "dca": DCA,
}
