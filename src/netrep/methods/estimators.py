"""Builds, fits and saves scikit-learn estimators."""

import inspect
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from netrep.errors import NetrepError
from netrep.methods.entries import resolve
from netrep.store.records import ESTIMATOR, SearchRecord
from netrep.store.settings import Params, Spec


def build(method: Spec, seed: int) -> Any:
    params = {key: value for key, value in method["params"].items() if key != "max_rows"}
    if "network" in method:
        params = {"network": method["network"], "settings": params}
    estimator = resolve(method["entry"])(**params)
    if hasattr(estimator, "random_state") and "random_state" not in params:
        estimator.random_state = seed
    return estimator


def searched(method: Spec, search: str | None) -> Spec:
    """Return the method with the settings of its search's winner, if it has a search."""
    return method | {
        "params": method["params"] | (SearchRecord.read(search).best if search else {})
    }


def wanted(estimator: Any, **offers: Any) -> dict[str, Any]:
    """Return those of the offered arguments that its `fit` takes. Only those are computed."""
    taken = inspect.signature(estimator.fit).parameters
    return {name: make() for name, make in offers.items() if name in taken}


def summary(estimator: Any) -> Params:
    """Return the optional fields of a record that one of netrep's estimators fills in."""
    is_ours = any(kind.__module__.startswith("netrep.") for kind in type(estimator).__mro__)
    return estimator.summary() if is_ours and hasattr(estimator, "summary") else {}


def kind_of_scores(classifier: Any) -> str:
    return "probability" if hasattr(classifier, "predict_proba") else "margin"


def score_once(classifier: Any, matrix: np.ndarray) -> np.ndarray:
    """Scores equal rows together: three in four of KDD99's test rows are repeats."""
    first, which = distinct_rows(matrix)
    return class_scores(classifier, matrix[first])[which]


def distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each distinct row's first copy, and which of those each row equals."""
    rows = np.ascontiguousarray(matrix).view(f"V{matrix[0].nbytes}")[:, 0]
    return np.unique(rows, return_index=True, return_inverse=True)[1:]


def as_matrix(values: Any, rows: int) -> np.ndarray:
    """Convert a transformer's output to a float32 matrix.

    A user's may be a data frame, a sparse matrix or other numbers.
    """
    matrix = np.ascontiguousarray(getattr(values, "toarray", lambda: values)(), np.float32)
    if matrix.ndim != 2 or len(matrix) != rows or not np.isfinite(matrix).all():
        raise NetrepError("A representation must give a row of finite numbers for each flow.")
    return matrix


def class_scores(classifier: Any, matrix: Any) -> np.ndarray:
    """Return a column of scores for each class. The prediction is the class with the highest."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(matrix)
    if not hasattr(classifier, "decision_function"):
        return (classifier.predict(matrix)[:, None] == classifier.classes_).astype(np.float32)
    margins = classifier.decision_function(matrix)
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins


def save(estimator: Any, folder: Path) -> None:
    with (folder / ESTIMATOR).open("wb") as file:
        pickle.dump(estimator, file, protocol=5)
