"""Writes scores as they come, and sums them up."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from netrep.errors import NetrepError, some
from netrep.io.overwriting import check_replaceable
from netrep.io.spreadsheets import write_csv
from netrep.scoring import incidents
from netrep.scoring.model import Model
from netrep.scoring.reading import IDENTIFIERS, Reader
from netrep.scoring.screening import Screen
from netrep.store.files import atomic

SUFFIXES = (".csv", ".parquet", ".jsonl")
SHOWN = 10
COLUMNS = {
    *IDENTIFIERS,
    "prediction",
    "score",
    "alarm",
    "alarms",
    "reason",
}  # of scores or incidents


@dataclass
class Summary:
    reader: Reader
    screen: Screen
    classes: Counter[str] = field(default_factory=Counter)
    alarms: int | None = None
    incidents: pl.DataFrame | None = None

    def lines(self) -> Iterator[str]:
        reader, flows = self.reader, self.classes.total()
        yield f"{flows:,} flows: " + some(f"{n:,} {name}" for name, n in self.classes.most_common())
        skipped = some(f"{count:,} {reason}" for reason, count in reader.skipped.most_common())
        if reader.takes_captures:
            share = reader.skipped.total() / reader.packets
            yield (
                f"Not examined: {share:.1%} of {reader.packets:,} packets"
                + (f" ({skipped})" if share else "")
            )
        elif skipped:
            yield f"Lines that are no rows: {skipped}"
        if reader.empty_files:
            yield f"Empty, and left out: {reader.empty_files:,} of {len(reader.files):,} files"
        yield from (f"Warning: {warning}" for warning in self.screen.warnings())
        if self.alarms is None:
            yield "No alarms: this model names classes, and none of them is known as `normal`."
        else:
            merged = "" if self.incidents is None else f", in {len(self.incidents):,} incidents"
            yield f"{self.alarms:,} alarms ({self.alarms / max(flows, 1):.2%} of the flows){merged}"
        for row in (
            [] if self.incidents is None else self.incidents.head(SHOWN).iter_rows(named=True)
        ):
            line = (
                f"  {row['start']:%Y-%m-%d %H:%M:%S} to {row['end']:%H:%M:%S} UTC  "
                f"{row['src_ip']} > {row['dst_ip']}  {row['alarms']:,} x  {row['reason']}"
            )
            yield "".join(sign if sign.isprintable() else "?" for sign in line)


def check_output(path: Path, inputs: list[Path]) -> None:
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise NetrepError(f"Cannot write {path}: end its name in one of {some(SUFFIXES)}.")
    check_replaceable(path, inputs, lambda columns: "score" in columns and columns <= COLUMNS)


def write_scores(model: Model, reader: Reader, path: Path) -> Summary:
    summary = Summary(reader, Screen(model.description))
    with writing(path) as write:
        for table in model.stream(reader, summary.screen):
            write(table)
            summary.classes.update(dict(table["prediction"].value_counts().iter_rows()))
            if "alarm" not in table.columns:
                continue
            alarms = table.filter("alarm")
            summary.alarms = (summary.alarms or 0) + len(alarms)
            has_times = all(isinstance(table.schema.get(n), pl.Datetime) for n in ("start", "end"))
            if has_times and {"src_ip", "dst_ip"} <= set(table.columns):
                before = [] if summary.incidents is None else [summary.incidents]
                summary.incidents = incidents.merged(
                    pl.concat([*before, incidents.of_alarms(alarms)])
                )
    return summary


@contextmanager
def writing(path: Path) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Yield a function that appends a piece to the output file.

    Every piece gets the first one's columns.
    """
    suffix, schema = path.suffix.lower(), pl.Schema()

    def alike(table: pl.DataFrame) -> pl.DataFrame:
        schema.update(schema or table.schema)
        filled = pl.concat([pl.DataFrame(schema=schema), table], how="diagonal_relaxed")
        return filled.select(schema.names()).cast(schema, strict=False)

    with atomic(path) as draft:
        if suffix == ".parquet":
            from netrep.io.parquet import Writer

            with Writer(draft) as writer:
                yield lambda table: writer.add(alike(table))
            return
        with draft.open("wb") as file:

            def write(table: pl.DataFrame) -> None:
                is_first = not schema
                if suffix == ".csv":
                    write_csv(alike(table), file, header=is_first)
                else:
                    alike(table).write_ndjson(file)

            yield write
