"""Fits one representation on the training rows, and writes each part's matrix."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from netrep import estimators, parts
from netrep.errors import NetrepError
from netrep.estimators import Spec


def run(
    out: Path, work: Path, split: str, method: Spec, seed: int, search: str | None = None
) -> dict[str, Any]:
    method = estimators.searched(method, search)
    representation = estimators.build(method, seed)
    extra = estimators.wanted(
        representation,
        validation=lambda: (parts.flows(split, "validation"), parts.classes(split, "validation")),
        work=lambda: work,
    )
    training, y = parts.flows(split, "train"), parts.classes(split, "train")
    start = time.perf_counter()
    matrix = as_matrix(representation.fit_transform(training, y, **extra), len(y))
    facts = {"fit_seconds": time.perf_counter() - start, "width": matrix.shape[1]}
    del training, extra

    estimators.save(representation, out)
    np.save(out / "train.npy", matrix)
    for part in parts.held_out(split):
        flows = parts.flows(split, part)
        np.save(out / f"{part}.npy", as_matrix(representation.transform(flows), len(flows)))
    return facts | {"params": method["params"]} | getattr(representation, "summary", dict)()


def as_matrix(values: Any, rows: int) -> np.ndarray:
    """A user's transformer may give a data frame, a sparse matrix or other numbers."""
    matrix = np.ascontiguousarray(getattr(values, "toarray", lambda: values)(), np.float32)
    if matrix.ndim != 2 or len(matrix) != rows or not np.isfinite(matrix).all():
        raise NetrepError("A representation must give a row of finite numbers for each flow.")
    return matrix
