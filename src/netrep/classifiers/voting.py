"""Joins classifiers' scores by majority, mean or maximum probability (Lee, 2019)."""

from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator


class Vote(BaseEstimator):
    """Takes a list with each member's scores. `kinds` says which are margins."""

    def __init__(self, rule: str) -> None:
        self.rule = rule

    def fit(self, scores: list[np.ndarray], kinds: list[str], y: np.ndarray) -> Self:
        """Find the temperature at which the members' margins become the best probabilities for
        these rows.
        """
        self.sharpness_ = [
            _sharpness(member[y >= 0], y[y >= 0]) if kind == "margin" else None
            for member, kind in zip(scores, kinds, strict=True)
        ]
        return self

    def predict_proba(self, scores: list[np.ndarray]) -> np.ndarray:
        members = np.stack(
            [
                member if sharpness is None else softmax(sharpness * member.astype(float), 1)
                for member, sharpness in zip(scores, self.sharpness_, strict=True)
            ],
            dtype=float,
        )
        joined = mean = members.mean(0)
        # The mean is added, too small to overturn anything, so that it settles ties.
        if self.rule == "majority":
            joined = (members.argmax(2)[..., None] == np.arange(mean.shape[1])).sum(0) + mean / 2
        elif self.rule == "max":
            joined = members.max(0) + 1e-9 * mean
        return joined / joined.sum(1, keepdims=True)


def _sharpness(margins: np.ndarray, y: np.ndarray) -> float:
    def loss(power: float) -> float:
        return -log_softmax(np.exp(power) * margins, 1)[np.arange(len(y)), y].mean()

    return float(np.exp(minimize_scalar(loss, bounds=(-8, 8)).x))
