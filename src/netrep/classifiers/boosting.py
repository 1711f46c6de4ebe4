"""LightGBM, stopped when the validation loss no longer falls."""

import os
from functools import lru_cache
from typing import Any, Self

import lightgbm
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class LightGBM(ClassifierMixin, BaseEstimator):
    def __init__(
        self,
        rounds: int = 300,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        feature_fraction: float = 0.3,
        min_data_in_leaf: int = 10,
        balanced: bool = False,
        random_state: int = 0,
    ) -> None:
        self.rounds = rounds
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.feature_fraction = feature_fraction
        self.min_data_in_leaf = min_data_in_leaf
        self.balanced = balanced
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, validation: tuple[np.ndarray, np.ndarray]) -> Self:
        self.classes_, sizes = np.arange(y.max() + 1), np.bincount(y)
        settings: dict[str, Any] = self.get_params() | {"objective": "binary"}
        if len(sizes) > 2:
            settings |= {"objective": "multiclass", "num_class": len(sizes)}
        rounds, balanced = settings.pop("rounds"), settings.pop("balanced")
        weights = (len(y) / len(sizes) / sizes) ** balanced
        # Without the penalty and the cap, a rare class's leaves run away.
        settings |= {"lambda_l2": 1, "max_delta_step": 2, "max_bin": 127, "verbose": -1}
        settings |= {"deterministic": True, "force_col_wise": True}
        settings["num_threads"] = _threads()
        known = validation[1] >= 0
        held_out, truth = validation[0][known], validation[1][known]
        booster = lightgbm.train(
            settings,
            lightgbm.Dataset(X, y, weight=weights[y]),
            rounds,
            [lightgbm.Dataset(held_out, truth, weight=weights[truth])],
            callbacks=[lightgbm.early_stopping(20, verbose=False)],
        )
        self.trees_ = booster.model_to_string()  # so that a stored model holds no pointers
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        scores = np.asarray(_booster(self.trees_).predict(X, num_threads=_threads()))
        return np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predict_proba(X).argmax(1)


@lru_cache(4)
def _booster(trees: str) -> lightgbm.Booster:
    return lightgbm.Booster(model_str=trees)


def _threads() -> int:
    return int(os.environ.get("OMP_NUM_THREADS", 0))  # 0: as many as there are cores
