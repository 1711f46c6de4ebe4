"""Dropout that draws fewer random numbers."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Dropout that draws one random bit a value at a rate of 0.5, where the stock layer
    draws 64.
    """

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p == 0.5 and x.is_cpu):
            return super().forward(x)
        words = torch.empty(-(-x.numel() // 64), dtype=torch.int64)
        random_bytes = words.random_(-(2**63), None).view(torch.uint8)
        bits = torch.stack([random_bytes >> bit & 1 for bit in range(8)])
        return x * (2 * bits).to(x.dtype).flatten()[: x.numel()].view(x.shape)
