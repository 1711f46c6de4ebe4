"""A model in MLflow's form, for `mlflow.pyfunc.load_model`."""

import os
import tempfile
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
import polars as pl
from mlflow import MlflowClient

from netrep.scoring.model import Model


def log_model(client: MlflowClient, run: str, folder: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Model(folder).export(export := Path(scratch, "model.netrep"))
        # No requirement names netrep, since that name on a package index is not ours.
        options = {"loader_module": __name__, "data_path": str(export), "pip_requirements": []}
        mlflow.pyfunc.save_model(f"{scratch}/model", **options)
        client.log_artifacts(run, f"{scratch}/model", "model")


class _Pyfunc:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, given: Any, params: Any = None) -> pd.DataFrame:
        """Score a flow table, or the captures or tables whose names are given."""
        if isinstance(given, pd.DataFrame):
            given = pl.from_pandas(given)
        is_table = isinstance(given, pl.DataFrame)
        return (self.model.predict(given) if is_table else self.model.score(given)).to_pandas()


def _load_pyfunc(path: str) -> _Pyfunc:
    return _Pyfunc(Model(path, os.environ.get("NETREP_TRUST", "").split()))
