"""Stores what a released netrep writes, so that tests can check that it keeps opening.

Run it with that release on the path, in an empty folder. All of its data is synthetic.

    PYTHONPATH=RELEASE/src python tests/released/make.py tests/released/NAME.tar.xz
"""

import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import yaml
from netrep.catalog import CATALOG

import netrep
from netrep.datasets.demo.generate import run as generate

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
# Small settings keep the archive small. They change no layer's name.
SMALL = {
    "lstm": {"units": 2},
    "byte-cnn": {"width": 4},
    "tcn-lstm": {"width": 4},
    "unet": {"width": 2},
    "fcn": {"width": 4},
    "attention-encoder": {"width": 4},
    "rnn": {"units": 4},
    "dca": {"width": 4},
    "autoencoder-error": {"width": 8, "code": 2},
    "isolation-forest": {"n_estimators": 5},
    "ordered-forest": {"n_estimators": 5},
    "gradient-boost": {"max_iter": 5},
    "byte-ngrams": {"components": 2, "length": 64},
    "best-first": {"budget": 5},
    **{name: {"n_hidden": 16} for name in ("elm-mlp", "elm-rbf", "elm-grbf")},
}
METHODS = {name: {"base": name, "params": params} for name, params in SMALL.items()} | {
    "kd-tree": {"base": "knn", "params": {"algorithm": "kd_tree"}},
    "vote": {"base": "vote-mean", "params": {"among": ["qda", "elm-rbf", "knn"]}},
    "logistic": {"import": "sklearn.linear_model:LogisticRegression"},
    **{
        f"own-{name}": {"import": f"my_methods.py:{name}"}
        for name in ("Perceptron", "ByteShares", "NearestMean")
    },
}
DATASETS = {
    "capture": {
        "format": "capture",
        "files": ["old/demo.pcap"],
        "labels": {"from": "packets", "files": ["old/labels.csv"]},
    },
    "table": {"format": "table", "files": ["old.csv"], "labels": {"from": "column"}},
    "unlabelled": {"format": "table", "files": ["old.csv"], "labels": {"from": "none"}},
}
NEW = {"capture": "new/demo.pcap", "table": "new.csv", "unlabelled": "new.csv"}
ON_FEATURES = "tcn-lstm unet cnn-1d fcn attention-encoder rnn dca autoencoder-error".split()


def study(dataset, representations, classifiers, **settings):
    lists = {"datasets": dataset, "representations": representations, "classifiers": classifiers}
    return lists | {"epochs": 1, "trials": 0} | settings


# Only the results of KEPT are stored whole. Of the others, the exports are.
KEPT = {
    "kept": study("table", ["handcrafted", "dca+handcrafted"], ["extra-trees", "hybrid"], trials=1),
}
EXPORTED = {
    "classifiers": study(
        "table",
        "handcrafted",
        [
            *(n for n, m in CATALOG.items() if m.kind == "classifier" and n != "new-conversation"),
            *ON_FEATURES,
            *"dcnn conv-ae hybrid vote logistic".split(),
        ],
    ),
    "classes": study(
        "table",
        "one-hot",
        ["svm", "lightgbm", "gradient-boost", "mlp", "kd-tree"],
        task="multiclass",
    ),
    "features": study("table", ["cnn", "lstm", "denoise-ae"], "naive-bayes", protocol="paper"),
    "payloads": study(
        "capture",
        "cnn lstm conv-ae denoise-ae byte-cnn byte-ngrams+packet-sequence+log-scaled".split(),
        ["decision-tree", "new-conversation"],
    ),
    "own": study("capture", "own-ByteShares+own-Perceptron", "own-NearestMean"),
    "unlabelled": study("unlabelled", "log-scaled", "novelty-knn"),
}


def write_table(path, rows, seed):
    random = np.random.default_rng(seed)
    kind = random.choice(3, rows, p=[0.6, 0.2, 0.2])
    columns = {
        "size": random.normal(3 * (kind == 1), 1).round(3),
        "rate": random.normal(3 * (kind == 2), 1).round(3),
        "service": np.where(kind == 1, "ssh", random.choice(["web", "dns", "ssh"], rows)),
        "label": np.take(["normal", "dos", "scan"], kind),
    }
    pl.DataFrame(columns).write_csv(path)


def store_without_compression(export):
    """Let the archive compress all exports together, since many share their steps."""
    with zipfile.ZipFile(export) as packed:
        files = {name: packed.read(name) for name in packed.namelist()}
    with zipfile.ZipFile(export, "w") as packed:
        for name, data in files.items():
            packed.writestr(name, data)


def main(archive):
    for name, size, seed in ("old", 300, 0), ("new", 100, 1):
        Path(name).mkdir()
        generate(Path(name), size, seed)
        write_table(f"{name}.csv", size, seed)
    shutil.copy(EXAMPLES / "my_methods.py", ".")
    config = {"datasets": DATASETS, "methods": METHODS}

    Path("exports").mkdir()
    for row in netrep.run(config=config | {"studies": EXPORTED}).iter_rows(named=True):
        export = Path("exports/{study}-{representation}-{classifier}.netrep".format(**row))
        netrep.Model(row["model"]).export(export)
        store_without_compression(export)
        if row["classifier"] == "kd-tree":  # the first release could export it, but not score it
            continue
        scores = netrep.Model(export, ["my_methods.py"]).score(NEW[row["dataset"]])
        scores.write_parquet(export.with_suffix(".parquet"))
    shutil.rmtree("results")

    Path("netrep.yaml").write_text(yaml.safe_dump(config | {"studies": KEPT}))
    scores = [
        netrep.Model(model).score("new.csv").with_columns(model=pl.lit(model))
        for model in netrep.run()["model"]
    ]
    pl.concat(scores).write_parquet("scores.parquet")

    names = "netrep.yaml my_methods.py old.csv new.csv new/demo.pcap exports results scores.parquet"
    with tarfile.open(archive, "w:xz", preset=9) as packed:
        for name in names.split():
            packed.add(name)


if __name__ == "__main__":
    main(sys.argv[1])
