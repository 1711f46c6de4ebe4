"""Each job's folder holds a record: what was made, from what, how and when.

A stage's function returns the record of its kind, and the runner fills in the fields of `Record`.
No job's hash covers this file, so raise FORMAT if a change makes stored records wrong.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from netrep.errors import NetrepError
from netrep.store import settings as of_job
from netrep.store.facts import (
    CaptureFacts,
    Counts,
    DataSummary,
    History,
    Lineage,
    PayloadFacts,
    Repeats,
    Shortcut,
    Trial,
)
from netrep.store.files import read_json
from netrep.store.migrations import upgraded_record
from netrep.store.settings import About, Params, Stored

FORMAT = 3  # of a record and of the files beside it
RECORD = "record.json"
SEARCH = "search.json"
ESTIMATOR = "estimator.pickle"
OUT_OF_FOLD = "validation.out-of-fold"  # a committee's scores of rows that it was not fitted on


class Record(Stored):
    format: int = FORMAT
    kind: str
    netrep: str | None = None  # its version
    about: About = About.model_construct()
    started: float = 0
    finished: float = 0
    cpu_seconds: float = 0
    peak_megabytes: int = 0
    warnings: list[str] = []
    python: str = ""
    code: str = ""  # a hash of all the code that the job ran
    versions: dict[str, str] = {}  # of the libraries that it used
    own_code: dict[str, dict[str, str]] = {}  # for each file of the user's, its modules' hashes
    also_imported: dict[str, str] = {}  # the hashes of the user's modules that only the run showed
    inputs: dict[str, str] = {}  # the source files behind it, with their checksums
    outputs: list[str] = []  # the other files of its folder
    fit: str = ""  # a hash of its validation scores or matrix, which tells a different refit
    parents_fits: dict[str, str] = {}
    lineage: Lineage | None = None

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        """Return the record of a folder that must be of this kind."""
        if not isinstance(record := read_record(folder), cls):
            raise NetrepError(f"{folder} holds another kind of result ({record.kind}): delete it.")
        return record


class DownloadRecord(Record):
    kind: Literal["download"] = "download"
    settings: of_job.DownloadSettings


class GenerateRecord(Record):
    kind: Literal["generate"] = "generate"
    settings: of_job.GenerateSettings
    packets: int


class FlowsRecord(Record):
    """Describes a flow table, whether it was metered or read."""

    rows: int


class MeterRecord(FlowsRecord):
    kind: Literal["meter"] = "meter"
    settings: of_job.MeterSettings
    packets: int
    in_no_flow: Counts
    files: dict[str, CaptureFacts]


class ReadRecord(FlowsRecord):
    kind: Literal["read"] = "read"
    settings: of_job.ReadSettings
    skipped: Counts
    decimals: dict[str, str] = {}


class LabelRecord(Record):
    kind: Literal["label"] = "label"
    settings: of_job.LabelSettings
    classes: list[str] = []
    rules: dict[str, Counts] | None = None
    span: str = ""
    matched: int | None = None


class SplitRecord(Record):
    kind: Literal["split"] = "split"
    settings: of_job.SplitSettings
    summary: DataSummary
    task: str
    by: str  # the way of dividing that was taken
    folds: int
    labelled: bool
    megabytes: float  # of its flows, in memory
    classes: list[str]  # in the order of a model's scores
    normal: list[str]
    normal_flows_a_day: float | None
    tests: list[str]
    counts: dict[str, Counts]  # by part and class
    rare: list[str]  # the classes that some part lacks
    repeats: Counts  # by part, the rows that repeat a training row
    features: list[str]
    left_out: dict[str, list[str]]  # the other columns, by reason


class AuditRecord(Record):
    kind: Literal["audit"] = "audit"
    settings: of_job.AuditSettings
    sets: dict[str, Repeats]
    majority_class: str
    majority_accuracy: dict[str, float]  # by part
    new_attacks: dict[str, Counts]  # by test set
    shortcuts: dict[str, Shortcut]
    payloads: PayloadFacts | None = None
    findings: list[str] = []


class RoundRecord(Record):
    kind: Literal["search_round"] = "search_round"
    settings: of_job.RoundSettings
    trials: dict[int, Trial]  # by their numbers in the search
    n_train: int


class SearchRecord(Record):
    kind: Literal["search"] = "search"
    settings: of_job.SearchSettings
    best: Params
    winner: str
    trials: list[Trial]
    n_train: int | None = None


class StartedSearch(Stored):
    """Lies in a search's work folder, so that MLflow can show the trials as they come."""

    format: int = FORMAT
    about: About
    settings: of_job.SearchedSettings


class FitRecord(Record):
    """What representations and models have in common. The optional fields come from `summary()`."""

    fit_seconds: float
    params: Params = {}  # the method's settings, after any search
    members: list[str] = []  # of a join or a committee
    history: History = []
    parameters: int | None = None
    device: str | None = None
    threads: int | None = None
    selected: list[str] = []  # the features that a selection chose
    selection: dict[str, float] = {}


class MatrixRecord(FitRecord):
    """Describes a matrix for each part of a split."""

    width: int
    columns: list[str] = []
    encoded_width: int | None = None
    input: str | None = None  # what a network learned from


class RepresentationRecord(MatrixRecord):
    kind: Literal["representation"] = "representation"
    settings: of_job.RepresentSettings


class JoinRecord(MatrixRecord):
    kind: Literal["join"] = "join"
    settings: of_job.JoinSettings


class ModelRecord(FitRecord):
    """Describes the scores of each held-out part."""

    settings: of_job.ModelSettings
    n_train: int
    scores: str  # 'probability' or 'margin'
    predict_seconds: dict[str, float]


class ClassifierRecord(ModelRecord):
    kind: Literal["classifier"] = "classifier"
    settings: of_job.ClassifySettings


class CommitteeRecord(ModelRecord):
    kind: Literal["committee"] = "committee"
    settings: of_job.CommitteeSettings


def _kinds(base: type[Record]) -> Iterator[tuple[str, type[Record]]]:
    for subclass in base.__subclasses__():
        if isinstance(kind := subclass.model_fields["kind"].default, str):
            yield kind, subclass
        yield from _kinds(subclass)


KINDS = dict(_kinds(Record))


def read_record(folder: str | Path) -> Record:
    fields = read_json(Path(folder, RECORD))
    if fields["format"] > FORMAT:
        raise NetrepError(f"{folder} was written by a newer netrep: upgrade to read it.")
    if fields["format"] < FORMAT:
        fields = upgraded_record(fields)
    return KINDS[fields["kind"]].model_validate(fields)


def is_finished(folder: str | Path) -> bool:
    return Path(folder, RECORD).is_file()


def finished_below(folder: Path) -> Iterator[Path]:
    """Yield the jobs' folders below a stage's, at any depth, leaving out drafts."""
    for path in sorted(folder.glob("[!.]*/")):
        yield from [path] if is_finished(path) else finished_below(path)


def can_be_evaluated(model: str) -> bool:
    """Tell whether a model is there, with the split and representation that its metrics read."""
    if not is_finished(model):
        return False
    settings = ModelRecord.read(model).settings
    return is_finished(settings.split) and is_finished(settings.representation)
