"""CPU seconds and AUC on one thread: netrep's twelve classifiers against Table 8 in scikit-learn.

Usage: python benchmarks/classifiers.py [KDDTrain+.txt]    (default: 150,000 synthetic flows)

Both sides fit the same handcrafted features on 85% of the rows and score the rest. scikit-learn has
no ELM, so there the baseline is the textbook solution: the hidden layer's pseudo-inverse.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from common import synthetic_capture, timed
from sklearn import ensemble
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from netrep.capture import labels, meter
from netrep.catalog import CATALOG
from netrep.classifiers import elm
from netrep.datasets import kdd
from netrep.datasets.columns import choose_features, select_features
from netrep.estimators import build, class_scores, score_once
from netrep.representations.handcrafted import Handcrafted
from netrep.sampling import capped


class PseudoInverse:
    def __init__(self, machine):
        self.machine = machine

    def fit(self, X, y):
        self.machine._draw(X, np.random.RandomState(0))
        self.coef = np.linalg.pinv(self.machine.hidden(X)) @ (2.0 * y - 1)
        return self

    def decision_function(self, X):
        return self.machine.hidden(X) @ self.coef


STOCK = {
    "decision-tree": DecisionTreeClassifier(criterion="entropy", max_depth=10, random_state=0),
    "random-forest": ensemble.RandomForestClassifier(10, max_depth=5, random_state=0),
    "qda": QuadraticDiscriminantAnalysis(reg_param=0.01),
    "mlp": MLPClassifier(solver="sgd", learning_rate="adaptive", random_state=0),
    "knn": KNeighborsClassifier(15, algorithm="ball_tree", leaf_size=30),
    "svm": SVC(gamma=1 / 40, max_iter=2500),
    "extra-trees": ensemble.ExtraTreesClassifier(
        30, bootstrap=True, oob_score=True, random_state=0
    ),
    "adaboost": ensemble.AdaBoostClassifier(n_estimators=50, random_state=0),
    "gradient-boost": ensemble.GradientBoostingClassifier(
        max_leaf_nodes=20, max_depth=90, min_samples_split=5, learning_rate=0.01, random_state=24
    ),
    "elm-mlp": PseudoInverse(elm.MLPELM()),
    "elm-rbf": PseudoInverse(elm.RBFELM()),
    "elm-grbf": PseudoInverse(elm.GRBFELM()),
}


def synthetic_flows() -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        capture = str(synthetic_capture(folder, 150_000))
        meter.run(folder, [capture], idle=180, active=60, payload_bytes=0)
        labels.by_packet(folder, scratch, {capture: f"{scratch}/labels.csv"}, None, None)
        flows = pl.read_parquet(folder / "flows.parquet")
        return flows.hstack(pl.read_parquet(folder / "labels.parquet"))


def nsl_kdd(file: str) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        kdd.run(Path(scratch), file, "label")
        return pl.read_parquet(Path(scratch, "flows.parquet"))


def main() -> None:
    table = nsl_kdd(sys.argv[1]) if sys.argv[1:] else synthetic_flows()
    flows = select_features(table, choose_features([table], "strict", [], [])[0])
    attack = (table["label"] != "normal").to_numpy().astype(int)
    train, held_out = train_test_split(np.arange(len(flows)), test_size=0.15, random_state=0)
    features = Handcrafted()
    X, y = features.fit_transform(flows[train], attack[train]), attack[train]
    scored = features.transform(flows[held_out])

    def stock(name):
        model = STOCK[name].fit(X.astype(np.float64), y)
        return class_scores(model, scored.astype(np.float64))

    def ours(name):
        method = CATALOG[name]
        model = build({"entry": method.entry, "params": method.params}, 0)
        return score_once(model.fit(*capped(X, y, method.params["max_rows"], 0)), scored)

    print(f"{X.shape[0]:,} x {X.shape[1]}, scoring {len(scored):,} rows")
    print(f"{'':16}{'stock s':>9}{'netrep s':>10}{'stock AUC':>11}{'netrep AUC':>12}")
    totals = np.zeros(2)
    for name in STOCK:
        seconds, scores = zip(*(timed(partial(side, name)) for side in (stock, ours)), strict=True)
        aucs = [roc_auc_score(attack[held_out], score[:, 1]) for score in scores]
        totals += seconds
        print(
            f"{name:16}{seconds[0]:9.1f}{seconds[1]:10.1f}{aucs[0]:11.4f}{aucs[1]:12.4f}",
            flush=True,
        )
    print(f"{'all':16}{totals[0]:9.1f}{totals[1]:10.1f}   ratio {totals[0] / totals[1]:.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
