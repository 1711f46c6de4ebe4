"""Finds or makes the MLflow experiment for each kind of run."""

import getpass
import os
import shlex
import sys

from mlflow import MlflowClient

from netrep.errors import NetrepError
from netrep.store.layout import ARTIFACTS, MLFLOW


def shared_name(kind: str) -> str:
    """Return the name for models, networks or searches, which MLFLOW_EXPERIMENT_NAME may choose."""
    if chosen := os.environ.get("MLFLOW_EXPERIMENT_NAME"):
        return chosen if kind == "models" else f"{chosen}-{kind}"
    return f"netrep-{kind}"


def own_name(kind: str) -> str:
    """Return the name for a user who may not write to the shared experiment."""
    return f"{shared_name(kind)}-{os.environ.get('MLFLOW_TRACKING_USERNAME') or getpass.getuser()}"


def experiment_id(client: MlflowClient, name: str, kind: str) -> str:
    found, server = client.get_experiment_by_name(name), os.environ.get("MLFLOW_TRACKING_URI", "")
    if found is None:
        # Without this tag, the UI opens on its pages for language models.
        tags = {"mlflow.experimentKind": "custom_model_development"}
        here = (ARTIFACTS / f"netrep-{kind}").absolute().as_uri()
        return client.create_experiment(name, None if server.startswith("http") else here, tags)
    if found.lifecycle_stage != "active":
        # A server's address is set already, and may hold a password.
        store = "" if server else f"MLFLOW_TRACKING_URI=sqlite:///{MLFLOW} "
        raise NetrepError(
            f"The MLflow experiment {name} was deleted. Run `{store}{shlex.quote(sys.executable)} "
            f"-m mlflow experiments restore --experiment-id {found.experiment_id}`, and then "
            "`netrep publish`."
        )
    return str(found.experiment_id)
