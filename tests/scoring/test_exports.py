"""What an export may hold, and what a damaged one does."""

import json
import pickle
import random
import re
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import BEST, ROOT, invoke, one_study, run_study, table, toy_table
from conftest import netrep as command
from sklearn.preprocessing import FunctionTransformer

import netrep
from netrep.errors import NetrepError

KINDS = "decision-tree extra-trees gradient-boost isolation-forest lightgbm knn novelty-knn svm"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("exports"))
        toy_table("t.csv", 300)
        for row in run_study(one_study(table("t.csv"), classifiers=KINDS.split())):
            netrep.Model(row["model"]).export(f"{row['classifier']}.netrep")
    return folder


@pytest.fixture
def exports(trained, monkeypatch):
    monkeypatch.chdir(trained)


def rewrite(kind, member, change):
    """Writes bad.netrep, with `change` applied to the bytes of the member that starts so."""
    with zipfile.ZipFile(f"{kind}.netrep") as old, zipfile.ZipFile("bad.netrep", "w") as new:
        for name in old.namelist():
            data = change(old.read(name)) if name.startswith(member) else old.read(name)
            if data is not None:
                new.writestr(name, data)


def edited(edit):
    def change(data):
        edit(estimator := pickle.loads(data))
        return pickle.dumps(estimator, 5)

    return change


def in_text(key, value):
    def edit(boosting):
        boosting.trees_ = re.sub(rf"\n{key}=-?\d+", f"\n{key}={value}", boosting.trees_, count=1)

    return edit


class Made:
    """Pickles as the call that it is given."""

    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


FAR = 10**9
POINTERS = b"\x08" * 8
EDITS = [
    ("decision-tree", lambda m: m.tree_.children_left.put(0, FAR)),
    ("decision-tree", lambda m: m.tree_.children_right.put(0, 0)),  # it would never end
    ("decision-tree", lambda m: m.tree_.feature.put(0, FAR)),
    ("extra-trees", lambda m: m.estimators_[3].tree_.feature.put(0, -FAR)),
    ("extra-trees", lambda m: delattr(m, "n_features_in_")),
    ("isolation-forest", lambda m: m.forest_.estimators_[0].tree_.children_left.put(0, FAR)),
    ("gradient-boost", lambda m: m._predictors[0][0].nodes["left"].put(0, FAR)),
    ("gradient-boost", lambda m: m._predictors[0][0].nodes["is_categorical"].put(0, 1)),
    ("lightgbm", in_text("left_child", FAR)),
    ("lightgbm", in_text("split_feature", FAR)),
    ("novelty-knn", lambda m: setattr(m, "normal_", m.normal_[:, :1])),
    ("knn", lambda m: setattr(m, "n_neighbors", 0)),
    ("svm", lambda m: setattr(m, "_sparse", True)),
    ("svm", lambda m: setattr(m, "classes_", Made(np.ndarray, ((1,), "O", POINTERS)))),
    ("svm", lambda m: setattr(m, "_validate_for_predict", np.float64)),
]


@pytest.mark.parametrize(("kind", "edit"), EDITS)
def test_a_wrong_index_or_a_raw_pointer_is_one_line_and_no_crash(exports, kind, edit):
    rewrite(kind, kind, edited(edit))
    result = command(Path(), "score", "bad.netrep", "t.csv", "-o", "s.csv", timeout=60)
    assert result.returncode == 1
    assert re.fullmatch(r"netrep: bad\.netrep is damaged in .*\n", result.stderr)


def test_an_estimator_that_no_method_of_the_catalog_holds_is_refused(exports):
    rewrite("svm", "handcrafted", lambda _: pickle.dumps(FunctionTransformer(), 5))
    with pytest.raises(NetrepError, match="needs FunctionTransformer from sklearn"):
        netrep.Model("bad.netrep").score("t.csv")


@pytest.mark.parametrize(
    ("member", "change"),
    [
        ("svm", lambda data: None),
        ("svm", lambda data: data[:-40]),
        ("normal", lambda data: data[:50]),
        ("model", lambda data: b"[]"),
        *(
            ("model", lambda data, fields=fields: json.dumps(json.loads(data) | fields))
            for fields in ({"steps": {}}, {"classes": ["a", "normal", "b"]}, {"reader": None})
        ),
    ],
)
def test_a_broken_member_is_named_as_damage(exports, member, change):
    rewrite("svm", member, change)
    with pytest.raises(NetrepError, match=r"bad\.netrep is (damaged|not a whole export)"):
        netrep.Model("bad.netrep", alarm_budget=0.1).score("t.csv")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS.split())
def test_random_damage_gives_scores_or_one_line(exports, kind):
    draw, refused = random.Random(kind), 0

    def damage(data):
        data = bytearray(data)
        for _ in range(draw.choice([1, 3, 30])):
            data[draw.randrange(min(len(data), draw.choice([2000, FAR])))] = draw.randrange(256)
        return bytes(data)

    for _ in range(25):
        rewrite(kind, draw.choice([kind, kind, "handcrafted", "model"]), damage)
        try:
            netrep.Model("bad.netrep").score("t.csv")
        except NetrepError:
            refused += 1
    assert refused > 5


def test_an_export_names_netreps_version_and_private_names_are_pinned(exports):
    with zipfile.ZipFile("svm.netrep") as packed:
        assert json.loads(packed.read("model.json"))["netrep"] == netrep.__version__
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for name in "scikit-learn", "numpy", "lightgbm", "mlflow", "snakemake":
        major, minor = map(int, metadata.version(name).split(".")[:2])
        assert f"{name}>={major}.{minor},<{major}.{minor + 1}" in required


def test_no_text_value_reaches_an_export_mlflow_or_a_reason_whatever_its_column_is_called(here):
    row = pl.int_range(pl.len())
    toy_table("t.csv").with_columns(
        body=pl.format("user=ann&word=sesame{}", row),
        auth=pl.when(label="normal")
        .then(pl.format("Basic sesame{}", row % 3))
        .otherwise(pl.format("Basic sesame{}", row)),
        src_ip=pl.format("sesame-{}", row % 5),
        dst_ip=pl.lit("sesame"),
    ).write_csv("t.csv")
    classifiers = ["extra-trees", "new-conversation"]
    config = one_study(
        table("t.csv"),
        representations=["handcrafted", "one-hot", "dca"],
        classifiers=classifiers,
        epochs=1,
    )
    result = command(here, "run", config=config)
    assert result.returncode == 0
    for at, model in enumerate(netrep.metrics("s")["model"]):
        netrep.Model(model).export(f"{at}.netrep")
    said = invoke("score", BEST, "t.csv", "-o", "s.csv")
    reasons = " ".join(pl.read_csv("s.csv")["reason"].drop_nulls())
    assert "auth has a rare value" in reasons
    assert "sesame" not in reasons + said + result.stdout + result.stderr

    exports = list(here.rglob("*.netrep"))
    assert len(exports) == 4 + 1  # the winner is in MLflow too
    for export in exports:
        with zipfile.ZipFile(export) as packed:
            assert not any(b"sesame" in packed.read(name) for name in packed.namelist())
    for path in Path("results").rglob("*.*"):
        assert path.suffix == ".parquet" or path.is_dir() or b"sesame" not in path.read_bytes()
    # Nor does a digest stand for a value that only one row had.
    stored = pickle.loads(
        next(here.glob("results/representations/own/handcrafted-*/*.pickle")).read_bytes()
    )
    assert [len(stored.categories_[name]) for name in ("body", "auth")] == [0, 3]
