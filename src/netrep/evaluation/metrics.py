"""One model's metrics, from its stored scores. A metric that is undefined is None."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from netrep.evaluation.quality import (
    ALARM,
    Metrics,
    alarm_rates,
    alarm_threshold,
    attack_score,
    hard_quality,
    quality,
)
from netrep.records import read_record


def evaluate(model: str, select_by: str, alarm_budget: float) -> list[dict[str, Any]]:
    """A row for each test set."""
    record = read_record(model)
    folder = record["settings"]["split"]
    split = read_record(folder)
    representation = read_record(record["settings"]["representation"])
    is_binary = record["about"]["task"] == "binary"
    normal = np.isin(split["classes"], split["normal"])
    has_alarms = normal.any() and not normal.all()

    def load(part: str) -> tuple[pl.DataFrame, np.ndarray]:
        return _labels(folder, part, split["finished"]), np.load(Path(model, f"{part}.npy"))

    labels, scores = load("validation")
    validation_score = quality(labels["y"].to_numpy(), scores, is_binary)[select_by]
    threshold = None
    if has_alarms:
        danger = attack_score(scores, normal, record["scores"])
        threshold = alarm_threshold(danger[labels["normal"].to_numpy()], alarm_budget)

    rows = []
    for test in split["tests"]:
        labels, scores = load(test)
        y, unseen = labels["y"].to_numpy(), ~labels["seen"].to_numpy()
        alarms: Metrics = dict.fromkeys(ALARM)
        if threshold is not None:
            raised = attack_score(scores, normal, record["scores"]) > threshold
            alarms = alarm_rates(~labels["normal"].to_numpy(), raised)
        overall = quality(y, scores, is_binary)
        novel = overall if unseen.all() else hard_quality(y[unseen], scores[unseen], is_binary)
        rows.append(
            {
                **record["about"],
                "test_set": test,
                "n_train": record["n_train"],
                "n_test": len(y),
                "validation_score": validation_score,
                **overall,
                **alarms,
                "fit_seconds": record["fit_seconds"],
                "predict_seconds": record["predict_seconds"][test],
                "model": model,
                "split_by": split["by"],
                "max_rows": record["params"].get("max_rows"),
                "width": representation["width"],
                "encoded_width": representation.get("encoded_width"),
                "represent_seconds": representation["fit_seconds"],
                "n_unseen": int(unseen.sum()),
                "unseen_accuracy": novel["accuracy"],
                "unseen_macro_f1": novel["macro_f1"],
            }
        )
    return rows


@lru_cache(8)
def _labels(split: str, part: str, _made: float) -> pl.DataFrame:
    """Each class that training lacked gets a number of its own, below zero."""
    labels = pl.read_parquet(Path(split, f"{part}.labels.parquet"), glob=False)
    unknown = -pl.col("target").rank("dense").cast(pl.Int32)
    y = pl.when(pl.col("y") < 0).then(unknown).otherwise("y")
    return labels.select("normal", "seen", y=y)
