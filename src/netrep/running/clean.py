"""`netrep clean`: removes the jobs' folders that no study uses any more.

It keeps what each study's last run used, what the config's studies would use now, what any run or
job is using at this moment, and every folder that holds a source file.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import JsonValue

from netrep.errors import NetrepError
from netrep.io.sources import locate
from netrep.planning.plan import Plan
from netrep.running import locks
from netrep.running.status import in_words, size_of
from netrep.store.files import read_json, remove
from netrep.store.layout import FOLDERS, RESULTS, RUNS, STUDIES, WORK, log_of
from netrep.store.records import RECORD, is_finished

# The name of a job's folder, or of its draft. The first group leaves out a draft's marks.
JOB_FOLDER = r"\.?(.+-[0-9a-f]{12})(\.[0-9a-f]{8}\.part)?"


def clean(plan: Plan, dry_run: bool) -> Iterator[str]:
    """Yield a line for each folder as it goes, and then the total."""
    if not RESULTS.is_dir():
        raise NetrepError(f"There is no {RESULTS}/ here: change to the folder that you ran in.")
    locks.RUN_LOCK.parent.mkdir(exist_ok=True)
    with locks.RUN_LOCK.open("a") as lock:
        # A run that starts now waits for this lock. One that has started lists its folders.
        notices = [path for path in RUNS.glob("*.txt") if locks.is_held(path)]
        if not locks.try_alone(lock) and not notices:
            raise NetrepError("A run is just starting: try again when its jobs have begun.")
        candidates = list(_job_folders())  # first, so that none is newer than what is in use
        active = {line for path in notices for line in path.read_text("utf-8").splitlines()}
        active |= set(_of_running_jobs())
        kept = _with_all_they_name({*active, *_of_studies(plan)})
        total = count = 0
        for path, owner in candidates:
            is_draft = path != owner
            if str(owner) in active if is_draft else path.resolve() in kept:
                continue
            size = size_of(path)
            total, count = total + size, count + 1
            yield f"  {path} ({in_words(size)})"
            if not dry_run:
                _remove_job(path, is_draft)
    yield f"{'Would remove' if dry_run else 'Removed'} {count:,} folders, with {in_words(total)}."
    if others := sorted({path.name for path in STUDIES.glob("*/")} - set(plan.config.studies)):
        yield (
            f"Kept the models of {', '.join(others)}, which this config lacks. To give them up, "
            f"delete their folders in {STUDIES}/ and clean again."
        )


def _job_folders() -> Iterator[tuple[Path, Path]]:
    """Yield each folder that a job has made, with the job's own. The two differ for a draft."""
    waiting = [*map(Path, FOLDERS.values()), *(WORK / stage for stage in FOLDERS)]
    while waiting:
        parent = waiting.pop()
        for path in sorted(parent.glob("*/")):
            if path.is_symlink():  # the user has put it there
                continue
            found = re.fullmatch(JOB_FOLDER, path.name)
            if found and (found[2] or is_finished(path) or parent.parent == WORK):
                yield path, parent / found[1]
            else:
                waiting.append(path)


def _of_running_jobs() -> Iterator[str]:
    """A job can outlive its run, so each leaves a notice of its own beside its lock."""
    for notice in WORK.glob("*/*.job"):
        if locks.is_held(notice.with_suffix(".lock")):
            with suppress(OSError, ValueError):  # it has just ended, or just begun
                yield from _texts(read_json(notice))


def _of_studies(plan: Plan) -> Iterator[str]:
    """Yield the paths that the studies' last runs and the config name, source files included."""
    for path in STUDIES.glob("*/plan-*.json"):
        yield from _texts(read_json(path))
    yield from map(str, STUDIES.glob("*/best/*"))
    config = plan.config
    for name in {*config.run, *(path.name for path in STUDIES.glob("*/"))} & set(config.studies):
        with suppress(NetrepError):  # its files are gone, so only its last run counts
            yield from _texts(plan.study(name).model_dump())
    for dataset in config.datasets.values():
        tests = (pattern for test in dataset.test.values() for pattern in test)
        for pattern in *dataset.files, *tests, *(dataset.labels.files if dataset.labels else []):
            yield from locate(pattern, config.data_dir)


def _with_all_they_name(paths: set[str]) -> set[Path]:
    """Return these paths, all that their records name in turn, and the folders above each."""
    seen, waiting, kept = set(paths), list(paths), set[Path]()
    while waiting:
        if "/" not in (text := waiting.pop()):
            continue
        with suppress(OSError, ValueError):  # the text is no path
            path = Path(text).resolve()
            kept |= {path, *path.parents}
            if is_finished(path):
                named = set(_texts(read_json(path / RECORD))) - seen
                seen |= named
                waiting += named
    return kept


def _texts(value: JsonValue) -> Iterator[str]:
    """Yield every string of a record or a plan, so that its format does not matter."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(item)


def _remove_job(folder: Path, is_draft: bool) -> None:
    if is_draft:
        remove(folder)
        return
    # It becomes a draft first, so that an interrupted removal leaves nothing that seems whole.
    remove(folder.rename(folder.with_name(f".{folder.name}.{'0' * 8}.part")))
    remove(log_of(str(folder)))
