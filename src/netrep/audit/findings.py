"""An audit's facts as sentences. Small flaws, which move no score, stay in the facts."""

from collections.abc import Iterator

from netrep.errors import some
from netrep.store.records import AuditRecord, SplitRecord


def findings(split: SplitRecord, audit: AuditRecord) -> list[str]:
    checks = _shortcuts, _repeats, _classes, _payloads
    return [sentence for check in checks for sentence in check(split, audit)]


def _shortcuts(split: SplitRecord, audit: AuditRecord) -> Iterator[str]:
    for kind, limit in ("single", 0.95), ("pair", 0.97):
        if (found := audit.shortcuts.get(kind)) and found["score"] >= limit:
            names = found["features"]
            yield (
                f"A look-up table of {' and '.join(names)} alone has a mean recall of "
                f"{found['score']:.1%} on validation rows. If that reflects how the data was made, "
                f"set `drop: [{', '.join(names)}]` and compare."
            )
            return


def _repeats(split: SplitRecord, audit: AuditRecord) -> Iterator[str]:
    for name, counts in audit.sets.items():
        rows, where = counts["rows"], "the files" if name == "files" else f"'{name}'"
        if counts["duplicates"] > 0.05 * rows:
            cure = "set `drop_rows: duplicates`" if name == "files" else "read the intervals"
            yield (
                f"{counts['duplicates']:,} of the {rows:,} rows of {where} are duplicates, so a "
                f"few flows decide the scores: {cure} to see how much."
            )
        if counts["unreachable"] > 0.005 * rows:
            yield (
                f"{counts['conflicting']:,} rows of {where} equal a row of another class, so no "
                f"model can exceed an accuracy of {1 - counts['unreachable'] / rows:.1%} there: "
                "check the labels, or add features."
            )
    for test in split.tests:
        shared, rows = split.repeats[test], sum(split.counts[test].values())
        if shared > 0.05 * rows:
            yield (
                f"{shared:,} of the {rows:,} rows of '{test}' are also training rows, which a "
                "model can learn by heart: go by `unseen_accuracy` and `unseen_macro_f1`."
            )


def _classes(split: SplitRecord, audit: AuditRecord) -> Iterator[str]:
    if not split.labelled:
        return
    for test in split.tests:
        if (accuracy := audit.majority_accuracy[test]) >= 0.9:
            yield (
                f"Calling every flow '{audit.majority_class}' has an accuracy of "
                f"{accuracy:.1%} on '{test}': go by macro-F1 or average precision instead."
            )
        if new := audit.new_attacks[test]:
            kinds = "attacks" if split.normal else "classes"
            yield (
                f"Training lacks {len(new)} of the {kinds} in '{test}' ({some(new, 3)}; "
                f"{sum(new.values()):,} flows), which validation scores may not foretell: see "
                "`new_attack_recall`, and choose with `split.hold_out`."
            )
    few = [name for name, count in split.counts["validation"].items() if count < 10]
    if few:
        yield (
            f"Validation has fewer than 10 flows of {some(few, 3)}, so the ranking is noisy: add "
            "traffic, or set `split.folds`."
        )


def _payloads(split: SplitRecord, audit: AuditRecord) -> Iterator[str]:
    if not (payloads := audit.payloads):
        return
    if payloads["empty"] > 0.5:
        yield (
            f"{payloads['empty']:.0%} of the flows have no payload, and look alike to a network "
            "that reads payloads: join it with `handcrafted`."
        )
    if payloads["repeated"] > 0.4:
        yield (
            f"{payloads['repeated']:.0%} of the payloads repeat another, so a network may learn "
            "them by heart: test on captures from another day or site."
        )
    if payloads["addressed"] > 0.01 and split.about.protocol == "paper":
        yield (
            f"{payloads['addressed']:.0%} of the payloads hold their own flow's IP or MAC address, "
            "from which a model can tell the host: use `protocol: strict`, which blanks them."
        )
    for clock in payloads["clocks"][:3] if split.labelled else []:
        where = "" if clock["port"] is None else f" to port {clock['port']}"
        yield (
            f"In payloads{where}, the bytes at offset {some(clock['offsets'], 4)} rise with the "
            "time, so a model can learn when a class was recorded: trust only scores on other days."
        )
