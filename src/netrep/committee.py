"""The job of a classifier that joins others: it reads their stored scores, and refits none."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from netrep import estimators, parts
from netrep.estimators import Spec
from netrep.evaluation.metrics import validated
from netrep.records import UNCLAIMED, read_record


def run(
    out: Path,
    split: str,
    representation: str,
    method: Spec,
    seed: int,
    candidates: list[str],
    select_by: str = "",
    budget: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """With `select_by`, the members are some ranks of the candidates; else all of them.

    `budget` is the study's, where that metric needs alarms.
    """

    def merit(model: str) -> float:
        return validated(model, budget or UNCLAIMED)[0].value(select_by) or 0

    params, members = dict(method["params"]), candidates
    if select_by:
        ranked = sorted(candidates, key=merit, reverse=True)  # a tie keeps the study's order
        members = [ranked[rank - 1] for rank in params["ranks"]]
    records = [read_record(member) for member in members]
    own = {key: value for key, value in params.items() if key not in ("ranks", "among", "members")}
    joiner = estimators.build({"entry": method["entry"], "params": own}, seed)
    start = time.perf_counter()
    scores = [parts.matrix(member, "validation") for member in members]
    joiner.fit(scores, [record["scores"] for record in records], parts.classes(split, "validation"))
    fit_seconds = time.perf_counter() - start
    estimators.save(joiner, out)

    for part in parts.held_out(split):
        scores = [parts.matrix(member, part) for member in members]
        np.save(out / f"{part}.npy", estimators.class_scores(joiner, scores))
    # Its times are its members', since to use it is to run them all.
    return {
        "params": method["params"],
        "members": members,
        "n_train": max(record["n_train"] for record in records),
        "scores": estimators.kind_of_scores(joiner),
        "fit_seconds": fit_seconds + sum(record["fit_seconds"] for record in records),
        "predict_seconds": {
            part: sum(record["predict_seconds"][part] for record in records)
            for part in parts.held_out(split)
        },
    }
