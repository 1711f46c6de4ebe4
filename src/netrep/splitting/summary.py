"""Accounts for every row and packet of a dataset, from the records of its source files."""

from collections import Counter, defaultdict

from netrep.datasets import classes
from netrep.errors import NetrepError, some
from netrep.progress import log
from netrep.store.facts import Counts, DataSummary
from netrep.store.records import FlowsRecord, LabelRecord, MeterRecord, ReadRecord
from netrep.store.settings import Source


def summarise(sources: list[Source]) -> DataSummary:
    """Return the account, and tell the user of it. Stop where the labels fitted no flow."""
    records = [FlowsRecord.read(source.flows) for source in sources]
    tables = [record for record in records if isinstance(record, ReadRecord)]
    metered = [record for record in records if isinstance(record, MeterRecord)]
    captures = {name: facts for record in metered for name, facts in record.files.items()}
    # Where files with one separator differ in their decimal mark, scoring has nothing to go by.
    marks = {item for table in tables for item in table.decimals.items()}
    separators = Counter(separator for separator, _ in marks)
    summary = DataSummary(
        rows=sum(record.rows for record in records),
        skipped=_total("lines that are no rows", [table.skipped for table in tables]),
        in_no_flow=_total("packets in no flow", [record.in_no_flow for record in metered]),
        packets=sum(record.packets for record in metered),
        cut=[name for name, facts in captures.items() if facts["cut"]],
        empty_files=[name for name, facts in captures.items() if not facts["packets"]]
        + [table.settings.file for table in tables if not table.rows],
        impossible_times=sum(facts.get("impossible_times", 0) for facts in captures.values()),
        decimals={sign: mark for sign, mark in sorted(marks) if separators[sign] == 1},
    )
    labelled = _label_records(sources)
    if labelled and labelled[0].rules is not None:
        summary["rules"] = _rules(labelled)
    if labelled and labelled[0].matched is not None:
        share = sum(record.matched or 0 for record in labelled) / summary["rows"]
        if not share:
            raise NetrepError("No flow matches one in the XML: list the files of the same days.")
        log.info(f"{share:.1%} of the flows match one in the XML; the others count as normal")
        summary["matched_share"] = share
    return summary


def lost_classes(sources: list[Source], found: set[str], normal: list[str] | None) -> set[str]:
    """Return the keys of the classes that the labels name, but that no flow has.

    Unless the user has called such a class normal, it stops the run: the scores would pass for
    those of all classes.
    """
    named = sorted({name for record in _label_records(sources) for name in record.classes})
    lost = {key: name for key, name in zip(classes.keys(named), named, strict=True) if key}
    lost = {key: name for key, name in lost.items() if key not in found}
    if unexpected := [name for key, name in lost.items() if key not in classes.keys(normal or [])]:
        raise NetrepError(
            f"No flow has the class {some(map(repr, unexpected))}, so no model could learn it or "
            "be tested on it. Its captures are empty, or its packets are not IP, or they lie in "
            "the flows of another attack: leave it out, or add it to the dataset's `normal`."
        )
    return set(lost)


def _label_records(sources: list[Source]) -> list[LabelRecord]:
    return [LabelRecord.read(source.labels) for source in sources if source.labels]


def _total(title: str, parts: list[Counts]) -> Counts:
    if counts := sum(map(Counter, parts), Counter[str]()):
        log.info(f"{title}: " + some(f"{n:,} {reason}" for reason, n in counts.items()))
    return counts


def _rules(records: list[LabelRecord]) -> dict[str, Counts]:
    """Add up what each rule matched over all captures, since it may well miss most of them."""
    rules: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        for name, counts in (record.rules or {}).items():
            rules[name].update(counts)
    idle = [name for name, counts in rules.items() if not counts["matched"]]
    if len(idle) == len(rules):
        raise NetrepError(
            f"No rule matched a flow ({records[0].span}): check the rules' addresses, "
            "labels.zone and labels.offset."
        )
    told = [
        f"{name}: {counts['labelled']:,} ({counts['partly_in_window']:,} partly in its window)"
        for name, counts in rules.items()
        if counts["matched"]
    ]
    log.info(f"flows labelled by {some(told, 10)}")
    if idle:
        log.warning(f"matched no flow: {some(idle)}")
    return dict(rules)
