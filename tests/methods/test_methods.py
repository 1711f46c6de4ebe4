"""The contract that every entry of the catalog keeps."""

import os
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from conftest import one_study, run_study, table, toy_table
from packets import meter_file
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from netrep.classifiers.elm import GRBFELM, MLPELM, RBFELM
from netrep.classifiers.qda import QDA
from netrep.config.schema import Study
from netrep.datasets.demo.generate import run as generate
from netrep.errors import NetrepError
from netrep.methods import estimators
from netrep.methods.catalog import CATALOG
from netrep.methods.entries import resolve
from netrep.methods.estimators import class_scores, score_once
from netrep.methods.method import CHOICES
from netrep.planning.fits import FitPlanner
from netrep.representations.handcrafted import Handcrafted
from netrep.scoring import loading
from netrep.scoring.description import FORMAT
from netrep.scoring.trust import StepCode
from netrep.store.records import ESTIMATOR

# Committees, and the one method that reads addresses, have tests of their own.
SINGLE = [n for n, m in CATALOG.items() if m.can_be("classifier") and m.kind != "committee"]
DETECTORS = [n for n in SINGLE if CATALOG[n].is_detector and n != "new-conversation"]
CLASSIFIERS = [name for name in SINGLE if not CATALOG[name].is_detector]
REPRESENTATIONS = [n for n, m in CATALOG.items() if m.can_be("representation")]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def load(folder):
    with (code := StepCode([], [])).active():
        return loading.loads(Path(folder, ESTIMATOR).read_bytes(), code, FORMAT)


def reloaded(estimator, folder):
    estimators.save(estimator, folder)
    return load(folder)


def built(role, name, epochs):
    """As the catalog has it; but a network is narrow, and takes many small steps."""
    study = Study(datasets="d", representations="r", classifiers="c", epochs=epochs)
    spec = FitPlanner(None, CATALOG, study).spec(role, name, "strict")
    if "network" in spec:
        rate = max(spec["params"]["learning_rate"], 0.003)
        spec["params"] |= {"batch_size": 48, "learning_rate": rate}
        spec["params"] |= (
            {"width": 8 if name == "unet" else 16} if "width" in spec["params"] else {}
        )
    return estimators.build(spec, 0)


def fitted(name, X, y, epochs):
    classifier = built("classifier", name, epochs)
    return classifier.fit(X, y, **estimators.wanted(classifier, validation=lambda: (X, y)))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_learns_and_reloads(name, classes, tmp_path):
    X, y = make_blobs(1500, 4, centers=4 * np.eye(4)[:classes], cluster_std=0.7, random_state=0)
    X = X.astype(np.float32) / 4
    model = fitted(
        name, X[:1200], y[:1200], {"cnn-1d": 20, "dca": 20, "denoise-ae": 8}.get(name, 4)
    )
    scores = class_scores(model, X[1200:])
    assert scores.shape == (300, classes)
    assert np.mean(scores.argmax(1) == y[1200:]) > 0.95
    np.testing.assert_array_equal(class_scores(reloaded(model, tmp_path), X[1200:]), scores)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_repeats_and_takes_a_class_of_one_row_and_one_of_equal_rows(name):
    X = np.random.default_rng(0).normal(size=(60, 8 if name == "best-first" else 40))
    X = X.astype(np.float32)
    X[:20] = 0
    y = np.repeat([0, 1, 2], [20, 39, 1])
    first, second = (class_scores(fitted(name, X, y, 1), X) for _ in range(2))
    assert np.isfinite(first).all()
    np.testing.assert_allclose(first, second)


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_learns_from_normal_rows_alone_and_reloads(name, tmp_path):
    random = np.random.default_rng(0)
    y = np.arange(1500) % 5 // 4
    X = (
        random.normal(size=(1500, 1)) + random.normal(size=(1500, 6)) * (0.1 + 4 * y[:, None])
    ).astype(np.float32)
    scores = []
    for rows in y[:1000] < 2, y[:1000] == 0:
        detector = built("classifier", name, 8).fit(
            X[:1000][rows], y[:1000][rows], (X[1000:], y[1000:])
        )
        scores.append(class_scores(reloaded(detector, tmp_path), X[1000:]))
    np.testing.assert_array_equal(*scores)
    assert np.mean(scores[0].argmax(1) == y[1000:]) > 0.95


def test_scoring_repeated_rows_once_gives_each_its_score():
    X, y = make_blobs(50, cluster_std=9, random_state=0)
    model, repeated = QDA().fit(X, y), X[np.random.default_rng(0).integers(50, size=200)]
    np.testing.assert_allclose(score_once(model, repeated), model.predict_proba(repeated))


def test_max_rows_caps_what_a_classifier_sees(here):
    toy_table("t.csv")
    config = one_study(table("t.csv"), classifiers=["knn"])
    (row,) = run_study(config | {"methods": {"knn": {"base": "knn", "params": {"max_rows": 100}}}})
    assert int(row["n_train"]) == load(row["model"]).n_samples_fit_ == 100


@pytest.fixture(scope="module")
def payload_task(tmp_path_factory):
    """Is it HTTP? Each representation has its own way to tell."""
    folder = tmp_path_factory.mktemp("payloads")
    generate(folder, 800, 0)
    flows, _ = meter_file(folder / "demo.pcap", folder)
    return flows.select("payload", "packet_sizes", "packet_gaps", "dst_port"), (
        flows["dst_port"] == 80
    ).to_numpy().astype(int)


def inputs_of(name):
    if name in ("byte-ngrams", "byte-cnn", "packet-sequence"):
        return ["payload"]
    architecture = resolve(CATALOG[name].entry)
    return ["payload", "features"] if getattr(architecture, "reads_payload", True) else ["features"]


@pytest.mark.parametrize(("name", "given"), [(n, g) for n in REPRESENTATIONS for g in inputs_of(n)])
def test_a_representation_learns_and_reloads(name, given, payload_task, tmp_path):
    flows, y = payload_task
    if given == "features":
        frame = toy_table(tmp_path / "t.csv", 800)
        flows, y = frame.drop("label"), (frame["label"] == "dos").to_numpy().astype(int)
    representation = built("representation", name, 14)
    extra = estimators.wanted(representation, validation=lambda: (flows[600:], y[600:]))
    matrix = representation.fit_transform(flows[:600], y[:600], **extra)
    held_out = representation.transform(flows[600:])

    assert matrix.dtype == held_out.dtype == np.float32
    trees = ExtraTreesClassifier(30, random_state=0).fit(matrix, y[:600])
    assert trees.score(held_out, y[600:]) > 0.8  # the majority class gives 0.6
    np.testing.assert_array_equal(
        reloaded(representation, tmp_path).transform(flows[600:]), held_out
    )
    if extra:
        summary = representation.summary()
        assert summary["input"] == given
        predicting_the_mean = (
            representation._rows(flows[600:]).take(torch.arange(200)).var(0).mean()
        )
        untaught = predicting_the_mean if name.endswith("-ae") else 0.5  # the base rate gives 0.67
        assert min(epoch["validation_loss"] for epoch in summary["history"]) < 0.9 * untaught


@parametrize_with_checks([MLPELM(32), RBFELM(32), GRBFELM(32), QDA()])
def test_our_classifiers_are_scikit_learn_estimators(estimator, check):
    check(estimator)


@pytest.mark.parametrize("machine", [MLPELM, RBFELM, GRBFELM])
def test_an_elm_gives_the_least_squares_solution(machine):
    X, y = make_blobs(5000, 10, centers=2, cluster_std=8, random_state=0)
    model = machine(64, random_state=0).fit(X / 8, y)
    hidden = model.hidden(X / 8)
    expected = hidden @ np.linalg.pinv(hidden) @ (2 * y - 1)
    np.testing.assert_allclose(model.decision_function(X / 8), expected, atol=1e-5)


def test_a_grbf_unit_has_its_defined_values_near_and_far():
    X = np.array([[0.0, 0], [0, 0], [3, 4], [1, 0]])
    model = GRBFELM(random_state=0).fit(X, [0, 0, 1, 1])
    assert len(model.centres_) == 3
    unit = np.flatnonzero(~model.centres_.any(1))[0]
    values = model.hidden(np.array([[3, 4], [model.near_[unit], 0]]))[:, unit]
    assert values == pytest.approx([0.05, 0.95])


def test_qda_equals_the_stock_one_where_that_fits():
    X, y = make_blobs([300, 100, 50], 5, cluster_std=[5, 9, 3], random_state=0)
    stock = QuadraticDiscriminantAnalysis(reg_param=0.01).fit(X, y)
    np.testing.assert_allclose(QDA().fit(X, y).predict_proba(X), stock.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("scaling", CHOICES["scaling"])
def test_handcrafted_survives_gaps_flat_columns_and_new_categories(scaling):
    flows = pl.DataFrame(
        {
            "mostly_zero": [0.0] * 9 + [5.0],
            "gappy": [1.0, None, float("inf"), float("nan"), 3.0] * 2,
            "kind": ["a", "b", None, "a", "b"] * 2,
        }
    )
    handcrafted = Handcrafted(scaling)
    matrix = handcrafted.fit_transform(flows, np.arange(10) % 2)
    assert np.isfinite(matrix).all()
    assert matrix[9, 0] > matrix[0, 0]
    assert np.isfinite(handcrafted.transform(flows.with_columns(kind=pl.lit("new")))).all()


def test_leave_one_out_is_the_mean_of_the_other_rows():
    handcrafted = Handcrafted(encoding="leave-one-out")
    matrix = handcrafted.fit_transform(pl.DataFrame({"kind": list("aaab")}), np.array([1, 0, 1, 0]))
    assert handcrafted.scaler_.inverse_transform(matrix)[:, 0] == pytest.approx([0.5, 1, 0.5, 0.5])


def test_loading_refuses_a_file_that_calls_a_function(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / ESTIMATOR).write_bytes(pickle.dumps(Call()))
    with pytest.raises(NetrepError, match="needs mkdir"):
        load(tmp_path)
    assert not (tmp_path / "made").exists()
