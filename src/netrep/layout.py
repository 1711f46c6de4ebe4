"""Where results lie, below the folder that the workflow runs in."""

from pathlib import Path
from typing import Any

from netrep.files import remove, write_json

CONFIG = Path("netrep.yaml")  # what the commands take, unless they are given another
RESULTS = Path("results")
STUDIES = RESULTS / "studies"
LOGS = RESULTS / "logs"
WORK = RESULTS / "work"  # what outlives a stopped job: checkpoints and trials
CHECKSUMS = RESULTS / "checksums.json"
ARTIFACTS = RESULTS / "artifacts"
MLFLOW = RESULTS / "mlflow.db"
FOLDERS = {
    "download": f"{RESULTS}/downloads",
    "generate": f"{RESULTS}/synthetic",
    "meter": f"{RESULTS}/flows",
    "label": f"{RESULTS}/labels",
    "read": f"{RESULTS}/tables",
    "split": f"{RESULTS}/splits",
    "audit": f"{RESULTS}/audits",
    "search": f"{RESULTS}/searches",
    "represent": f"{RESULTS}/representations",
    "classify": f"{RESULTS}/models",
}
# What every finished study has in its folder.
TABLES = "summary.csv", "recalls.csv", "leads.csv", "datasets.json"
OF_STUDY = "metrics.csv", "report.html", "best", "report", *TABLES


def log_of(folder: str) -> Path:
    return LOGS / f"{Path(folder).relative_to(RESULTS)}.log"


def clear_results(study: str) -> None:
    for name in (*OF_STUDY, "ranks.csv", "published.csv", "unfinished.txt"):
        remove(STUDIES / study / name)


def replace_plan(study: dict[str, Any], path: str) -> None:
    """The results of the plan before go with it, so that a stopped run leaves none stale."""
    clear_results(study["name"])
    for old in Path(path).parent.glob("plan-*.json"):
        remove(old)
    write_json(Path(path), study)
