"""The nested parts of records: what jobs count and find."""

from typing import NotRequired

from typing_extensions import TypedDict  # pydantic cannot check Python 3.11's own

from netrep.store.settings import Params

Counts = dict[str, int]
History = list[dict[str, float]]  # a network's losses, with an entry for each epoch


class TableFacts(TypedDict):
    rows: int
    skipped: Counts  # lines that are no rows, by reason
    decimals: NotRequired[dict[str, str]]  # the decimal mark that it showed, by its separator


class CaptureFacts(TypedDict):
    packets: int
    skipped: Counts  # packets that are in no flow, by reason
    cut: bool  # the file ends inside a packet
    impossible_times: NotRequired[int]


class MeterFacts(TypedDict):
    rows: int
    packets: int
    in_no_flow: Counts
    files: dict[str, CaptureFacts]


class LabelFacts(TypedDict, total=False):
    classes: list[str]  # all that the labels name, whether or not a flow has them
    rules: dict[str, Counts]
    span: str  # the times of the flows and of the rules, in words
    matched: int  # flows that are in ISCX2012's XML


class DataSummary(TypedDict, total=False):
    """Accounts for every row and packet of a dataset. It is written to datasets.json."""

    rows: int
    skipped: Counts
    in_no_flow: Counts
    packets: int
    cut: list[str]
    empty_files: list[str]
    impossible_times: int
    decimals: dict[str, str]
    rules: dict[str, Counts]
    matched_share: float
    classes: Counts
    not_sampled: int
    dropped_rows: Counts


class Trial(TypedDict):
    format: int
    name: str
    params: Params
    seed: int
    started: float
    finished: float
    history: History
    state: str  # complete, pruned or failed
    score: float | None
    reason: NotRequired[str]  # of a failure


class Repeats(TypedDict):
    rows: int
    duplicates: int
    conflicting: int  # rows that equal one of another class
    unreachable: int  # those of them that no model can get right


class Shortcut(TypedDict):
    features: list[str]
    score: float  # the mean recall of a look-up table
    accuracy: float


class Clock(TypedDict):
    """Payload bytes that rise with the time."""

    port: int | None
    offsets: list[int]


class PayloadFacts(TypedDict):
    empty: float
    repeated: float
    addressed: float
    clocks: list[Clock]


class Lineage(TypedDict):
    """All that went into a job and its ancestors, so that a dry run can say what changed."""

    settings: dict[str, str]
    code: dict[str, str]
    data: str
