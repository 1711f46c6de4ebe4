"""The job of a classifier that joins others: it reads their stored scores, and refits none."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from netrep import estimators, parts
from netrep.estimators import Spec
from netrep.evaluation.metrics import scored
from netrep.records import read_record


def run(
    out: Path,
    split: str,
    representation: str,
    method: Spec,
    seed: int,
    candidates: list[str],
    select_by: str,
) -> dict[str, Any]:
    def merit(model: str) -> float:
        return scored(model, "validation").value(select_by) or 0

    ranked = sorted(candidates, key=merit, reverse=True)  # a tie keeps the study's order
    members = [ranked[rank - 1] for rank in method["params"]["ranks"]]
    records = [read_record(member) for member in members]
    params = {"rule": method["params"]["rule"], "kinds": [record["scores"] for record in records]}
    joiner = estimators.build({"entry": method["entry"], "params": params}, seed)
    start = time.perf_counter()
    joiner.fit(
        [parts.matrix(member, "validation") for member in members],
        parts.classes(split, "validation"),
    )
    fit_seconds = time.perf_counter() - start
    estimators.save(joiner, out)

    for part in parts.held_out(split):
        scores = joiner.predict_proba([parts.matrix(member, part) for member in members])
        np.save(out / f"{part}.npy", scores)
    # Its times are its members', since to use it is to run them all.
    return {
        "params": method["params"],
        "members": members,
        "n_train": max(record["n_train"] for record in records),
        "scores": "probability",
        "fit_seconds": fit_seconds + sum(record["fit_seconds"] for record in records),
        "predict_seconds": {
            part: sum(record["predict_seconds"][part] for record in records)
            for part in parts.held_out(split)
        },
    }
