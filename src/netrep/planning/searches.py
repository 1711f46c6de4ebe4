"""Plans a search as rounds of jobs: all trials for a few epochs, then ever fewer for longer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from netrep.planning.graph import Graph
from netrep.planning.job import Needs
from netrep.store.settings import About, RoundSettings, SearchedSettings, SearchSettings

FIRST_EPOCHS = 2  # after one epoch, a slow starter that would win still looks like any other
FACTOR = 4  # each round has a quarter of the trials of the one before, up to four times the epochs
FEWEST = 2  # of the drawn trials in a round
BUNDLE = 4  # trials in one job of the first round
TRAIN, CHOOSE = "netrep.training.rounds:job", "netrep.training.search:job"


class Round(NamedTuple):
    until: int | None  # its last epoch; in the last round, each trial trains to its own end
    jobs: list[list[int]]  # each job's trials, by their places after the round before


def rounds_of(given: int, trials: int, epochs: int) -> Iterator[Round]:
    """Yield the rounds of a search of so many given and drawn trials."""
    drawn = range(given, given + trials)
    jobs = [list(drawn[start : start + BUNDLE]) for start in range(0, trials, BUNDLE)]
    jobs[0] = [*range(given), *jobs[0]]
    until, places = FIRST_EPOCHS, trials
    while until < epochs and sum(map(len, jobs)) > given + FEWEST:
        yield Round(until, jobs)
        until, places = until * FACTOR, places // FACTOR
        jobs = [[place] for place in range(max(places, given + FEWEST))]
    yield Round(None, jobs)


def plan_search(
    graph: Graph,
    name: str,
    searched: SearchedSettings,
    trials: int,
    about: About,
    uses: Sequence[str],
    needs: Needs,
) -> str:
    """Plan the rounds, and return the folder of the job that names the winner."""
    parents = {
        "split": [searched.split],
        "representation": [*filter(None, [searched.representation])],
    }
    work = graph.shared_work("search", name, searched, [TRAIN, *uses])
    # Trials run side by side. On one thread each, their sums also come out the same on any machine.
    needs = needs.model_copy(update={"cores": False})
    every, last = list[str](), list[str]()
    for until, jobs in rounds_of(len(searched.given), trials, searched.method["params"]["epochs"]):
        settings = [
            RoundSettings(**dict(searched), rounds=last, places=p, until=until) for p in jobs
        ]
        inputs = parents | {"rounds": last}
        last = [
            graph.add("search_round", name, TRAIN, one, inputs, {}, about, uses, needs, work)
            for one in settings
        ]
        every += last
    whole = SearchSettings(**dict(searched), rounds=every, trials=trials)
    return graph.add("search", name, CHOOSE, whole, {"rounds": every}, about=about, work=work)
