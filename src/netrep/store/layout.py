"""Where results lie, below the folder that the workflow runs in."""

from pathlib import Path

CONFIG = Path("netrep.yaml")  # what the commands take, unless they are given another
RESULTS = Path("results")
STUDIES = RESULTS / "studies"
LOGS = RESULTS / "logs"
WORK = RESULTS / "work"  # what outlives a stopped job: checkpoints and trials
CHECKSUMS = RESULTS / "checksums.json"
ARTIFACTS = RESULTS / "artifacts"
MLFLOW = RESULTS / "mlflow.db"
RUNS = WORK / "runs"  # a file for each run that is going on
GPU_LOCKS = "NETREP_GPU_LOCKS"  # names the folder in which a local run's jobs share out the GPUs
FOLDERS = {
    "download": f"{RESULTS}/downloads",
    "generate": f"{RESULTS}/synthetic",
    "meter": f"{RESULTS}/flows",
    "label": f"{RESULTS}/labels",
    "read": f"{RESULTS}/tables",
    "split": f"{RESULTS}/splits",
    "audit": f"{RESULTS}/audits",
    "search_round": f"{RESULTS}/search_rounds",
    "search": f"{RESULTS}/searches",
    "represent": f"{RESULTS}/representations",
    "classify": f"{RESULTS}/models",
}
# What every finished study has in its folder.
OF_STUDY = """
    metrics.csv summary.csv recalls.csv leads.csv datasets.json best report.html report
""".split()


# Below its stage's folder, a job lies under these names, and then a hyphen and its hash. The rules
# in workflow/rules spell out the same paths.
WILDCARDS = {
    **dict.fromkeys(["download", "generate", "meter", "label", "read"], ("source",)),
    **dict.fromkeys(["split", "audit"], ("dataset",)),
    **dict.fromkeys(["search_round", "search"], ("dataset", "method")),
    "represent": ("dataset", "representation"),
    "classify": ("dataset", "representation", "classifier"),
}


def log_of(folder: str) -> Path:
    return LOGS / f"{Path(folder).relative_to(RESULTS)}.log"
