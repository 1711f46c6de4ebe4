"""Builds, fits and saves scikit-learn estimators."""

import inspect
import pickle
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from netrep.entries import resolve
from netrep.records import read_record

FILE = "estimator.pickle"


class Spec(TypedDict):
    """A method with its settings resolved."""

    entry: str
    params: dict[str, Any]
    network: NotRequired[str]


def build(method: Spec, seed: int) -> Any:
    params = {key: value for key, value in method["params"].items() if key != "max_rows"}
    if "network" in method:
        params = {"network": method["network"], "settings": params}
    estimator = resolve(method["entry"])(**params)
    if hasattr(estimator, "random_state") and "random_state" not in params:
        estimator.random_state = seed
    return estimator


def searched(method: Spec, search: str | None) -> Spec:
    """With the winning trial's settings."""
    return method | {"params": method["params"] | (read_record(search)["best"] if search else {})}


def wanted(estimator: Any, **offers: Any) -> dict[str, Any]:
    """The arguments that its `fit` takes. Each is offered as a function, and made only then."""
    taken = inspect.signature(estimator.fit).parameters
    return {name: make() for name, make in offers.items() if name in taken}


def class_scores(classifier: Any, matrix: np.ndarray) -> np.ndarray:
    """A column a class; the prediction is the highest."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(matrix)
    if not hasattr(classifier, "decision_function"):
        return (classifier.predict(matrix)[:, None] == classifier.classes_).astype(np.float32)
    margins = classifier.decision_function(matrix)
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins


def save(estimator: Any, folder: Path) -> None:
    with (folder / FILE).open("wb") as file:
        pickle.dump(estimator, file, protocol=5)
