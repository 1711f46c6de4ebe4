"""`netrep status`: what is done, running, waiting and failed, and the disk in use."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from netrep.errors import NetrepError
from netrep.planning.job import Job
from netrep.planning.plan import Plan
from netrep.running import locks
from netrep.running.logs import failure
from netrep.running.outcome import first_unfinished
from netrep.running.runner import is_current
from netrep.store.layout import RESULTS, STUDIES
from netrep.store.records import can_be_evaluated

STATES = "done", "running", "waiting", "failed"


def status_lines(plan: Plan, names: list[str], has_own_config: bool) -> Iterator[str]:
    """Describe these studies as the config has them now; by default, all that have been run."""
    ran = sorted(folder.name for folder in STUDIES.glob("*/"))
    chosen = names or [name for name in ran if name in plan.config.studies]
    if not names and has_own_config:
        chosen = list(dict.fromkeys([*chosen, *plan.config.run]))
    for name in chosen:
        try:
            yield from _of_study(plan, name)
        except NetrepError as error:
            if names:
                raise
            yield f"{name}: {error}"
    for name in [] if names else sorted(set(ran) - set(chosen)):
        yield f"{name}: it is not in this config; name its own with --configfile."
    if not RESULTS.is_dir():
        yield f"There is no {RESULTS}/ here yet."
        return
    sizes = Counter({path.name: size_of(path) for path in RESULTS.iterdir()})
    largest = ", ".join(f"{name} {in_words(size)}" for name, size in sizes.most_common(5))
    yield f"Disk: {in_words(sizes.total())} in {RESULTS}/ ({largest})"


def size_of(path: Path) -> int:
    """Return the bytes of a file, or of all files below a folder. Links below it do not count."""
    files = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    total = 0
    for file in files if path.is_dir() else [path]:
        with suppress(FileNotFoundError):  # a job may be at work
            total += file.lstat().st_size
    return total


def in_words(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _of_study(plan: Plan, name: str) -> Iterator[str]:
    study = plan.study(name)
    running = {f for f in study.jobs if locks.is_held(locks.lock_of(plan.jobs[f]))}
    rows = [(plan.jobs[model].label, *_state(model, plan.jobs, running)) for model in study.models]
    counts = Counter(state for _, state, _ in rows)
    yield f"{name}: " + ", ".join(f"{counts[state]} {state}" for state in STATES)
    width = max(len(label) for label, _, _ in rows)
    for label, state, detail in sorted(rows, key=lambda row: STATES.index(row[1])):
        yield f"  {label:<{width}}  {state:<7}  {detail}".rstrip()


def _state(model: str, jobs: dict[str, Job], running: set[str]) -> tuple[str, str]:
    """Return a model's state, and what it waits for or why it failed."""
    if can_be_evaluated(model) and is_current(model):
        return "done", ""
    first = first_unfinished(model, jobs)
    is_itself = first.folder == model
    if first.folder in running:
        return ("running", "") if is_itself else ("waiting", f"for {first.label}, which is running")
    if cause := failure(first.folder):
        return "failed", cause if is_itself else f"{first.label}: {cause}"
    return "waiting", "" if is_itself else f"for {first.label}"
