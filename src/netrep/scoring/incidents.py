"""Merges alarms into incidents: those between two hosts with no long silence among them."""

import polars as pl

SILENCE = pl.duration(minutes=5)
PAIR = "first_host", "second_host"


def of_alarms(alarms: pl.DataFrame) -> pl.DataFrame:
    """Return each alarm as an incident of its own."""
    return alarms.select(
        "start", "end", "src_ip", "dst_ip", pl.lit(1, pl.Int64).alias("alarms"), "score", "reason"
    )


def merged(incidents: pl.DataFrame) -> pl.DataFrame:
    """Merge incidents, and sort them by highest score.

    Each keeps its first alarm's direction, and its highest alarm's reason.
    """
    hosts = {
        PAIR[0]: pl.min_horizontal("src_ip", "dst_ip"),
        PAIR[1]: pl.max_horizontal("src_ip", "dst_ip"),
    }
    is_new = (pl.col("start") - pl.col("end").cum_max().shift().over(PAIR) > SILENCE).fill_null(
        True
    )
    return (
        incidents.with_columns(**hosts)
        .sort(*PAIR, "start", "src_ip", "reason")
        .group_by(is_new.cum_sum().alias("number"))
        .agg(
            pl.col("start").min(),
            pl.col("end").max(),
            pl.col("src_ip", "dst_ip").first(),
            pl.col("alarms").sum(),
            pl.col("score").max(),
            pl.col("reason").get(pl.col("score").arg_max()),
        )
        .sort(-pl.col("score"), "start", "src_ip", "dst_ip")
        .drop("number")
    )
