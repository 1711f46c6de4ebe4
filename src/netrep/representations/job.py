"""Fits one representation on the training rows, and writes each part's matrix."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from netrep.methods import estimators
from netrep.methods.estimators import as_matrix
from netrep.store import parts
from netrep.store.records import RepresentationRecord
from netrep.store.settings import RepresentSettings


def job(out: Path, settings: RepresentSettings, work: Path) -> RepresentationRecord:
    split, method = settings.split, estimators.searched(settings.method, settings.search)
    representation = estimators.build(method, settings.seed)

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
    fit_seconds = time.perf_counter() - start
    del training, extra

    estimators.save(representation, out)
    np.save(out / "train.npy", matrix)
    for part in parts.held_out(split):
        flows, y = examples(part)
        np.save(out / f"{part}.npy", as_matrix(representation.transform(flows), len(y)))
    return RepresentationRecord(
        settings=settings,
        params=method["params"],
        fit_seconds=fit_seconds,
        width=matrix.shape[1],
        **estimators.summary(representation),
    )
