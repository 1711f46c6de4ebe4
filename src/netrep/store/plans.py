"""A study's plan: the folders that it consists of, and how it judges them."""

from pathlib import Path

from typing_extensions import TypedDict  # pydantic cannot check Python 3.11's own

from netrep.store.files import read_json, remove, write_json
from netrep.store.layout import OF_STUDY, STUDIES
from netrep.store.settings import Judging, Params


class PublishedFigures(TypedDict):
    source: str
    figures: list[Params]


class StudyPlan(Judging):
    """Holds all that the study's metrics depend on, so its hash tells when they are stale."""

    format: int
    name: str
    is_pooled: bool  # each fold has its own test rows, which are also scored together
    audits: list[str]
    models: list[str]
    final: dict[str, int] = {}  # the final models, each with the number that it has as a fold
    needed: list[str] = []  # the other folders that scoring and the report read
    fitted: list[str]  # every representation and model, members included
    searches: dict[str, int]  # the folders of their trials, and how many of those count
    jobs: dict[str, str] = {}  # every folder from the sources on, each with its work folder
    published: PublishedFigures | None
    code: str  # of the evaluation and the report
    versions: dict[str, str]
    template: str


def stored_plans(folders: list[Path]) -> list[StudyPlan]:
    """Return the plans in these studies' folders, the most recently changed last."""
    paths = [path for folder in folders for path in folder.glob("plan-*.json")]
    paths.sort(key=lambda path: path.stat().st_mtime)
    return [StudyPlan.model_validate(read_json(path)) for path in paths]


def clear_results(study: str) -> None:
    for name in (*OF_STUDY, "ranks.csv", "published.csv", "unfinished.txt"):
        remove(STUDIES / study / name)


def replace_plan(study: StudyPlan, path: str) -> None:
    """Store the plan. The earlier plan's results go with it, so a stopped run leaves none stale."""
    clear_results(study.name)
    for old in Path(path).parent.glob("plan-*.json"):
        remove(old)
    write_json(Path(path), study.model_dump())
