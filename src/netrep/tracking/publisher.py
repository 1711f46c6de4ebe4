"""Brings an MLflow store into line with the entries."""

import json
import logging
import os
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from netrep.errors import NetrepError
from netrep.progress import Progress, log
from netrep.store.files import atomic, read_json, remove_drafts, write_json
from netrep.store.layout import ARTIFACTS, MLFLOW, RESULTS
from netrep.store.records import FORMAT
from netrep.tracking import entries
from netrep.tracking.entries import Entry

EXPERIMENTS = {"models": entries.models, "networks": entries.networks, "searches": entries.searches}
LONGEST = 5000  # characters of a parameter or tag


def publish() -> Counter[str]:
    """Brings MLflow up to date, and counts the current runs. A second call changes nothing."""
    if not RESULTS.is_dir():
        raise NetrepError(f"There is no {RESULTS}/ here: run a study first, or change folder.")
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    current: Counter[str] = Counter()
    with FileLock(RESULTS / ".publish.lock"):
        try:
            client = MlflowClient(os.environ.get("MLFLOW_TRACKING_URI") or _embedded())
            studies = entries.studies_by_folder()
            for kind, find in EXPERIMENTS.items():
                found = list(find(studies))
                _publish_kind(client, kind, found)
                current[kind] = sum(e.tags["superseded"] == "false" and not e.parent for e in found)
        except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
            cause = getattr(error, "error_code", None) or getattr(error, "orig", error)
            raise NetrepError(
                f"MLflow did not take the runs ({cause}): the results are safe, so check the "
                "disk, or MLFLOW_TRACKING_URI and the server, then run `netrep publish`."
            ) from None
    return current


def ranking_page() -> str:
    """Saves a view of the embedded store's models, best first. Returns its place in the UI.

    MLflow's own first view of an experiment shows no metric at all.
    """
    client = MlflowClient(f"sqlite:///{MLFLOW}")
    experiment = _experiment(client, "netrep-models")
    names = {name for run in _runs(client, experiment) for name in run.data.metrics}
    shown = sorted(n for n in names if n.endswith(("macro_f1", "roc_auc")) and "_unseen_" not in n)
    view = {
        "searchFilter": "tags.superseded = 'false'",
        "orderByKey": "metrics.`validation_score`",
        "orderByAsc": False,
        "selectedColumns": [
            *(f"metrics.`{name}`" for name in ["validation_score", *shown]),
            *(f"params.`{name}`" for name in ("dataset", "representation", "classifier")),
            *(f"params.`{name}`" for name in ("task", "protocol", "synthetic")),
        ],
    }
    client.set_experiment_tag(experiment, "mlflow.sharedViewState.ranking", json.dumps(view))
    return (
        f"/#/experiments/{experiment}/runs?viewStateShareKey=ranking&workflowType=machine_learning"
    )


def _embedded() -> str:
    """Return the embedded store's address.

    A new store gets its name only when it is whole, since MLflow cannot finish one that was half
    made.
    """
    if not MLFLOW.is_file():
        remove_drafts(RESULTS, MLFLOW.name)
        with atomic(MLFLOW) as draft:
            MlflowClient(f"sqlite:///{draft}")
    # MLflow stores where the artifacts are as absolute paths, and the folder may have moved.
    with closing(sqlite3.connect(MLFLOW)) as store, store:
        for table, column in ("experiments", "artifact_location"), ("runs", "artifact_uri"):
            tail = f"substr({column}, instr({column}, :mark))"
            store.execute(
                f"UPDATE {table} SET {column} = :here || {tail} "
                f"WHERE instr({column}, :mark) AND {column} != :here || {tail}",
                {"here": Path.cwd().as_uri(), "mark": f"/{ARTIFACTS}/netrep-"},
            )
    return f"sqlite:///{MLFLOW}"


def _project() -> str:
    """Return an id that tells this folder's runs from those of others that share a server."""
    if not (path := RESULTS / ".project.json").is_file():
        write_json(path, uuid4().hex)
    return read_json(path)


def _publish_kind(client: MlflowClient, kind: str, found: list[Entry]) -> None:
    experiment, project = _experiment(client, f"netrep-{kind}"), _project()
    runs = defaultdict(list)
    for run in _runs(client, experiment):
        if run.data.tags.get("project", project) == project and "fit" in run.data.tags:
            runs[run.data.tags["folder"], run.data.tags["fit"]].append(run)

    ids, progress = dict[str, str](), Progress()
    for done, entry in enumerate(found):
        progress(f"MLflow: {done:,} of {len(found):,} {kind} published")
        if mine := runs.pop((entry.folder, entry.fit), None):
            run = mine[0]
        else:
            tags = {"folder": entry.folder, "fit": entry.fit, "project": project}
            tags |= {"mlflow.parentRunId": ids[entry.parent]} if entry.parent else {}
            tags["format"] = str(FORMAT)
            run = client.create_run(experiment, int(entry.started * 1000), tags, entry.name)
        ids[entry.folder] = run.info.run_id
        if run.info.lifecycle_stage == "active":  # one that the user deleted stays deleted
            _update(client, run, entry)
    for run in (run for left in runs.values() for run in left):  # refitted, or removed
        if run.info.lifecycle_stage == "active" and run.data.tags.get("superseded") != "true":
            client.set_tag(run.info.run_id, "superseded", "true")


def _update(client: MlflowClient, run: Run, entry: Entry) -> None:
    tags = {key: value[:LONGEST] for key, value in entry.tags.items()}
    is_new, finished = run.info.status == "RUNNING", int(entry.finished * 1000)
    if not is_new and tags.items() <= run.data.tags.items():
        return
    metrics, params = [], []
    if is_new:
        for epoch, losses in enumerate(entry.history, 1):
            metrics += [Metric(name, loss, finished, epoch) for name, loss in losses.items()]
        for key, value in entry.params.items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            params.append(Param(key, text[:LONGEST]))
    if is_new or tags["superseded"] == "false":
        details = entry.details()
        with _apart(entry, "plots"):
            for name, draw in details.figures.items() if is_new else []:
                client.log_text(run.info.run_id, draw().decode(), name)
        # MLflow shows the newest value, so a changed one is logged with the time of the change.
        values = details.metrics.items() - run.data.metrics.items()
        metrics += [Metric(key, value, int(time.time() * 1000), 0) for key, value in values]
    if tags.get("winner"):  # anew, since the threshold is part of it
        from netrep.tracking.pyfunc import log_model

        with _apart(entry, "model"):
            log_model(client, run.info.run_id, entry.folder)
    client.log_batch(run.info.run_id, metrics, params)
    # The tags last, since they say that the run is up to date.
    client.set_terminated(run.info.run_id, entry.status, finished)
    client.log_batch(run.info.run_id, tags=[RunTag(key, value) for key, value in tags.items()])


@contextmanager
def _apart(entry: Entry, what: str) -> Iterator[None]:
    """Turn a failure to store an artifact into a warning.

    A server may keep artifacts where this machine cannot write, and the metrics should still reach
    it.
    """
    try:
        yield
    except (PermissionError, ImportError, NetrepError) as error:
        log.warning(f"MLflow did not get the {what} of {entry.name}: {error}")


def _experiment(client: MlflowClient, name: str) -> str:
    found = client.get_experiment_by_name(name)
    if found is None:
        # Without this tag, the UI opens on its pages for language models.
        tags = {"mlflow.experimentKind": "custom_model_development"}
        is_embedded = not os.environ.get("MLFLOW_TRACKING_URI", "").startswith("http")
        place = (ARTIFACTS / name).absolute().as_uri() if is_embedded else None
        return client.create_experiment(name, place, tags)
    if found.lifecycle_stage != "active":
        raise NetrepError(
            f"The MLflow experiment {name} was deleted: run `mlflow experiments restore "
            f"--experiment-id {found.experiment_id}`, or remove {MLFLOW}; then `netrep publish`."
        )
    return str(found.experiment_id)


def _runs(client: MlflowClient, experiment: str) -> Iterator[Run]:
    token = None
    while True:
        page = client.search_runs([experiment], run_view_type=ViewType.ALL, page_token=token)
        yield from page
        if not (token := page.token):
            return
