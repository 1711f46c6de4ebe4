"""The audit of one split: facts, and findings that say what to do about them."""

from pathlib import Path
from typing import Any

import polars as pl

from netrep import parts
from netrep.audit import payloads
from netrep.audit.findings import findings
from netrep.audit.shortcuts import best_features
from netrep.progress import log
from netrep.records import read_record


def run(out: Path, split: str) -> dict[str, Any]:
    record = read_record(split)
    named = list(record["settings"]["tests"])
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
    majority = max(record["counts"]["train"], key=record["counts"]["train"].get)
    facts: dict[str, Any] = {
        "sets": {name: _repeats(table) for name, table in sets.items()},
        "majority": {
            "class": majority,
            "accuracy": {
                p: (labels[p]["target"] == majority).mean() for p in parts.held_out(split)
            },
        },
        "new_attacks": {
            test: dict(
                labels[test]
                .filter(~pl.col("normal"), ~pl.col("attack").is_in(trained))["attack"]
                .value_counts()
                .sort("attack")
                .iter_rows()
            )
            for test in record["tests"]
        },
        "shortcuts": best_features(
            *((flows[part], parts.classes(split, part)) for part in ("train", "validation"))
        ),
    }
    if "@payload" in flows["train"].columns:
        columns = flows["train"].select(pl.col("^(@?payload|dst_port)$")).columns
        joined = pl.concat(flows[part].select(columns) for part in own).hstack(sets["files"])
        facts["payloads"] = payloads.audit(joined)
    found = findings(record, facts)
    for sentence in found:
        log.warning(f"audit: {sentence}")
    return facts | {"findings": found}


def _flows(split: str, part: str) -> pl.DataFrame:
    table = pl.scan_parquet(Path(split, f"{part}.parquet"), glob=False)
    if table.collect_schema().get("payload") != pl.Binary:
        return table.collect()
    return payloads.shortened(table)


def _repeats(labels: pl.DataFrame) -> dict[str, int]:
    """`conflicting` rows have an equal in another class; `unreachable` of them no model gets."""
    sizes = labels.group_by("row", "target").len()
    mixed = sizes.filter(pl.len().over("row") > 1)
    total = int(mixed["len"].sum())
    return {
        "rows": len(labels),
        "duplicates": len(labels) - labels.select("row", "attack").n_unique(),
        "conflicting": total,
        "unreachable": total - int(mixed.group_by("row").agg(pl.col("len").max())["len"].sum()),
    }
