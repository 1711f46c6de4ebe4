"""What MLflow should show, read from the results."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from netrep.evaluation.metrics import evaluate
from netrep.files import read_json
from netrep.fingerprint import code_of
from netrep.layout import FOLDERS, STUDIES, WORK
from netrep.records import RECORD, UNCLAIMED, read_record
from netrep.report.model import plots
from netrep.syntax import digest

OF_MODEL = "validation_score fit_seconds n_train represent_seconds alarm_threshold".split()
Studies = dict[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class Details:
    metrics: dict[str, float]
    figures: dict[str, Callable[[], bytes]] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    folder: str
    fit: str  # tells a refit that came out differently from the fit before it
    name: str
    started: float
    finished: float
    tags: dict[str, str]  # when they change, the run is brought up to date
    params: dict[str, Any]
    details: Callable[[], Details]  # made only for a run that needs them
    history: list[dict[str, float]] = field(default_factory=list)
    parent: str | None = None
    status: str = "FINISHED"


def studies_by_folder() -> Studies:
    """The studies that use each fit and search, the most recently changed last."""
    found = defaultdict(list)
    for path in sorted(STUDIES.glob("*/plan-*.json"), key=lambda path: path.stat().st_mtime):
        study = read_json(path)
        for folder in [*study["fitted"], *study["searches"]]:
            found[folder].append(study)
    return found


def models(studies: Studies) -> Iterator[Entry]:
    winners = defaultdict(list)
    for link in sorted(STUDIES.glob("*/best/*")):
        winners[f"{FOLDERS['classify']}/{link.resolve().name}"].append(link.parts[-3])
    for folder, record in _records("classify"):
        source = (studies[folder] or [UNCLAIMED])[-1]
        tags = _tags(studies[folder])
        if studies[folder]:
            tags |= {key: str(source[key]) for key in UNCLAIMED}
            tags["evaluation"] = digest(code_of("netrep.evaluation.metrics"))
        tags["winner"] = " ".join(winners.get(folder, []))
        if "selected" in record:
            tags["selected"] = ", ".join(record["selected"])
        if "members" in record:
            tags["members"] = ", ".join(record["members"])
        yield _fitted(folder, record, tags, partial(_of_model, folder, source))


def networks(studies: Studies) -> Iterator[Entry]:
    for folder, record in _records("represent"):
        if "history" in record:
            best = min(losses["validation_loss"] for losses in record["history"])
            metrics = {name: record[name] for name in ("fit_seconds", "parameters")}
            metrics["best_validation_loss"] = best
            yield _fitted(folder, record, _tags(studies[folder]), partial(Details, metrics))


def searches(studies: Studies) -> Iterator[Entry]:
    """From their work folders, so that trials show while the search goes on."""
    for path in sorted(WORK.glob("search/*/search.json")):
        folder, search = str(path.parent), read_json(path)
        trials = {str(file): read_json(file) for file in sorted(path.parent.glob("[0-9]*.json"))}
        if not trials:
            continue
        asked = max((study["searches"][folder] for study in studies[folder]), default=len(trials))
        current = list(trials)[: len(search["settings"]["given"]) + asked]
        complete = [trials[file] for file in current if trials[file]["state"] == "complete"]
        best: dict[str, Any] = min(complete, key=lambda trial: trial["score"], default={})
        metrics = {"trials": len(current)} | (
            {"best_validation_loss": best["score"]} if best else {}
        )
        yield Entry(
            folder,
            "",
            _name(search["about"]),
            min(trial["started"] for trial in trials.values()),
            max(trial["finished"] for trial in trials.values()),
            _tags(studies[folder]) | {"best": best.get("name", ""), "trials": str(len(current))},
            search["about"],
            partial(Details, metrics),
        )
        for file, trial in trials.items():
            score = {} if trial["score"] is None else {"best_validation_loss": trial["score"]}
            yield Entry(
                file,
                repr(trial["finished"]),
                trial["name"],
                trial["started"],
                trial["finished"],
                _tags(studies[folder] if file in current else []) | {"state": trial["state"]},
                search["about"] | search["settings"]["method"]["params"] | trial["params"],
                partial(Details, score),
                trial["history"],
                folder,
                {"pruned": "KILLED", "failed": "FAILED"}.get(trial["state"], "FINISHED"),
            )


def _records(stage: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in sorted(Path(FOLDERS[stage]).glob(f"[!.]*/{RECORD}")):
        yield str(path.parent), read_record(path.parent)


def _fitted(
    folder: str, record: dict[str, Any], tags: dict[str, str], details: Callable[[], Details]
) -> Entry:
    params = {f"{k}_" if k in record["about"] else k: v for k, v in record["params"].items()}
    return Entry(
        folder,
        record["fit"],
        _name(record["about"]),
        record["started"],
        record["finished"],
        tags,
        params | record["about"],
        details,
        record.get("history", []),
    )


def _name(about: dict[str, Any]) -> str:
    return " / ".join(filter(None, map(about.get, ("dataset", "representation", "classifier"))))


def _tags(studies: list[dict[str, Any]]) -> dict[str, str]:
    return {
        "studies": " ".join(sorted(study["name"] for study in studies)),
        "superseded": str(not studies).lower(),
    }


def _of_model(folder: str, study: dict[str, Any]) -> Details:
    """test+ becomes test_plus_accuracy and so on, which MLflow's filters take unquoted."""
    metrics: dict[str, Any] = {}
    figures: dict[str, Callable[[], bytes]] = {}
    with suppress(FileNotFoundError):  # the user has deleted its split
        for result in evaluate(folder, study, intervals=False):
            test = re.sub(r"\W", "_", result.row["test_set"].replace("+", "_plus"))
            figures[f"{test}.svg"] = partial(plots, result)
            for name, value in result.row.items():
                if name in OF_MODEL:
                    metrics[name] = value
                elif isinstance(value, float):
                    metrics[f"{test}_{name}"] = value
    return Details({name: value for name, value in metrics.items() if value is not None}, figures)
