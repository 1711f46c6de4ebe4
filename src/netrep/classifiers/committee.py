"""The job of a classifier that joins others: it reads their stored scores, and refits none."""

import time
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from netrep.evaluation.metrics import scored, validation_score, with_alarms
from netrep.evaluation.scored import Scored
from netrep.evaluation.truth import truth_of
from netrep.methods import estimators
from netrep.splitting.sampling import deal_folds
from netrep.store import parts
from netrep.store.records import OUT_OF_FOLD, CommitteeRecord, ModelRecord
from netrep.store.settings import CommitteeSettings, Judging

FOLDS = 5


def job(out: Path, settings: CommitteeSettings) -> CommitteeRecord:
    split, method, seed = settings.split, settings.method, settings.seed
    params, candidates, judging = method["params"], settings.candidates, settings.judging
    own = {key: value for key, value in params.items() if key not in ("ranks", "among", "members")}
    validation = {model: scored(model, "validation") for model in candidates}
    y = parts.classes(split, "validation")

    def merit(model: str, rows: np.ndarray, judging: Judging) -> float:
        if settings.stand_ins:
            return fmean(validation_score(fold, judging) or 0 for fold in settings.stand_ins[model])
        return with_alarms(validation[model].among(rows), judging)[0].value(judging.select_by) or 0

    def fit(rows: np.ndarray) -> tuple[list[str], Any]:
        """Choose the members and fit what joins them, on these validation rows alone."""
        members = candidates
        if judging:  # a tie keeps the study's order
            ranked = sorted(candidates, key=lambda model: merit(model, rows, judging), reverse=True)
            members = [ranked[rank - 1] for rank in params["ranks"]]
        joiner = estimators.build({"entry": method["entry"], "params": own}, seed)
        chosen: list[Scored] = [validation[member] for member in members]
        joiner.fit([one.scores[rows] for one in chosen], [one.kind for one in chosen], y[rows])
        return members, joiner

    start = time.perf_counter()
    members, joiner = fit(np.ones(len(y), bool))
    fit_seconds = time.perf_counter() - start
    estimators.save(joiner, out)
    for part in parts.held_out(split):
        scores = [parts.matrix(member, part) for member in members]
        np.save(out / f"{part}.npy", estimators.class_scores(joiner, scores))

    # It is ranked on these scores, since the rows that it was fitted on would flatter it.
    out_of_fold = parts.matrix(str(out), "validation")
    folds = _folds(split, y, seed)
    for fold in np.unique(folds[folds >= 0]):
        others, refitted = fit(folds != fold)
        scores = [validation[member].scores[folds == fold] for member in others]
        out_of_fold[folds == fold] = estimators.class_scores(refitted, scores)
    np.save(out / f"{OUT_OF_FOLD}.npy", out_of_fold)

    # Its times include its members', since to use it is to run them all.
    records = list(map(ModelRecord.read, members))
    return CommitteeRecord(
        settings=settings,
        params=params,
        members=members,
        n_train=max(record.n_train for record in records),
        scores=estimators.kind_of_scores(joiner),
        fit_seconds=fit_seconds + sum(record.fit_seconds for record in records),
        predict_seconds={
            part: sum(record.predict_seconds[part] for record in records)
            for part in parts.held_out(split)
        },
    )


def _folds(split: str, y: np.ndarray, seed: int) -> np.ndarray:
    """Return each validation row's fold, or -1 for the only row of a class, which always fits."""
    random, classes = np.random.default_rng(seed), y + 1  # a class that training lacks is -1
    is_single = np.bincount(classes)[classes] == 1
    folds = deal_folds(classes, truth_of("validation", split).groups[1], FOLDS, random)
    spread = np.bincount(np.unique(classes * FOLDS + folds) // FOLDS)
    if (spread[classes[~is_single]] < 2).any():  # one group holds a whole class, so go by rows
        folds = deal_folds(classes, np.arange(len(y)), FOLDS, random)
    return np.where(is_single, -1, folds)
