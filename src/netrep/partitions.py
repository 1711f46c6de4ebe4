"""Plans a dataset's splits: one for each protocol and fold, and for some studies a final one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from netrep.config import Config, Study
from netrep.errors import NetrepError
from netrep.graph import Graph
from netrep.inputs import Inputs

# `format` and the next three also tell a model how to read what it scores.
OF_DATASET = {"format", "flows", "text", "decimal", "normal", "drop", "keep", "drop_rows", "sample"}


class Splits(NamedTuple):
    """The splits of one dataset under one protocol."""

    folds: list[str]  # their validation rows rank the methods
    final: str | None  # where each fold's training lacks some attacks or a file, this has them all


def plan_splits(graph: Graph, config: Config, study: Study, name: str) -> Iterator[Splits]:
    dataset, inputs = config.datasets[name], Inputs(graph, config, name)
    tests = inputs.sources()
    others = {other: config.datasets[other] for other in study.test_on if other != name}
    for other, theirs in others.items():
        if other in (*tests, "validation", "test") or "." in other:
            raise NetrepError(f"test_on: a test set of '{name}' cannot be called '{other}'.")
        if theirs.flows != dataset.flows or theirs.is_labelled != dataset.is_labelled:
            raise NetrepError(f"test_on: give '{other}' the `flows` of '{name}', and both labels.")
        tests[other] = Inputs(graph, config, other).sources()["train"]
    parents = [folder for part in tests.values() for source in part for folder in source.values()]
    settings = {
        "sources": tests.pop("train"),
        "tests": tests,
        "others": {other: theirs.normal for other, theirs in others.items()},
        "task": study.task,
        "dataset": dataset.model_dump(include=OF_DATASET) | {"is_labelled": dataset.is_labelled},
    }

    def add(protocol: str, split: dict[str, Any]) -> str:
        about = {
            "dataset": name,
            "synthetic": dataset.format == "demo",
            "task": study.task,
            "protocol": protocol,
            "fold": split["fold"],
        }
        if held_out := split["held_out"] or split["test_file"]:
            about["held_out"] = held_out
        mine = settings | {"protocol": protocol, "split": split}
        return graph.add("split", name, "netrep.datasets.prepare:run", mine, parents, about=about)

    folds = _folds(study, inputs)
    for protocol in ["strict", "paper"] if study.protocol == "both" else [study.protocol]:
        ranked = [add(protocol, split) for split in _numbered(study, inputs, folds)]
        final = None
        if study.split.hold_out or study.split.test_files:
            # It equals the split of a study without folds, so the two share their models.
            final = add(protocol, _numbered(study, inputs, [{"rotates": True}])[0])
        yield Splits(ranked, final)


def _folds(study: Study, inputs: Inputs) -> list[dict[str, Any]]:
    if study.split.hold_out:
        return [{"held_out": family} for family in study.split.hold_out]
    if not study.split.test_files:
        return [{"rotates": True}] * study.split.folds
    if inputs.dataset.test or study.task != "binary":
        raise NetrepError("split.test_files needs task: binary, and a dataset without `test`.")
    own = {Path(file).resolve(): file for file in inputs.find(inputs.dataset.files)}
    tested = [Path(file).resolve() for file in inputs.find(study.split.test_files)]
    if not (folds := [{"test_file": own[file]} for file in tested if file in own]):
        raise NetrepError(f"split.test_files matches none of the files of '{inputs.name}'.")
    return folds


def _numbered(study: Study, inputs: Inputs, folds: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return each fold's whole settings."""
    unused = {"hold_out", "test_files"} | ({"test"} if inputs.dataset.test else set())
    common = study.split.model_dump(exclude=unused) | {"folds": len(folds)}
    common |= {"rotates": False, "held_out": None, "test_file": None}
    return [common | fold | {"fold": number} for number, fold in enumerate(folds)]
