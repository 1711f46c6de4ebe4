"""Publishes finished networks and models to MLflow.

Jobs only write files. This one writer follows them, because SQLite is not safe for many writers on
a cluster's file system, and a server that is down must not cost a training run.
"""

import json
import logging
import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

from netrep.errors import NetrepError
from netrep.evaluation.metrics import evaluate
from netrep.files import read_json
from netrep.fingerprint import code_of, digest
from netrep.layout import FOLDERS, MLFLOW, RESULTS, STUDIES
from netrep.progress import Progress
from netrep.records import FORMAT, RECORD, read_record

EXPERIMENTS = {"models": "classify", "networks": "represent"}
OF_MODEL = ("validation_score", "fit_seconds", "n_train")
# For a model that no study has any more.
UNCLAIMED = {"select_by": "macro_f1", "alarm_budget": 0.01}


def publish() -> Counter[str]:
    """Brings MLflow up to date, and counts the current runs. A second call changes nothing."""
    if not RESULTS.is_dir():
        raise NetrepError(f"There is no {RESULTS}/ here: run a study first, or change folder.")
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    current: Counter[str] = Counter()
    with FileLock(RESULTS / ".publish.lock"):
        try:
            client = MlflowClient(os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{MLFLOW}")
            studies = _studies_by_folder()
            for kind in EXPERIMENTS:
                current[kind] = _publish_kind(client, kind, studies)
        except MlflowException as error:
            raise NetrepError(
                f"MLflow did not take the runs ({error.error_code}): the results are safe, so "
                "check MLFLOW_TRACKING_URI and the server, then run `netrep publish`."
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


def _studies_by_folder() -> dict[str, list[dict[str, Any]]]:
    """The studies that use each model and network, the most recently changed last."""
    found = defaultdict(list)
    for path in sorted(STUDIES.glob("*/plan-*.json"), key=lambda path: path.stat().st_mtime):
        study = read_json(path)
        for folder in study["models"] + study["representations"]:
            found[folder].append(study)
    return found


def _publish_kind(client: MlflowClient, kind: str, studies: dict[str, list[dict[str, Any]]]) -> int:
    experiment = _experiment(client, f"netrep-{kind}")
    runs = defaultdict(list)
    for run in _runs(client, experiment):
        runs[run.data.tags.get("folder")].append(run)

    current, progress = 0, Progress()
    paths = sorted(Path(FOLDERS[EXPERIMENTS[kind]]).glob(f"[!.]*/{RECORD}"))
    for done, folder in enumerate(str(path.parent) for path in paths):
        record = read_record(folder)
        if kind == "networks" and "history" not in record:
            continue
        progress(f"MLflow: {done:,} of {len(paths):,} {kind} published")
        fit = repr(record["finished"])  # tells a forced refit from the fit before it
        mine = None
        for run in runs[folder]:
            if run.data.tags["fit"] == fit:
                mine = run
            elif run.info.lifecycle_stage == "active" and run.data.tags.get("superseded") != "true":
                client.set_tag(run.info.run_id, "superseded", "true")
        if mine is None:
            names = [
                record["about"].get(key) for key in ("dataset", "representation", "classifier")
            ]
            tags = {"folder": folder, "fit": fit, "format": str(FORMAT)}
            name = " / ".join(filter(None, names))
            mine = client.create_run(experiment, int(record["started"] * 1000), tags, name)
        if mine.info.lifecycle_stage == "active":  # one that the user deleted stays deleted
            _update(client, mine, folder, record, studies[folder])
            current += bool(studies[folder])
    return current


def _update(
    client: MlflowClient,
    run: Run,
    folder: str,
    record: dict[str, Any],
    studies: list[dict[str, Any]],
) -> None:
    tags = {
        "studies": " ".join(sorted(study["name"] for study in studies)),
        "superseded": str(not studies).lower(),
    }
    is_network = "history" in record
    if not is_network:
        source = studies[-1] if studies else UNCLAIMED | run.data.tags
        tags |= {key: str(source[key]) for key in UNCLAIMED}
        tags["evaluation"] = digest(code_of("netrep.evaluation.metrics"))
    if run.info.status == "FINISHED" and tags.items() <= run.data.tags.items():
        return

    finished = int(record["finished"] * 1000)
    if is_network:
        metrics = list(_network_metrics(record, finished))
    else:
        rows = evaluate(folder, tags["select_by"], float(tags["alarm_budget"]))
        # MLflow shows the newest value, so a changed one is logged with the time of the change.
        values = _model_metrics(rows).items() - run.data.metrics.items()
        metrics = [Metric(key, value, int(time.time() * 1000), 0) for key, value in values]
    params = record["about"] | record["settings"]["params"]
    params["synthetic"] = str(params["synthetic"]).lower()
    client.log_batch(
        run.info.run_id,
        metrics,
        [Param(key, str(value)) for key, value in params.items()],
        [RunTag(key, value) for key, value in tags.items()],
    )
    client.set_terminated(run.info.run_id, end_time=finished)


def _network_metrics(record: dict[str, Any], when: int) -> Iterator[Metric]:
    for epoch, losses in enumerate(record["history"], 1):
        yield from (Metric(name, loss, when, epoch) for name, loss in losses.items())
    best = min(losses["validation_loss"] for losses in record["history"])
    yield Metric("best_validation_loss", best, when, 0)
    yield from (Metric(name, record[name], when, 0) for name in ("fit_seconds", "parameters"))


def _model_metrics(rows: list[dict[str, Any]]) -> dict[str, float]:
    """test+ becomes test_plus_accuracy and so on, which MLflow's filters take unquoted."""
    metrics = {name: rows[0][name] for name in OF_MODEL}
    for row in rows:
        test = re.sub(r"\W", "_", row["test_set"].replace("+", "_plus"))
        for name, value in row.items():
            if isinstance(value, float) and name not in OF_MODEL:
                metrics[f"{test}_{name}"] = value
    return {name: value for name, value in metrics.items() if value is not None}


def _experiment(client: MlflowClient, name: str) -> str:
    found = client.get_experiment_by_name(name)
    if found is None:
        # Without this tag, the UI opens on its pages for language models.
        return client.create_experiment(
            name, tags={"mlflow.experimentKind": "custom_model_development"}
        )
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
