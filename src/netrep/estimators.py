"""Builds and saves scikit-learn estimators."""

import pickle
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

FILE = "estimator.pickle"


def build(entry: str, params: dict[str, Any], seed: int) -> Any:
    estimator = resolve_name(entry)(**params)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    return estimator


def save(estimator: Any, folder: Path) -> None:
    with (folder / FILE).open("wb") as file:
        pickle.dump(estimator, file, protocol=5)
