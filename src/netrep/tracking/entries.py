"""What MLflow should show, read from the results."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from netrep.evaluation.metrics import evaluate
from netrep.methods.syntax import digest
from netrep.planning.fingerprint import code_of
from netrep.report.model import plots
from netrep.store.facts import History, Trial
from netrep.store.files import read_json
from netrep.store.layout import FOLDERS, STUDIES, WORK
from netrep.store.plans import StudyPlan, stored_plans
from netrep.store.records import SEARCH, FitRecord, ModelRecord, StartedSearch, finished_below
from netrep.store.settings import Judging, Params

OF_MODEL = "validation_score fit_seconds n_train represent_seconds alarm_threshold".split()
Studies = dict[str, list[StudyPlan]]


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
    params: Params
    details: Callable[[], Details]  # made only for a run that needs them
    history: History = field(default_factory=list)
    parent: str | None = None
    status: str = "FINISHED"


def studies_by_folder() -> Studies:
    """Return the studies that use each fit and search, the most recently changed last."""
    found = defaultdict(list)
    for study in stored_plans(list(STUDIES.glob("*/"))):
        for folder in [*study.fitted, *study.searches]:
            found[folder].append(study)
    return found


def models(studies: Studies) -> Iterator[Entry]:
    winners = defaultdict(list)
    for link in sorted(STUDIES.glob("*/best/*")):
        winners[link.resolve()].append(link.parts[-3])
    for path in finished_below(Path(FOLDERS["classify"])):
        folder, record = str(path), ModelRecord.read(path)
        judging: Judging = studies[folder][-1] if studies[folder] else Judging()
        tags = _tags(studies[folder])
        if studies[folder]:
            tags |= {key: str(getattr(judging, key)) for key in Judging.model_fields}
            tags["evaluation"] = digest(code_of("netrep.evaluation.metrics"))
        tags["winner"] = " ".join(winners.get(path.resolve(), []))
        if record.selected:
            tags["selected"] = ", ".join(record.selected)
        if record.members:
            tags["members"] = ", ".join(record.members)
        yield _fitted(folder, record, tags, partial(_of_model, folder, judging))


def networks(studies: Studies) -> Iterator[Entry]:
    for path in finished_below(Path(FOLDERS["represent"])):
        if (record := FitRecord.read(path)).history:
            metrics = {
                "fit_seconds": record.fit_seconds,
                "parameters": record.parameters or 0,
                "best_validation_loss": min(epoch["validation_loss"] for epoch in record.history),
            }
            yield _fitted(str(path), record, _tags(studies[str(path)]), partial(Details, metrics))


def searches(studies: Studies) -> Iterator[Entry]:
    """Read the searches from their work folders, so that trials show while a search goes on."""
    for path in sorted(WORK.glob(f"search/*/{SEARCH}")):
        folder, search = str(path.parent), StartedSearch.model_validate(read_json(path))
        files = sorted(path.parent.glob("[0-9]*.json"))
        trials: dict[str, Trial] = {str(file): read_json(file) for file in files}
        if not trials:
            continue
        asked = max((study.searches[folder] for study in studies[folder]), default=len(trials))
        current = list(trials)[: len(search.settings.given) + asked]
        complete = [trials[file] for file in current if trials[file]["state"] == "complete"]
        best = min(complete, key=lambda trial: trial["score"] or 0, default=None)
        tags = {"best": best["name"] if best else "", "trials": str(len(current))}
        yield Entry(
            folder,
            "",
            search.about.title,
            min(trial["started"] for trial in trials.values()),
            max(trial["finished"] for trial in trials.values()),
            _tags(studies[folder]) | tags,
            search.about.model_dump() | {"search_sample": search.settings.sample},
            partial(Details, {"trials": len(current), **_loss(best)}),
        )
        for file, trial in trials.items():
            yield Entry(
                file,
                # A trial keeps its run through the rounds. Format 2 had none, and took the end.
                repr(trial["started"] if trial.get("format", 2) > 2 else trial["finished"]),
                trial["name"],
                trial["started"],
                trial["finished"],
                _tags(studies[folder] if file in current else []) | _progress(trial),
                search.about.model_dump() | search.settings.method["params"] | trial["params"],
                partial(Details, _loss(trial)),
                trial["history"],
                folder,
                {"pruned": "KILLED", "failed": "FAILED"}.get(trial["state"], "FINISHED"),
            )


def _progress(trial: Trial) -> dict[str, str]:
    return {"state": trial["state"], "epochs": str(len(trial["history"]))}


def _loss(trial: Trial | None) -> dict[str, float]:
    return {} if not trial or trial["score"] is None else {"best_validation_loss": trial["score"]}


def _fitted(
    folder: str, record: FitRecord, tags: dict[str, str], details: Callable[[], Details]
) -> Entry:
    about = record.about.model_dump()
    # A method's setting may have the name of one of the study's, such as `classifier`.
    params = {f"{key}_" if key in about else key: value for key, value in record.params.items()}
    return Entry(
        folder,
        record.fit,
        record.about.title,
        record.started,
        record.finished,
        tags,
        params | about,
        details,
        record.history,
    )


def _tags(studies: list[StudyPlan]) -> dict[str, str]:
    return {
        "studies": " ".join(sorted(study.name for study in studies)),
        "superseded": str(not studies).lower(),
    }


def _of_model(folder: str, study: Judging) -> Details:
    """Return a model's metrics and plots.

    The set test+ gives test_plus_accuracy and so on, which MLflow's filters take unquoted.
    """
    metrics: dict[str, float | None] = {}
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
