"""Joins a dataset's flow tables, a batch at a time, so that a sample needs only its own memory.

Beside the features, columns whose names start with @ hold what only the split may see.
"""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import polars.selectors as cs

from netrep.datasets import classes
from netrep.datasets.columns import GLIMPSE, select_features, simple
from netrep.errors import NetrepError, some
from netrep.io.batches import batches
from netrep.splitting.blanking import ADDRESSES, blank_addresses
from netrep.splitting.endpoints import conversations
from netrep.store.records import MeterRecord
from netrep.store.settings import Source

FEATURES = pl.exclude("^@.*$")
BATCH = 1 << 16  # rows
COLUMNS_AT_ONCE = 64


def glimpse(source: Source) -> pl.DataFrame:
    """Return the first values of each column, which are enough to tell its role."""
    table = _scan(source)
    start = table.head(GLIMPSE).collect()
    columns = {column.name: column for column in start}
    if len(start) == GLIMPSE:  # a column with gaps may have its values further down
        gappy = [name for name, column in columns.items() if column.has_nulls()]
        for first in range(0, len(gappy), COLUMNS_AT_ONCE):
            some_gappy = table.select(cs.by_name(gappy[first : first + COLUMNS_AT_ONCE]))
            values = some_gappy.select(pl.all().drop_nulls().head(GLIMPSE).implode()).collect()
            for column in values:
                found = column[0]
                columns[column.name] = found.extend_constant(None, GLIMPSE - len(found))
    return pl.DataFrame(columns)


def read_answers(sources: list[Source], normal: list[str] | None) -> pl.DataFrame:
    """Return the @ columns of every row."""
    parts = []
    for number, source in enumerate(sources):
        table = _scan(source)
        schema = table.collect_schema()
        has_times = isinstance(schema.get("start"), pl.Datetime)
        part = table.select(
            file=_file_names(source),
            source=number,
            row=pl.int_range(pl.len()),
            label=pl.col("label").cast(pl.String).fill_null(""),
            attack=pl.col("attack") if "attack" in schema else pl.lit(None, pl.String),
            time=pl.col("start").dt.epoch("ns") if has_times else pl.lit(None, pl.Int64),
        ).collect()
        spellings = part.select(pl.col("label").unique()).with_columns(
            tidy=classes.tidy(pl.col("label"))
        )
        tidy = pl.col("label").replace(spellings["label"], spellings["tidy"])
        part = part.with_columns(tidy, pl.col("attack").fill_null(tidy.str.to_lowercase()))
        if "" not in (normal or []) and len(blank := part.filter(label="")):
            raise NetrepError(
                f"{blank[0, 'file']} has {len(blank):,} rows without a label, from row "
                f"{blank[0, 'row'] + 1:,} on: remove them, fill them in, or add '' to `normal`."
            )
        parts.append(part.with_columns(pl.col("label").replace("", "normal")))
    if not sum(map(len, parts)):
        captures = (name for source in sources for name in source.names)
        raise NetrepError(f"No packet of {some(captures, 3)} is in a flow: capture IP traffic.")
    answers = pl.concat(parts).with_columns(pl.col("label").str.to_lowercase().alias("class"))
    return answers.select(pl.all().name.prefix("@"))


def _file_names(source: Source) -> pl.Expr:
    """A flow table has the paths that its files had when it was made, and they may have moved."""
    if not source.labels:
        return pl.lit(source.names[0])
    return pl.col("file").replace(MeterRecord.read(source.flows).settings.captures, source.names)


def with_features(
    answers: pl.DataFrame, sources: list[Source], features: pl.Schema, protocol: str
) -> pl.DataFrame:
    """Add the flows' features.

    A payload's hash stands in for it, since a dataset's payloads may not fit in memory.
    """
    parts = []
    for chosen, table in _batches(answers, sources):
        part = select_features(table, features)
        addressed: pl.Series | bool = False
        if features.get("payload") == pl.Binary:
            blanked = blank_addresses(table)
            addressed = blanked != part["payload"].fill_null(b"")
            seen = pl.lit(blanked if protocol == "strict" else part["payload"])
            part = part.with_columns(payload=pl.when(seen.is_not_null()).then(seen.hash()))
        known = conversations(table).with_columns(addressed=pl.lit(addressed))
        parts.append(part.hstack(chosen).hstack(known.select(pl.all().name.prefix("@"))))
    return pl.concat(parts)


def with_payloads(
    flows: pl.DataFrame, sources: list[Source], protocol: str
) -> Iterator[pl.DataFrame]:
    """Yield the features of these flows, a few at a time, with the payloads back in their place."""
    if flows.schema.get("payload") != pl.UInt64:
        yield flows.select(FEATURES)
        return
    for chosen, table in _batches(flows, sources, ["payload", *ADDRESSES]):
        payloads = table["payload"]
        if protocol == "strict":
            rows = chosen["@addressed"].arg_true()
            payloads = payloads.fill_null(b"").scatter(rows, blank_addresses(table[rows]))
        yield chosen.select(FEATURES).with_columns(payloads)


def _batches(
    flows: pl.DataFrame, sources: list[Source], columns: list[str] | None = None
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Yield batches of the flows, which must be in their files' order, each with its rows of the
    flow table.
    """
    start = 0
    for count, number in flows["@source"].rle().struct.unnest().iter_rows():
        mine, start = flows.slice(start, count), start + count
        table, rows = _scan(Source(flows=sources[number].flows)), mine["@row"].to_numpy()
        if columns:
            table = table.select(cs.by_name(columns, require_all=False))
        for first, batch in batches(table, BATCH):
            low, high = rows.searchsorted([first, first + BATCH])
            if low < high:
                yield mine[low:high], batch.collect()[rows[low:high] - first]


def restated_labels(flows: pl.DataFrame, normal: list[str]) -> list[str]:
    """Return the columns that are the label by another name: they have one value a class, or finer
    names for attacks.
    """
    columns = simple(flows.schema)
    if len(flows) < 10 * flows["@class"].n_unique():  # so few rows would agree by chance
        return []
    order = flows["@class"].arg_sort()
    sorted_classes = flows["@class"].gather(order)
    is_same_class = sorted_classes == sorted_classes.shift()
    is_normal = flows["@class"].is_in(normal)

    def restates(column: pl.Series) -> bool:
        if _is_constant(column):
            return False
        # Each of the two ways needs one value among the normal flows, which few columns have.
        if is_normal.any() and not _is_constant(column.filter(is_normal)):
            return False
        values = column.gather(order)
        if not (values.ne_missing(values.shift()) & is_same_class).any():
            return True
        pairs = pl.DataFrame([column, flows["@class"]])
        is_text = column.dtype == pl.String and is_normal.any()
        return is_text and pairs.n_unique() == column.n_unique()

    return [name for name in columns if restates(flows[name])]


def _is_constant(column: pl.Series) -> bool:
    return bool(column.eq_missing(column[:1]).all())


def _scan(source: Source) -> pl.LazyFrame:
    table = pl.scan_parquet(Path(source.flows, "flows.parquet"), glob=False)
    if source.labels:
        labels = pl.read_parquet(Path(source.labels, "labels.parquet"), glob=False)
        table = pl.concat([table, labels.lazy()], how="horizontal")
    return table
