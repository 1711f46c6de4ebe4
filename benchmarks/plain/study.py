"""Captures with a label for each packet to 60 models in MLflow, with a process on each core."""

import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import torch
from nfstream import NFPlugin
from sklearn import metrics
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler, TargetEncoder
from threadpoolctl import threadpool_limits
from torch.utils.data import TensorDataset

from plain import classifiers, flows, training

CORES = os.sched_getaffinity(0)
NOT_FEATURES = r"^(id|expiration_id|(src|dst)_(ip|mac|oui)|src_port|.*_seen_ms|payload|attack)$"


class Label(NFPlugin):
    def on_init(self, packet, flow):
        flow.udps.attack = next(self.attacks)

    def on_update(self, packet, flow):
        flow.udps.attack |= next(self.attacks)


def meter(capture, labels):
    with Path(labels).open() as file:
        separator = ";" if ";" in file.readline() else ","
    names = pd.read_csv(labels, sep=separator).iloc[:, -1].astype(str).str.lower()
    found = flows.flows(capture, Label(attacks=iter(~names.isin(["normal", "0"]))))
    table = pd.DataFrame(dict(zip(flow.keys(), flow.values(), strict=True)) for flow in found)
    os.sched_setaffinity(0, CORES)  # nfstream has pinned this process
    return table.rename(columns=lambda name: name.removeprefix("udps."))


def handcrafted(table, y, train):
    table = table.drop(columns=table.filter(regex=NOT_FEATURES).columns)
    text = table[["application_name", "application_category_name"]]
    encoded = TargetEncoder().fit(text.iloc[train], y[train]).transform(text)
    X = np.hstack([table.select_dtypes("number"), encoded])
    return StandardScaler().fit(X[train]).transform(X)


def learned(name, payloads, y, train, validation, epochs):
    torch.set_num_threads(1)
    padded = np.array(payloads, "S7500").view(np.uint8).reshape(len(y), -1)
    rows, y = torch.from_numpy(padded) / 255, torch.from_numpy(y).float()
    network = training.of_paper(name)
    training.fit(network, *(TensorDataset(rows[at], y[at]) for at in (train, validation)), epochs)
    with torch.inference_mode():
        codes = torch.cat([network.eval().encode(some) for some in rows.split(256)])
    assert codes.shape[1:] == (40,)
    return codes.numpy()


def classify(name, X, y, train, validation, test):
    with threadpool_limits(1):
        scores, cut = classifiers.scores(name, X[train], y[train], X[np.r_[validation, test]])
    known, tested = np.split(scores, [len(validation)])
    return {
        "validation_score": metrics.f1_score(y[validation], known > cut, average="macro"),
        "accuracy": metrics.accuracy_score(y[test], tested > cut),
        "macro_f1": metrics.f1_score(y[test], tested > cut, average="macro"),
        "roc_auc": metrics.roc_auc_score(y[test], tested),
        "average_precision": metrics.average_precision_score(y[test], tested),
    }


def main(epochs, *files):
    with ProcessPoolExecutor(len(CORES), get_context("fork")) as pool:
        table = pd.concat(pool.map(meter, files[::2], files[1::2]), ignore_index=True)
        y = table["attack"].to_numpy(int)
        rest, test = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0)
        parts = train_test_split(rest, test_size=0.1875, stratify=y[rest], random_state=0)
        coded = {
            pool.submit(learned, name, list(table["payload"]), y, *parts, int(epochs)): name
            for name in ("lstm", "conv-ae", "denoise-ae", "cnn")  # the longest first
        }
        coded[pool.submit(handcrafted, table, y, parts[0])] = "handcrafted"
        mlflow.set_tracking_uri("sqlite:///mlflow.db")
        mlflow.set_experiment("plain")
        models = {
            pool.submit(classify, name, done.result(), y, *parts, test): (coded[done], name)
            for done in as_completed(coded)
            for name in classifiers.STOCK
        }
        for done in as_completed(models):
            with mlflow.start_run():
                mlflow.log_params(
                    dict(zip(("representation", "classifier"), models[done], strict=True))
                )
                mlflow.log_metrics(done.result())
    print(f"{len(y):,} flows, {y.sum():,} attacks, {len(models)} models")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    main(*sys.argv[1:])
