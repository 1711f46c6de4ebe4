"""Labels flows metered from ISCX2012's captures by its XML flows.

The two were cut by different meters, so a flow takes the label of any XML flow that has the same
endpoints, either way round, and overlaps it in time.
"""

from pathlib import Path

import polars as pl

from netrep.store.facts import LabelFacts
from netrep.store.records import LabelRecord
from netrep.store.settings import LabelSettings

SLACK = pl.duration(seconds=1, time_unit="ns")  # the XML's times are whole seconds
TRANSPORTS = {"tcp_ip": 6, "udp_ip": 17}


def job(out: Path, settings: LabelSettings) -> LabelRecord:
    return LabelRecord(settings=settings, **run(out, settings.flows, settings.xml))


def run(out: Path, flows: str, xml: list[str]) -> LabelFacts:
    protocol = pl.col("protocol")
    transport = pl.when(protocol.is_in(list(TRANSPORTS.values()))).then(protocol).otherwise(0)
    ours = _keyed([flows], transport).with_row_index().sort("end").collect()
    listed = _keyed(xml, protocol.replace_strict(TRANSPORTS, default=0), "label")
    known = listed.join(ours.lazy(), on="key", how="semi").drop_nulls().sort("start").collect()

    attacks = _overlapping(ours, known.filter(pl.col("label") != "normal"))
    attacks.fill_null("normal").to_frame().write_parquet(out / "labels.parquet")
    return {"matched": _overlapping(ours, known).count()}


def _keyed(folders: list[str], transport: pl.Expr, *more: str) -> pl.LazyFrame:
    ends = [
        pl.format(
            "{} {}",
            f"{end}_ip",
            pl.when(transport > 0).then(f"{end}_port").cast(pl.Int32).fill_null(0),
        )
        for end in ("src", "dst")
    ]
    key = pl.format("{} {} {}", transport, pl.min_horizontal(ends), pl.max_horizontal(ends))
    table = pl.scan_parquet([Path(folder, "flows.parquet") for folder in folders], glob=False)
    return table.select("start", "end", *more, key=key)


def _overlapping(ours: pl.DataFrame, known: pl.DataFrame) -> pl.Series:
    """Return a label for each flow, or null.

    That takes one look-up a flow, however often its endpoints recur.
    """
    reach = pl.col("end").cum_max().over("key")
    known = known.select(
        "key",
        begun=pl.col("start") - SLACK,
        reach=reach + SLACK,
        label=pl.when(pl.col("end") == reach).then("label").forward_fill().over("key"),
    )
    joined = ours.join_asof(
        known, left_on="end", right_on="begun", by="key", check_sortedness=False
    )
    return joined.sort("index").select(pl.when(pl.col("reach") >= pl.col("start")).then("label"))[
        "label"
    ]
