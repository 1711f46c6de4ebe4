"""Ranks a search's trials, and names its winner. `rounds.py` trains them.

A trial is judged only by the epochs up to its round's last, however far it has been trained since.
So the winner depends neither on the order of the jobs, nor on interruptions or earlier searches.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from netrep.errors import NetrepError
from netrep.progress import log
from netrep.store.facts import Trial
from netrep.store.files import remove
from netrep.store.records import RoundRecord, SearchRecord
from netrep.store.settings import SearchSettings


def job(out: Path, settings: SearchSettings, work: Path) -> SearchRecord:
    trials = list(trials_of(settings.rounds).values())
    if len(trials) < len(settings.given) + settings.trials:
        log.warning(f"the space has only {len(trials) - len(settings.given)} other settings")
    complete = [trial for trial in trials if trial["state"] == "complete"]
    if not complete:
        reason = next(trial["reason"] for trial in trials if trial["state"] == "failed")
        raise NetrepError(f"No trial could be trained. {reason}")
    winner = min(complete, key=lambda trial: trial["score"] or 0)
    log.info(f"{winner['name']} wins: {winner['params'] or 'the default settings'}")
    for checkpoint in work.glob("*.checkpoint"):
        # One that is locked belongs to a longer search that is going on.
        with suppress(Timeout), FileLock(checkpoint.with_suffix(".lock"), timeout=0):
            remove(checkpoint)
    return SearchRecord(
        settings=settings,
        best=winner["params"],
        winner=winner["name"],
        trials=trials,
        n_train=RoundRecord.read(settings.rounds[0]).n_train,
    )


def trials_of(folders: Iterable[str]) -> dict[int, Trial]:
    """Return the trials of these jobs by their numbers, each as the last job to have it left it."""
    found: dict[int, Trial] = {}
    for folder in folders:
        found |= RoundRecord.read(folder).trials
    return dict(sorted(found.items()))


def ranked(trials: dict[int, Trial], given: int) -> list[int]:
    """Return the numbers of the trials that have not failed, in the order in which they go on.

    The first `given` always go on, so that the winner is never worse than the default settings.
    """
    alive = [number for number, trial in trials.items() if trial["state"] != "failed"]
    return sorted(alive, key=lambda n: (0, n) if n < given else (1, trials[n]["score"] or 0))
