"""Says why a job must run: it compares what goes into the job with what went into earlier ones."""

from collections.abc import Iterator
from pathlib import Path

from netrep.errors import some
from netrep.methods.syntax import digest
from netrep.planning.fingerprint import Code
from netrep.planning.job import FITS, Job
from netrep.store.facts import Lineage
from netrep.store.records import Record, is_finished, read_record
from netrep.store.settings import Params

FILE_FIELDS = {"file", "files", "captures"}  # the settings that hold the paths of source files
DATA_FIELDS = {*FILE_FIELDS, "classes"}
# These hold other jobs' folders, for which the parents' own lineage stands.
FOLDER_FIELDS = {"representation", "search", "rounds", "members", "candidates", "stand_ins"}
FOLDER_FIELDS |= {"sources", "tests", "xml"}
ROUND_FIELDS = {"places", "until"}  # which follow from a search's other settings
WRAPPERS = {"method", "params", "dataset", "judging"}  # which a user's config does not have


def lineage_of(stage: str, name: str, fields: Params, code: Code, above: list[Lineage]) -> Lineage:
    """Add a job's own settings, code and data to those of its parents."""
    found = Lineage(settings={}, code={}, data="")
    for parent in above if stage != "read" else []:  # a download changes nothing of its file
        found["settings"] |= parent["settings"]
        found["code"] |= parent["code"]
    owner = name if stage in FITS else stage
    found["code"] |= {f"{owner}'s {stage}" if stage.startswith("search") else owner: code.digest}
    found["code"] |= code.versions
    own = {
        key: value
        for key, value in fields.items()
        if key not in {*DATA_FIELDS, *FOLDER_FIELDS, *ROUND_FIELDS, "kind"}
        and (isinstance(value, dict) or key not in ("split", "flows"))
    }
    found["settings"] |= _flat(own, f"{name}." if stage in FITS else "")
    data = {parent["data"] for parent in above if stage != "read"}
    if any(own_data := [fields.get(key) for key in sorted(DATA_FIELDS)]):
        data.add(digest(own_data))
    data.discard("")
    found["data"] = digest(sorted(data)) if len(data) > 1 else next(iter(data), "")
    return found


def _flat(fields: Params, prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, dict) and key not in ("space", "given", "sample", "others"):
            yield from _flat(value, prefix if key in WRAPPERS else f"{prefix}{key}.")
        else:
            yield prefix + key, digest(value)


def why(job: Job) -> str:
    """Return the reason for running a job, from the most similar one that has finished."""
    folder = Path(job.folder)
    if folder.exists():
        return "its files are incomplete, or something that it reads is made again"
    namesakes = folder.parent.glob(f"{folder.name.rpartition('-')[0]}-{'?' * 12}")
    earlier = [read_record(path) for path in namesakes if is_finished(path)]
    changes = [
        (_changes(record.lineage, job.lineage), -record.finished)
        for record in earlier
        if record.lineage and _cell(record) == _cell(job)
    ]
    if not changes:
        return "new"
    nearest = min(changes, key=lambda found: (sum(map(len, found[0].values())), found[1]))[0]
    reasons = [
        f"changed {kind}" + (f" ({some(names, 3)})" if kind != "data" else "")
        for kind, names in nearest.items()
        if names
    ]
    return ", ".join(reasons) or "changed setting"


def _cell(job: Job | Record) -> tuple[object, ...]:
    return job.about.seed, job.about.fold, job.about.protocol, job.about.held_out


def _changes(old: Lineage, new: Lineage) -> dict[str, list[str]]:
    def differing(before: dict[str, str], now: dict[str, str]) -> list[str]:
        return [name for name, value in now.items() if before.get(name, value) != value]

    return {
        "setting": differing(old["settings"], new["settings"]),
        "code": differing(old["code"], new["code"]),
        "data": ["data"] if old["data"] != new["data"] else [],
    }
