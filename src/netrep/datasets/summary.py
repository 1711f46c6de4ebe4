"""Accounts for every row and packet of a dataset, from the records of its source files."""

from collections import Counter, defaultdict
from typing import Any

from netrep import classes
from netrep.errors import NetrepError, some
from netrep.progress import log
from netrep.records import Source, read_record


def summarise(sources: list[Source]) -> dict[str, Any]:
    """Also tells the user, and stops where the labels fitted nothing."""
    read = [read_record(source["flows"]) for source in sources]
    labelled = [read_record(source["labels"]) for source in sources if "labels" in source]
    summary: dict[str, Any] = {"rows": sum(record["rows"] for record in read)}
    for key, title in ("skipped", "lines that are no rows"), ("in_no_flow", "packets in no flow"):
        counts = summary[key] = sum((Counter(r.get(key, {})) for r in read), Counter[str]())
        if counts:
            log.info(f"{title}: " + some(f"{n:,} {reason}" for reason, n in counts.items()))
    files = {name: facts for record in read for name, facts in record.get("files", {}).items()}
    summary["packets"] = sum(facts["packets"] for facts in files.values())
    summary["cut"] = [name for name, facts in files.items() if facts["cut"]]
    summary["empty_files"] = [name for record in read for name in record.get("empty", [])]
    summary["impossible_times"] = sum(facts.get("impossible_times", 0) for facts in files.values())
    # By separator. Where the files differ, scoring has nothing to go by.
    marks = {item for record in read for item in record.get("decimals", {}).items()}
    separators = Counter(separator for separator, _ in marks)
    summary["decimals"] = {sign: mark for sign, mark in sorted(marks) if separators[sign] == 1}

    if labelled and "rules" in labelled[0]:
        summary["rules"] = _rules(labelled)
    if labelled and "matched" in labelled[0]:
        share = sum(record["matched"] for record in labelled) / summary["rows"]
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
    records = (read_record(source["labels"]) for source in sources if "labels" in source)
    named = sorted({name for record in records for name in record.get("classes", [])})
    lost = {key: name for key, name in zip(classes.keys(named), named, strict=True) if key}
    lost = {key: name for key, name in lost.items() if key not in found}
    if unexpected := [name for key, name in lost.items() if key not in classes.keys(normal or [])]:
        raise NetrepError(
            f"No flow has the class {some(map(repr, unexpected))}, so no model could learn it or "
            "be tested on it. Its captures are empty, or its packets are not IP, or they lie in "
            "the flows of another attack: leave it out, or add it to the dataset's `normal`."
        )
    return set(lost)


def _rules(records: list[dict[str, Any]]) -> dict[str, Counter[str]]:
    """Over all captures, since a rule may well miss most of them."""
    rules: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        for name, counts in record["rules"].items():
            rules[name].update(counts)
    idle = [name for name, counts in rules.items() if not counts["matched"]]
    if len(idle) == len(rules):
        raise NetrepError(
            f"No rule matched a flow ({records[0]['span']}): check the rules' addresses, "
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
    return rules
