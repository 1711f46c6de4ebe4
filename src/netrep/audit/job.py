"""The audit of one split: facts, and findings that say what to do about them."""

from pathlib import Path

import polars as pl

from netrep.audit import payloads
from netrep.audit.findings import findings
from netrep.audit.shortcuts import best_features
from netrep.progress import log
from netrep.store import parts
from netrep.store.facts import Repeats
from netrep.store.records import AuditRecord, SplitRecord
from netrep.store.settings import AuditSettings


def job(out: Path, settings: AuditSettings) -> AuditRecord:
    split, record = settings.split, SplitRecord.read(settings.split)
    named = list(record.settings.tests)
    flows = {part: _flows(split, part) for part in ["train", *parts.held_out(split)]}
    labels = {
        part: pl.read_parquet(Path(split, f"{part}.labels.parquet"), glob=False).with_columns(
            row=table.hash_rows()
        )
        for part, table in flows.items()
    }
    own = [part for part in flows if part not in named]
    # What netrep split counts as one, and each named test set as another.
    sets = {"files": pl.concat(labels[part] for part in own)} | {n: labels[n] for n in named}
    trained = labels["train"]["attack"].unique().implode()
    majority = max(record.counts["train"], key=lambda name: record.counts["train"][name])
    is_new = ~pl.col("normal") & ~pl.col("attack").is_in(trained)
    audit = AuditRecord(
        settings=settings,
        sets={name: _repeats(table) for name, table in sets.items()},
        majority_class=majority,
        majority_accuracy={
            part: float((labels[part]["target"] == majority).to_numpy().mean())
            for part in parts.held_out(split)
        },
        new_attacks={
            test: dict(labels[test].filter(is_new)["attack"].value_counts().sort("attack").rows())
            for test in record.tests
        },
        shortcuts=best_features(
            *((flows[part], parts.classes(split, part)) for part in ("train", "validation"))
        ),
    )
    if "@payload" in flows["train"].columns:
        columns = flows["train"].select(pl.col("^(@?payload|dst_port)$")).columns
        joined = pl.concat(flows[part].select(columns) for part in own).hstack(sets["files"])
        audit.payloads = payloads.audit(joined)
    audit.findings = findings(record, audit)
    for sentence in audit.findings:
        log.warning(sentence)
    return audit


def _flows(split: str, part: str) -> pl.DataFrame:
    table = pl.scan_parquet(Path(split, f"{part}.parquet"), glob=False)
    if table.collect_schema().get("payload") != pl.Binary:
        return table.collect()
    return payloads.shortened(table)


def _repeats(labels: pl.DataFrame) -> Repeats:
    sizes = labels.group_by("row", "target").len()
    mixed = sizes.filter(pl.len().over("row") > 1)
    total = int(mixed["len"].sum())
    return {
        "rows": len(labels),
        "duplicates": len(labels) - labels.select("row", "attack").n_unique(),
        "conflicting": total,
        "unreachable": total - int(mixed.group_by("row").agg(pl.col("len").max())["len"].sum()),
    }
