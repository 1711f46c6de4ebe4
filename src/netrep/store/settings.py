"""What the planner tells each kind of job. A job's record keeps these settings.

Fields named after a stage, such as `split` or `representation`, hold that job's folder.
"""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer
from typing_extensions import TypedDict  # pydantic cannot check Python 3.11's own

Params = dict[str, Any]  # a method's settings, which differ from method to method


class Stored(BaseModel):
    """The base of all that is kept as JSON."""

    # A class is prepared when it is first used, so that commands start sooner.
    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="constants")


class Spec(TypedDict):
    """A method with its settings resolved. Stored estimators hold it, so it stays a dictionary."""

    entry: str
    params: Params
    network: NotRequired[str]


class About(Stored):
    """Which cell of a study a job belongs to. Only the fields that apply to it are set."""

    dataset: str = ""
    synthetic: bool = False
    task: str = ""
    protocol: str = ""
    fold: int = 0
    held_out: str | None = None  # the family or the file that this fold's training lacks
    representation: str = ""
    classifier: str = ""
    seed: int = 0
    uses_addresses: bool = False

    @property
    def title(self) -> str:
        return " / ".join(filter(None, [self.dataset, self.representation, self.classifier]))

    def updated(self, **fields: str | int | bool) -> "About":
        return self.model_copy(update=fields)

    @model_serializer(mode="wrap")
    def _only_what_is_set(self, serialise: SerializerFunctionWrapHandler) -> dict[str, object]:
        return {k: v for k, v in serialise(self).items() if k in self.model_fields_set}


class Judging(Stored):
    """How a study ranks its models and sets their thresholds. The defaults are a study's too."""

    select_by: str = "macro_f1"
    alarm_budget: float = 0.01
    alarms_a_day: float | None = None


class Metering(TypedDict):
    idle: float
    active: float | None
    payload_bytes: int


class DownloadSettings(Stored):
    kind: Literal["download"] = "download"
    file: str
    url: str
    checksum: str
    gunzip: bool


class GenerateSettings(Stored):
    kind: Literal["generate"] = "generate"
    size: int
    seed: int


class MeterSettings(Stored):
    kind: Literal["meter"] = "meter"
    captures: list[str]
    continuous: bool
    flows: Metering


class LabelSettings(Stored):
    """Each way of labelling uses only some of these."""

    kind: Literal["label"] = "label"
    flows: str
    classes: list[str] = []  # one for each capture
    files: list[str] = []  # one for each capture, or else files of rules
    column: str | None = None
    normal: list[str] | None = None
    xml: list[str] = []
    rules: list[Params] = []
    zone: str | None = None
    offset: float = 0
    default: str = "normal"


class ReadSettings(Stored):
    kind: Literal["read"] = "read"
    format: str
    file: str
    label: str | None
    text: list[str] = []
    decimal: str | None = None


class Source(Stored):
    """One flow table of a dataset."""

    flows: str
    labels: str | None = None  # a table has its labels with it
    names: list[str] = []  # of its files, in a form that stays the same when the data moves


class Fold(Stored):
    """How one split divides its rows."""

    by: str
    validation: float
    test: float | None = None  # None where the dataset names its own test sets
    seed: int
    fold: int
    folds: int
    rotates: bool = False  # each fold validates on other rows
    held_out: str | None = None
    test_file: str | None = None


class DatasetSettings(Stored):
    """`format` and the next four also tell a model how to read what it scores."""

    format: str
    flows: Metering
    text: list[str]
    drop: list[str]
    decimal: str | None
    normal: list[str] | None
    keep: list[str]
    drop_rows: list[str]
    sample: int | dict[str, int] | None
    is_labelled: bool


class SplitSettings(Stored):
    kind: Literal["split"] = "split"
    sources: list[Source]
    tests: dict[str, list[Source]]
    others: dict[str, list[str] | None]  # the tests that are other datasets, with their `normal`
    task: str
    protocol: str
    split: Fold
    dataset: DatasetSettings


class AuditSettings(Stored):
    kind: Literal["audit"] = "audit"
    split: str


class SearchedSettings(Stored):
    """What all jobs of one search share, however many trials it has."""

    split: str
    representation: str | None = None  # for a network that is a classifier
    method: Spec
    given: dict[str, Params]  # settings that are tried by name, before the drawn ones
    space: Params
    seed: int
    sample: int | None = None  # the most training rows that it takes


class RoundSettings(SearchedSettings):
    kind: Literal["search_round"] = "search_round"
    rounds: list[str]  # the jobs of the round before
    places: list[int]  # its trials, by their ranks in that round, or else by their numbers
    until: int | None  # the last epoch, unless this is the last round


class SearchSettings(SearchedSettings):
    kind: Literal["search"] = "search"
    rounds: list[str] = []  # the jobs of all rounds, in their order
    trials: int


class RepresentSettings(Stored):
    kind: Literal["representation"] = "representation"
    split: str
    method: Spec
    seed: int
    search: str | None = None


class JoinSettings(Stored):
    kind: Literal["join"] = "join"
    split: str
    members: list[str]


class ModelSettings(Stored):
    """What every classifier's job is told."""

    split: str
    representation: str
    method: Spec
    seed: int
    search: str | None = None


class ClassifySettings(ModelSettings):
    kind: Literal["classifier"] = "classifier"


class CommitteeSettings(ModelSettings):
    kind: Literal["committee"] = "committee"
    candidates: list[str]
    judging: Judging | None = None  # a vote ranks its candidates by this; a hybrid takes them all
    # For each candidate of a final fit, the models of the folds, which rank it instead.
    stand_ins: dict[str, list[str]] = {}


JobSettings = Annotated[
    DownloadSettings
    | GenerateSettings
    | MeterSettings
    | LabelSettings
    | ReadSettings
    | SplitSettings
    | AuditSettings
    | RoundSettings
    | SearchSettings
    | RepresentSettings
    | JoinSettings
    | ClassifySettings
    | CommitteeSettings,
    Field(discriminator="kind"),
]
