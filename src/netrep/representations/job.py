"""Fits one representation on the training rows, and writes each part's matrix."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from netrep import estimators, parts
from netrep.estimators import Spec, as_matrix


def run(
    out: Path, work: Path, split: str, method: Spec, seed: int, search: str | None = None
) -> dict[str, Any]:
    method = estimators.searched(method, search)
    representation = estimators.build(method, seed)

    def examples(part: str) -> tuple[Any, np.ndarray]:
        return parts.flows(split, part, representation), parts.classes(split, part)

    extra = estimators.wanted(
        representation,
        validation=lambda: examples("validation"),
        work=lambda: work,
        groups=lambda: parts.groups(split),
    )
    training, y = examples("train")
    start = time.perf_counter()
    matrix = as_matrix(representation.fit_transform(training, y, **extra), len(y))
    facts = {"fit_seconds": time.perf_counter() - start, "width": matrix.shape[1]}
    del training, extra

    estimators.save(representation, out)
    np.save(out / "train.npy", matrix)
    for part in parts.held_out(split):
        flows, y = examples(part)
        np.save(out / f"{part}.npy", as_matrix(representation.transform(flows), len(y)))
    return facts | {"params": method["params"]} | getattr(representation, "summary", dict)()
