"""Random search for a network's settings, on validation rows.

Trials run one after another, and each is stored when it ends. The pruner then hears the stored
scores in the same order, so an interrupted or extended search goes as an unbroken one would.
"""

import gc
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from netrep.errors import NetrepError
from netrep.methods import estimators
from netrep.progress import log
from netrep.splitting.sampling import capped
from netrep.store import parts
from netrep.store.facts import History, Trial
from netrep.store.files import read_json, remove, write_json
from netrep.store.records import FORMAT, SearchRecord
from netrep.store.settings import Params, SearchSettings

REDRAWS = 1000  # repeats in a row, after which a space counts as used up


def job(out: Path, settings: SearchSettings, work: Path) -> SearchRecord:
    method, given, trials, seed = settings.method, settings.given, settings.trials, settings.seed
    estimator, data = estimators.build(method, seed), None

    def learn(params: Params, trial_seed: int, checkpoint: Path, judge: "Judge") -> History:
        nonlocal data
        data = data or _prepare(estimator, settings)
        estimator.set_params(settings=method["params"] | params, random_state=trial_seed)
        return estimator.learn(*data, checkpoint, judge).history_

    tried = [method["params"] | params for params in given.values()]
    drawn = (p for p in draw(settings.space, seed) if method["params"] | p not in tried)
    names = (f"trial {number}" for number in range(1, trials + 1))
    candidates = given | dict(zip(names, drawn, strict=False))
    study, done = new_study(), list[Trial]()
    for number, (name, params) in enumerate(candidates.items()):
        path, checkpoint = work / f"{number:04}.json", work / f"{number:04}.checkpoint"
        judge = Judge(study)
        if not path.is_file():
            trial = Trial(
                format=FORMAT,
                name=name,
                params=params,
                seed=seed_of(seed, number),
                started=time.time(),
                finished=0,
                history=[],
                state="failed",
                score=None,
            )
            try:
                trial["history"] = learn(params, trial["seed"], checkpoint, judge)
                trial["state"] = "pruned" if judge.has_pruned else "complete"
            except NetrepError as error:
                trial["reason"] = str(error)
            trial["score"], trial["finished"] = _best(trial["history"]), time.time()
            write_json(path, trial)
            log.info(_told(trial))
            gc.collect()  # Lightning's objects refer to each other, and hold the trial's network
        remove(checkpoint)
        done.append(read_json(path))
        judge.close(done[-1])

    if len(done) < len(given) + trials:
        log.warning(f"the space has only {len(done) - len(given)} other settings")
    complete = [trial for trial in done if trial["state"] == "complete"]
    if not complete:
        raise NetrepError(f"No trial could be trained. {done[0]['reason']}")
    winner = min(complete, key=lambda trial: trial["score"] or 0)
    log.info(f"{winner['name']} wins: {winner['params'] or 'the default settings'}")
    return SearchRecord(
        settings=settings, best=winner["params"], winner=winner["name"], trials=done
    )


def draw(space: Params, seed: int) -> Iterator[Params]:
    """Yield distinct settings, always in the same order."""
    distributions = {name: _distribution(space[name]) for name in sorted(space)}
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    seen, repeats = list[Params](), 0
    while repeats < REDRAWS:
        params = {
            name: space[name][value] if isinstance(space[name], list) else value
            for name, value in study.ask(distributions).params.items()
        }
        repeats = repeats + 1 if params in seen else 0
        if not repeats:
            seen.append(params)
            yield params


def seed_of(seed: int, trial: int) -> int:
    return int(np.random.SeedSequence([seed, trial]).generate_state(1)[0])


def new_study() -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # After one epoch, a slow starter that would win still looks like any other.
    pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=2, reduction_factor=4)
    return optuna.create_study(sampler=optuna.samplers.RandomSampler(0), pruner=pruner)


class Judge:
    """Tells the pruner each of one trial's epochs once, and says whether to give the trial up."""

    def __init__(self, study: optuna.Study) -> None:
        self.study, self.trial = study, study.ask()
        self.told, self.has_pruned = 0, False

    def __call__(self, history: History) -> bool:
        while self.told < len(history) and not self.has_pruned:
            self.told += 1
            self.trial.report(_best(history[: self.told]) or 0.0, self.told)
            self.has_pruned = self.trial.should_prune()
        return self.has_pruned

    def close(self, trial: Trial) -> None:
        self(trial["history"])
        self.study.tell(self.trial, state=TrialState.PRUNED)  # only its epochs' scores count


def _prepare(estimator: Any, settings: SearchSettings) -> Any:
    """Load the training and validation rows, which all trials share."""
    split, representation = settings.split, settings.representation

    def examples(part: str) -> tuple[Any, np.ndarray]:
        X = (
            parts.matrix(representation, part)
            if representation
            else parts.flows(split, part, estimator)
        )
        return X, parts.classes(split, part)

    training = capped(*examples("train"), settings.method["params"].get("max_rows"), settings.seed)
    return estimator.prepare(*training, examples("validation"))


def _distribution(values: Any) -> Any:
    if isinstance(values, list):
        return CategoricalDistribution(range(len(values)))  # by place, so that any value will do
    is_whole = isinstance(values["low"], int) and isinstance(values["high"], int)
    return (IntDistribution if is_whole else FloatDistribution)(**values)


def _best(history: History) -> float | None:
    return min((epoch["validation_loss"] for epoch in history), default=None)


def _told(trial: Trial) -> str:
    if trial["state"] == "failed":
        return f"{trial['name']} failed. {trial['reason']}"
    epochs = len(trial["history"])
    return f"{trial['name']} {trial['state']} at epoch {epochs}, with loss {trial['score']:.4g}"
