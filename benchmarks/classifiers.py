"""The twelve classifiers, fitted on handcrafted features and scoring a quarter as many rows.

The baseline is the first paper's Table 8 in stock scikit-learn. In CPU seconds, on one thread.
"""

from pathlib import Path

import numpy as np
import polars as pl
import traffic
from common import TWELVE, Bench, header, row, timed
from plain import classifiers as stock
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from netrep.capture import labels, meter
from netrep.datasets import kdd
from netrep.datasets.columns import choose_features, select_features
from netrep.methods.catalog import CATALOG
from netrep.methods.estimators import build, score_once
from netrep.representations.handcrafted import Handcrafted
from netrep.splitting.sampling import capped

COLUMNS = 40


def ours(name: str, X: np.ndarray, y: np.ndarray, scored: np.ndarray) -> np.ndarray:
    method = CATALOG[name]
    model = build({"entry": method.entry, "params": method.params}, 0)
    return score_once(model.fit(*capped(X, y, method.params["max_rows"], 0)), scored)[:, 1]


def compare(title: str, table: pl.DataFrame) -> None:
    flows = select_features(table, choose_features([table], "strict", [], [])[0])
    attack = (table["label"] != "normal").to_numpy().astype(int)
    train, held_out = train_test_split(np.arange(len(flows)), test_size=0.2, random_state=0)
    features, y = Handcrafted(), attack[train]
    X, scored = features.fit_transform(flows[train], y), features.transform(flows[held_out])
    varied = np.flatnonzero(X.std(0))[:COLUMNS]
    X, scored = np.ascontiguousarray(X[:, varied]), np.ascontiguousarray(scored[:, varied])

    header(
        f"{title}, {len(X):,} x {X.shape[1]}", "Stock", "netrep", "Ratio", "Stock AUC", "netrep AUC"
    )
    totals = np.zeros(2)
    for name in TWELVE:
        ours(name, X[:300], y[:300], scored[:10])  # loads its code, as the imports did the stock's
        a, (theirs, _) = timed(stock.scores, name, X, y, scored)
        b, mine = timed(ours, name, X, y, scored)
        aucs = (f"{roc_auc_score(attack[held_out], scores):.4f}" for scores in (theirs, mine))
        row(f"`{name}`", a, b, a / b, *aucs)
        totals += a, b
    row("All", *totals, totals[0] / totals[1], "", "")


def main(bench: Bench) -> None:
    folder, flows = bench.folder, Path(bench.folder, "flows.parquet")
    with threadpool_limits(1):
        for file in bench.real("nsl-kdd/KDDTrain+_20Percent.txt"):
            kdd.run(folder, str(file), "label")
            compare("NSL-KDD", pl.read_parquet(flows))
        capture = traffic.mixed(folder / "mixed", bench.size(200_000))
        meter.run(folder, [str(capture)], idle=180, active=60, payload_bytes=0)
        files = {str(capture): str(capture.with_name("labels.csv"))}
        labels.by_packet(folder, str(folder), files, None, None)
        compare(
            "Synthetic", pl.read_parquet(flows).hstack(pl.read_parquet(folder / "labels.parquet"))
        )
