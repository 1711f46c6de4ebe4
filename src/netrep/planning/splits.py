"""Plans a dataset's splits: one for each protocol and fold, and for some studies a final one."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from netrep.config.schema import Config, Study
from netrep.errors import NetrepError
from netrep.planning.datasets import DatasetPlanner
from netrep.planning.graph import Graph
from netrep.planning.job import Needs
from netrep.store.settings import About, DatasetSettings, Fold, SplitSettings


class Splits(NamedTuple):
    """The splits of one dataset under one protocol."""

    folds: list[str]  # their validation rows rank the methods
    final: str | None  # where each fold's training lacks some attacks or a file, this has them all


def plan_splits(graph: Graph, config: Config, study: Study, name: str) -> Iterator[Splits]:
    dataset, planner = config.datasets[name], DatasetPlanner(graph, config, name)
    tests = planner.sources()
    others = {other: config.datasets[other] for other in study.test_on if other != name}
    for other, theirs in others.items():
        if other in (*tests, "validation", "test") or "." in other:
            raise NetrepError(f"test_on: a test set of '{name}' cannot be called '{other}'.")
        if theirs.flows != dataset.flows or theirs.is_labelled != dataset.is_labelled:
            raise NetrepError(f"test_on: give '{other}' the `flows` of '{name}', and both labels.")
        tests[other] = DatasetPlanner(graph, config, other).sources()["train"]
    every = [source for part in tests.values() for source in part]
    parents = {
        "flows": [source.flows for source in every],
        "labels": [source.labels for source in every if source.labels],
    }
    sources, fields = tests.pop("train"), dataset.model_dump(exclude={"labels"})

    def add(protocol: str, fold: Fold) -> str:
        is_demo = dataset.format == "demo"
        about = About(
            dataset=name, synthetic=is_demo, task=study.task, protocol=protocol, fold=fold.fold
        )
        if held_out := fold.held_out or fold.test_file:
            about = about.updated(held_out=held_out)
        settings = SplitSettings(
            sources=sources,
            tests=tests,
            others={other: theirs.normal for other, theirs in others.items()},
            task=study.task,
            protocol=protocol,
            split=fold,
            dataset=DatasetSettings(**fields, is_labelled=dataset.is_labelled),
        )
        call, needs = "netrep.splitting.job:job", Needs(cores=True)
        return graph.add("split", name, call, settings, parents, about=about, needs=needs)

    split = study.split
    test = None if dataset.test else split.test
    # A final split equals that of a study without folds, so the two share their models.
    whole = Fold(
        by=split.by, validation=split.validation, test=test, seed=split.seed, fold=0, folds=1
    )
    changes = _changes_by_fold(study, planner)
    folds = [
        whole.model_copy(update=change | {"fold": number, "folds": len(changes)})
        for number, change in enumerate(changes)
    ]
    for protocol in ["strict", "paper"] if study.protocol == "both" else [study.protocol]:
        ranked = [add(protocol, fold) for fold in folds]
        yield Splits(ranked, add(protocol, whole) if split.hold_out or split.test_files else None)


def _changes_by_fold(study: Study, planner: DatasetPlanner) -> list[dict[str, object]]:
    """Return, for each fold, the settings in which it differs from a split without folds."""
    if study.split.hold_out:
        return [{"held_out": family} for family in study.split.hold_out]
    if not study.split.test_files:
        return [{"rotates": study.split.folds > 1} for _ in range(study.split.folds)]
    if planner.dataset.test or study.task != "binary":
        raise NetrepError("split.test_files needs task: binary, and a dataset without `test`.")
    own = {Path(file).resolve(): name for file, name in planner.names.items()}
    tested = [Path(file).resolve() for file in planner.find(study.split.test_files)]
    if not any(file in own for file in tested):
        raise NetrepError(f"split.test_files matches none of the files of '{planner.name}'.")
    return [{"test_file": own[file]} for file in tested if file in own]
