"""What an export says of its model in model.json. It is checked whenever it is read."""

from typing import Literal, Self

from pydantic import BaseModel, model_validator

from netrep.config.base import Flows
from netrep.datasets.formats import READERS
from netrep.store.settings import About

FORMAT = 2


class Step(BaseModel):
    kind: Literal["representation", "join", "classifier", "committee"]
    inputs: list[str]  # earlier steps
    format: int = 1  # of its pickle
    # The user's files that it was fitted with, each with the hashes of its modules. Format 1 did
    # not record them, and a results folder of its time knows only the files' names.
    own_code: dict[str, dict[str, str]] | None = None


class Reading(BaseModel):
    """How the training data was read."""

    format: str
    flows: Flows
    decimal: Literal[".", ","] | None  # the dataset's setting
    text: list[str] = []  # the columns under its `text` and `drop`
    usual_decimals: dict[str, Literal[".", ","]] = {}  # the mark that training saw, by separator


class Column(BaseModel):
    """What a feature was like among all training flows."""

    missing: float = 0
    span: tuple[float, float] | None = None  # of most of a number's sizes, leaving out zeros
    values: list[int] | None = None  # the digests of a category's common values


class Profile(BaseModel):
    """What `datasets.profile` found."""

    ranges: dict[str, tuple[float, float]]
    values: dict[str, list[int]]
    odds: dict[str, tuple[list[float], list[float]]]
    quotable: list[str]
    columns: dict[str, Column]


class Description(BaseModel):
    format: int
    netrep: str | None = None  # the version that trained the model
    about: About
    last: str
    steps: dict[str, Step]  # each comes after its inputs
    versions: dict[str, str]
    scores: Literal["probability", "margin"]
    threshold: float | None
    reader: Reading
    features: dict[str, str]
    profile: Profile
    classes: list[str]
    normal: list[str]
    normal_flows_a_day: float | None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        earlier, profile = set[str](), self.profile
        for name, step in self.steps.items():
            is_first = step.kind == "representation"
            if not earlier.issuperset(step.inputs) or is_first == bool(step.inputs):
                raise ValueError("a step lacks its inputs")
            earlier.add(name)
        numbers = {name for name, kind in self.features.items() if kind == "Float32"}
        texts = {name for name, kind in self.features.items() if kind == "String"}
        has_both = {*self.normal} and {*self.normal} < {*self.classes}
        if not (
            self.last in self.steps
            and self.classes
            and (has_both or self.threshold is None)
            and self.about.protocol
            and self.reader.format in (*READERS, "capture", "demo")
            and numbers.issuperset(profile.ranges)
            and texts.issuperset(profile.values)
            and (numbers | texts).issuperset(profile.columns)
            and all(len(ratios) == len(edges) + 1 for edges, ratios in profile.odds.values())
        ):
            raise ValueError("its parts do not fit each other")
        return self
