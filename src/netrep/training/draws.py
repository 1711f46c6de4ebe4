"""Draws the settings that a search tries. A seed always gives the same ones, in the same order."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from netrep.store.settings import Params, SearchedSettings

REDRAWS = 1000  # repeats in a row, after which a space counts as used up


def candidates(settings: SearchedSettings) -> Iterator[tuple[str, Params]]:
    """Yield each trial's name and settings: first those that are given, then the drawn ones."""
    yield from settings.given.items()
    usual = settings.method["params"]
    given = [usual | params for params in settings.given.values()]
    drawn = (p for p in draw(settings.space, settings.seed) if usual | p not in given)
    yield from ((f"trial {number}", params) for number, params in enumerate(drawn, 1))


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


def _distribution(values: Any) -> Any:
    if isinstance(values, list):
        return CategoricalDistribution(range(len(values)))  # by place, so that any value will do
    is_whole = isinstance(values["low"], int) and isinstance(values["high"], int)
    return (IntDistribution if is_whole else FloatDistribution)(**values)
