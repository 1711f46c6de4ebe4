"""Fits one classifier, and writes its scores. Metrics come later, so new ones refit nothing."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from netrep import estimators
from netrep.datasets.splits import sample
from netrep.errors import NetrepError
from netrep.records import read_record


def run(
    out: Path, split: str, representation: str, entry: str, params: dict[str, Any], seed: int
) -> dict[str, Any]:
    matrix, y = (np.load(Path(representation, name)) for name in ("train.npy", "train.y.npy"))
    start = time.perf_counter()
    classifier, n_train = fit(entry, params, seed, matrix, y)
    fit_seconds = time.perf_counter() - start
    estimators.save(classifier, out)

    predict_seconds = {}
    for part in ["validation", *read_record(split)["tests"]]:
        matrix = np.load(Path(representation, f"{part}.npy"))
        start = time.perf_counter()
        scores = score_once(classifier, matrix)
        predict_seconds[part] = time.perf_counter() - start
        if not np.isfinite(scores).all():
            raise NetrepError("Its scores are not finite: scale the features in another way.")
        np.save(out / f"{part}.npy", scores)
    return {
        "n_train": n_train,
        "scores": "probability" if hasattr(classifier, "predict_proba") else "margin",
        "fit_seconds": fit_seconds,
        "predict_seconds": predict_seconds,
    }


def fit(
    entry: str, params: dict[str, Any], seed: int, matrix: np.ndarray, y: np.ndarray
) -> tuple[Any, int]:
    """The classifier, and the number of rows that it saw."""
    params = dict(params)
    if (most := params.pop("max_rows")) and most < len(y):
        rows = sample(y, most, np.random.default_rng(seed))
        matrix, y = matrix[rows], y[rows]
    return estimators.build(entry, params, seed).fit(matrix, y), len(y)


def score_once(classifier: Any, matrix: np.ndarray) -> np.ndarray:
    """Scores equal rows together: three in four of KDD99's test rows are repeats."""
    rows = np.ascontiguousarray(matrix).view(f"V{matrix[0].nbytes}")[:, 0]
    _, first, which = np.unique(rows, return_index=True, return_inverse=True)
    return class_scores(classifier, matrix[first])[which]


def class_scores(classifier: Any, matrix: np.ndarray) -> np.ndarray:
    """A column a class; the prediction is the highest."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(matrix)
    margins = classifier.decision_function(matrix)
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
