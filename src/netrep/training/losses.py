"""Losses by name. That of classes is given for each row, so that rows can be weighted."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

DISTANCES: dict[str, Any] = {
    "squared": functional.mse_loss,
    "absolute": functional.l1_loss,
    "huber": partial(functional.huber_loss, delta=0.1),
}


def log_probabilities(logits: Tensor) -> Tensor:
    """Return a column of log-probabilities for each class, also where two classes share
    one logit.
    """
    if logits.shape[1] == 1:
        logits = functional.pad(logits, (1, 0))
    return logits.float().log_softmax(1)


def class_loss(name: str, logits: Tensor, y: Tensor, gamma: float = 2) -> Tensor:
    logs = log_probabilities(logits)
    if name in DISTANCES:
        truth = torch.zeros_like(logs).scatter_(1, y[:, None], 1)
        return DISTANCES[name](logs.exp(), truth, reduction="none").mean(1)
    surprise = functional.nll_loss(logs, y, reduction="none")
    if name == "focal":  # Lin et al. (2017). The floor keeps the gradient finite below gamma 1.
        return (-torch.expm1(-surprise)).clamp(min=1e-12) ** gamma * surprise
    return surprise
