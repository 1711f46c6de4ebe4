"""Convolutions of a picture that is tiled from a row's features, without its repeated rows."""

import torch
from torch import Tensor, nn

from netrep.networks.layers import Tile


class TiledConvolutions(nn.Module):
    """Takes a `Tile`, and then layers in fours: padding, convolution, activation and pooling."""

    def __init__(self, tile: Tile, layers: list[nn.Module]) -> None:
        super().__init__()
        self.tile = tile
        fours = zip(*(layers[at::4] for at in range(4)), strict=True)
        # A rising activation and max-pooling commute, so pooling first saves work.
        self.blocks = nn.ModuleList(
            nn.Sequential(padding, convolution, pool, activation)
            for padding, convolution, activation, pool in fours
        )
        self.repeats = (tile.period, tile.side, layers[1].kernel_size) == (128, 32, (2, 2))

    def forward(self, rows: Tensor) -> Tensor:
        # The picture repeats every four rows, so only eight are computed. From the second layer
        # on, all rows are alike but the last, which touches the padding.
        columns = self.tile.columns[: 2 * self.tile.period] if self.repeats else self.tile.columns
        maps = rows[:, columns].view(len(rows), -1, self.tile.side, 1).permute(0, 3, 1, 2)
        for depth, block in enumerate(self.blocks):
            maps = block(maps)
            if self.repeats and depth:
                usual, last = maps.chunk(2, 2)
                maps = torch.cat([usual, usual, usual, last], 2)
        return maps
