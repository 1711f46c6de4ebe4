"""One job of a search: it trains some trials up to the last epoch of their round.

All jobs of a search share a work folder, which has each trial as far as it has ever been trained.
A later round goes on from there, and so does a search with more trials.
"""

import gc
import time
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from netrep.errors import NetrepError
from netrep.methods import estimators
from netrep.progress import log
from netrep.splitting.sampling import sample
from netrep.store import parts
from netrep.store.facts import History, Trial
from netrep.store.files import read_json, remove_drafts, write_json
from netrep.store.records import FORMAT, RoundRecord
from netrep.store.settings import Params, RoundSettings, SearchedSettings
from netrep.training.draws import candidates, seed_of
from netrep.training.search import ranked, trials_of


def job(out: Path, settings: RoundSettings, work: Path) -> RoundRecord:
    if settings.rounds:
        earlier = trials_of(settings.rounds)
        order = ranked(earlier, len(settings.given))
        tried = [(n, earlier[n]["name"], earlier[n]["params"]) for n in order]
    else:
        drawn = islice(candidates(settings), max(settings.places) + 1)
        tried = [(number, name, params) for number, (name, params) in enumerate(drawn)]
    learner, trials = Learner(settings), {}
    for number, name, params in (tried[at] for at in settings.places if at < len(tried)):
        path = work / f"{number:04}.json"
        with FileLock(path.with_suffix(".lock")):  # a search with more trials may want it too
            if not _is_far_enough(path, settings.until):
                _advance(path, learner, number, name, params, settings.until)
            trials[number] = _up_to(read_json(path), settings.until)
    return RoundRecord(settings=settings, trials=trials, n_train=len(learner.rows("train")))


class Learner:
    """Trains any of a search's trials. It loads their data once, when the first one needs it."""

    def __init__(self, settings: SearchedSettings) -> None:
        self.settings = settings
        self.estimator = estimators.build(settings.method, settings.seed)

    def learn(
        self, params: Params, seed: int, checkpoint: Path | None = None, until: int | None = None
    ) -> tuple[History, bool]:
        """Return the trial's epochs, and whether it was paused at `until` before its own end."""
        is_paused = False

        def should_pause(history: History) -> bool:
            nonlocal is_paused
            is_paused = until is not None and len(history) >= until
            return is_paused

        data, usual = self.data, self.settings.method["params"]
        self.estimator.set_params(settings=usual | params, random_state=seed)
        return self.estimator.learn(*data, checkpoint, should_pause).history_, is_paused

    @cached_property
    def data(self) -> Any:
        return self.estimator.prepare(*self._examples("train"), self._examples("validation"))

    def rows(self, part: str) -> np.ndarray:
        """Return the numbers of the rows that the search takes: all, or a stratified sample."""
        settings = self.settings
        classes = parts.classes(settings.split, part)
        if part == "train":
            limits = [settings.sample, settings.method["params"].get("max_rows")]
        else:
            limits = [settings.sample and max(settings.sample // 4, 1)]
        size = min(filter(None, [len(classes), *limits]))
        if size == len(classes):
            return np.arange(size)
        return sample(classes, size, np.random.default_rng(settings.seed))

    def _examples(self, part: str) -> tuple[Any, np.ndarray]:
        split, representation = self.settings.split, self.settings.representation
        classes, rows = parts.classes(split, part), self.rows(part)
        chosen = rows if len(rows) < len(classes) else None
        if representation:
            return parts.matrix(representation, part, chosen), classes[rows]
        return parts.flows(split, part, self.estimator, chosen), classes[rows]


def _is_far_enough(path: Path, until: int | None) -> bool:
    if not path.is_file():
        return False
    trial: Trial = read_json(path)
    return trial["state"] != "pruned" or (until is not None and len(trial["history"]) >= until)


def _advance(
    path: Path, learner: Learner, number: int, name: str, params: Params, until: int | None
) -> None:
    """Train a trial further, and store it. It counts as pruned until a later round takes it on."""
    seed, checkpoint = seed_of(learner.settings.seed, number), path.with_suffix(".checkpoint")
    remove_drafts(path.parent, path.stem)
    trial = Trial(
        format=FORMAT,
        name=name,
        params=params,
        seed=seed,
        started=time.time(),
        finished=0,
        history=[],
        state="failed",
        score=None,
    )
    if path.is_file():
        trial = read_json(path)
    learner.data  # noqa: B018 - a fault of the data is the job's, and not this one trial's
    try:
        trial["history"], is_paused = learner.learn(params, seed, checkpoint, until)
        trial["state"] = "pruned" if is_paused else "complete"
    except NetrepError as error:
        trial["state"], trial["reason"] = "failed", str(error)
    except torch.OutOfMemoryError:
        trial["state"], trial["reason"] = "failed", "It does not fit into the GPU's memory."
    trial["score"], trial["finished"] = _best(trial["history"]), time.time()
    write_json(path, trial)
    log.info(_told(trial))
    gc.collect()  # Lightning's objects refer to each other, and hold the trial's network


def _up_to(trial: Trial, until: int | None) -> Trial:
    """Return the trial as it was at the end of this round."""
    epochs = len(trial["history"])
    if until is None or epochs < until or (epochs == until and trial["state"] == "complete"):
        return trial
    history = trial["history"][:until]
    trial.pop("reason", None)
    return trial | {"history": history, "score": _best(history), "state": "pruned"}


def _best(history: History) -> float | None:
    return min((epoch["validation_loss"] for epoch in history), default=None)


def _told(trial: Trial) -> str:
    if trial["state"] == "failed":
        return f"{trial['name']} failed. {trial['reason']}"
    state = "paused" if trial["state"] == "pruned" else "complete"
    return (
        f"{trial['name']} {state} at epoch {len(trial['history'])}, with loss {trial['score']:.4g}"
    )
