"""Fits one classifier, and writes its scores. Metrics come later, so new ones refit nothing."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from netrep import estimators, parts
from netrep.errors import NetrepError
from netrep.estimators import Spec
from netrep.records import read_record
from netrep.sampling import capped


def run(
    out: Path,
    work: Path,
    split: str,
    representation: str,
    method: Spec,
    seed: int,
    search: str | None = None,
) -> dict[str, Any]:
    def examples(part: str) -> tuple[np.ndarray, np.ndarray]:
        return parts.matrix(representation, part), parts.classes(split, part)

    method = estimators.searched(method, search)
    matrix, y = capped(*examples("train"), method["params"].get("max_rows"), seed)
    classifier = estimators.build(method, seed)
    extra = estimators.wanted(
        classifier,
        validation=lambda: examples("validation"),
        work=lambda: work,
        names=lambda: read_record(representation).get("columns"),
    )
    start = time.perf_counter()
    classifier.fit(matrix, y, **extra)
    fit_seconds = time.perf_counter() - start
    estimators.save(classifier, out)

    predict_seconds = {}
    for part in parts.held_out(split):
        matrix = parts.matrix(representation, part)
        start = time.perf_counter()
        scores = estimators.score_once(classifier, matrix)
        predict_seconds[part] = time.perf_counter() - start
        if not np.isfinite(scores).all():
            raise NetrepError("Its scores are not finite: scale the features in another way.")
        np.save(out / f"{part}.npy", scores)
    return {
        "params": method["params"],
        "n_train": len(y),
        "scores": estimators.kind_of_scores(classifier),
        "fit_seconds": fit_seconds,
        "predict_seconds": predict_seconds,
    } | getattr(classifier, "summary", dict)()
