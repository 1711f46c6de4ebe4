"""Fits one representation on the training rows, and writes each part's matrix."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import has_fit_parameter

from netrep import estimators
from netrep.records import read_record


def run(out: Path, split: str, entry: str, params: dict[str, Any], seed: int) -> dict[str, Any]:
    def flows(part: str) -> pl.DataFrame:
        return pl.read_parquet(Path(split, f"{part}.parquet"), glob=False)

    def labelled(part: str) -> tuple[pl.DataFrame, np.ndarray]:
        labels = pl.read_parquet(Path(split, f"{part}.labels.parquet"), columns=["y"], glob=False)
        return flows(part), labels["y"].to_numpy()

    representation = estimators.build(entry, params, seed)
    stops_early = has_fit_parameter(representation, "validation")
    extra = {"validation": labelled("validation")} if stops_early else {}
    training, y = labelled("train")
    start = time.perf_counter()
    matrix = representation.fit_transform(training, y, **extra)
    facts = {"fit_seconds": time.perf_counter() - start, "width": matrix.shape[1]}
    del training, extra

    estimators.save(representation, out)
    np.save(out / "train.npy", matrix)
    np.save(out / "train.y.npy", y)
    for part in ["validation", *read_record(split)["tests"]]:
        np.save(out / f"{part}.npy", representation.transform(flows(part)))
    return facts | getattr(representation, "summary", dict)()
