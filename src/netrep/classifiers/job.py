"""Fits one classifier, and writes its scores. Metrics come later, so new ones refit nothing."""

import time
from pathlib import Path

import numpy as np

from netrep.errors import NetrepError
from netrep.methods import estimators
from netrep.splitting.sampling import capped
from netrep.store import parts
from netrep.store.records import ClassifierRecord, MatrixRecord
from netrep.store.settings import ClassifySettings


def job(out: Path, settings: ClassifySettings, work: Path) -> ClassifierRecord:
    split, representation, seed = settings.split, settings.representation, settings.seed

    def examples(part: str) -> tuple[np.ndarray, np.ndarray]:
        return parts.matrix(representation, part), parts.classes(split, part)

    method = estimators.searched(settings.method, settings.search)
    matrix, y = capped(*examples("train"), method["params"].get("max_rows"), seed)
    classifier = estimators.build(method, seed)
    extra = estimators.wanted(
        classifier,
        validation=lambda: examples("validation"),
        work=lambda: work,
        names=lambda: MatrixRecord.read(representation).columns,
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
    return ClassifierRecord(
        settings=settings,
        params=method["params"],
        n_train=len(y),
        scores=estimators.kind_of_scores(classifier),
        fit_seconds=fit_seconds,
        predict_seconds=predict_seconds,
        **estimators.summary(classifier),
    )
