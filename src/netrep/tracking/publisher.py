"""Brings an MLflow store into line with the entries."""

import json
import logging
import os
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from uuid import uuid4

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from netrep.errors import NetrepError
from netrep.progress import Progress, log
from netrep.store.files import read_json, write_json
from netrep.store.layout import MLFLOW, RESULTS
from netrep.store.records import FORMAT
from netrep.tracking import embedded, entries
from netrep.tracking.entries import Entry
from netrep.tracking.experiments import experiment_id, own_name, shared_name

EXPERIMENTS = {"models": entries.models, "networks": entries.networks, "searches": entries.searches}
LONGEST = 5000  # characters of a parameter or tag


class Artifacts:
    """Stores plots and models. A failure costs no metrics, and the next publishing tries again."""

    def __init__(self) -> None:
        self.is_working = True

    def store(self, name: str, uploads: list[Callable[[], None]]) -> bool:
        """Tell whether all uploads succeeded. Once the store has failed, none is tried."""
        if not self.is_working:
            return not uploads
        try:
            for upload in uploads:
                upload()
        except Exception as error:  # each kind of artifact store has errors of its own
            self.is_working = isinstance(error, NetrepError)  # which is this one model's fault
            cause = error if self.is_working else type(error).__name__  # its text may hold a URL
            log.warning(
                f"MLflow did not get the plots or the model of {name} ({cause}). It gets all "
                "metrics, and `netrep publish` adds what is missing later."
            )
            return False
        return True


def publish() -> Counter[str]:
    """Brings MLflow up to date, and counts the current runs. A second call changes nothing."""
    if not RESULTS.is_dir():
        raise NetrepError(f"There is no {RESULTS}/ here: run a study first, or change folder.")
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    current: Counter[str] = Counter()
    with FileLock(RESULTS / ".publish.lock"):
        try:
            client = MlflowClient(os.environ.get("MLFLOW_TRACKING_URI") or embedded.address())
            studies, artifacts = entries.studies_by_folder(), Artifacts()
            for kind, find in EXPERIMENTS.items():
                found = list(find(studies))
                _publish_kind(client, kind, found, artifacts)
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
    experiment = experiment_id(client, shared_name("models"), "models")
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


def _project() -> str:
    """Return an id that tells this folder's runs from those of others that share a server."""
    if not (path := RESULTS / ".project.json").is_file():
        write_json(path, uuid4().hex)
    return read_json(path)


def _publish_kind(
    client: MlflowClient, kind: str, found: list[Entry], artifacts: Artifacts
) -> None:
    """Publish to the shared experiment; or to the user's own, where another user owns that one."""
    if not client.get_experiment_by_name(own_name(kind)):
        try:
            shared = experiment_id(client, shared_name(kind), kind)
            return _publish_to(client, shared, kind, found, artifacts)
        except MlflowException as error:
            if error.get_http_status_code() != 403:
                raise
        log.warning(f"You may not write to {shared_name(kind)}, so yours is {own_name(kind)}.")
    _publish_to(client, experiment_id(client, own_name(kind), kind), kind, found, artifacts)


def _publish_to(
    client: MlflowClient, experiment: str, kind: str, found: list[Entry], artifacts: Artifacts
) -> None:
    project, runs = _project(), defaultdict(list)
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
            _update(client, run, entry, artifacts)
    for run in (run for left in runs.values() for run in left):  # refitted, or removed
        if run.info.lifecycle_stage == "active" and run.data.tags.get("superseded") != "true":
            client.set_tag(run.info.run_id, "superseded", "true")


def _update(client: MlflowClient, run: Run, entry: Entry, artifacts: Artifacts) -> None:
    tags = {key: value[:LONGEST] for key, value in entry.tags.items()}
    is_new, finished = run.info.status == "RUNNING", int(entry.finished * 1000)
    lacks_artifacts = run.data.tags.get("artifacts") == "missing"
    is_current = not is_new and tags.items() <= run.data.tags.items()
    if is_current and not (lacks_artifacts and artifacts.is_working):
        return
    metrics, params = [], []
    # A trial gets more epochs in each round of its search.
    logged = 0 if is_new else int(run.data.tags.get("epochs", len(entry.history)))
    for epoch, losses in enumerate(entry.history[logged:], logged + 1):
        metrics += [Metric(name, loss, finished, epoch) for name, loss in losses.items()]
    if is_new:
        for key, value in entry.params.items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            params.append(Param(key, text[:LONGEST]))
    uploads: list[Callable[[], None]] = []
    if is_new or lacks_artifacts or tags["superseded"] == "false":
        details = entry.details()
        if is_new or lacks_artifacts:
            uploads += [partial(_log_plot, client, run, *plot) for plot in details.figures.items()]
        # MLflow shows the newest value, so a changed one is logged with the time of the change.
        values = details.metrics.items() - run.data.metrics.items()
        metrics += [Metric(key, value, int(time.time() * 1000), 0) for key, value in values]
    client.log_batch(run.info.run_id, metrics, params)
    if tags.get("winner"):  # anew, since the threshold is part of it
        uploads.append(partial(_log_model, client, run, entry.folder))
    if uploads or lacks_artifacts:
        tags["artifacts"] = "stored" if artifacts.store(entry.name, uploads) else "missing"
    # The tags last, since they say that the run is up to date.
    client.set_terminated(run.info.run_id, entry.status, finished)
    client.log_batch(run.info.run_id, tags=[RunTag(key, value) for key, value in tags.items()])


def _log_plot(client: MlflowClient, run: Run, name: str, draw: Callable[[], bytes]) -> None:
    client.log_text(run.info.run_id, draw().decode(), name)


def _log_model(client: MlflowClient, run: Run, folder: str) -> None:
    from netrep.tracking.pyfunc import log_model  # slow to load

    log_model(client, run.info.run_id, folder)


def _runs(client: MlflowClient, experiment: str) -> Iterator[Run]:
    token = None
    while True:
        page = client.search_runs([experiment], run_view_type=ViewType.ALL, page_token=token)
        yield from page
        if not (token := page.token):
            return
