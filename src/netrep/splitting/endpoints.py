"""Who talks to whom. Only `new-conversation` and the summary of alarms see this."""

import polars as pl

FIRST_PASSING_PORT = 32768  # from here on, systems hand out ports at random


def conversations(flows: pl.DataFrame) -> pl.DataFrame:
    """Return each flow's `client`, `server` and `service`.

    They are null for a table without addresses.
    """

    def column(name: str) -> pl.Expr:
        return (
            pl.col(name) if name in flows.columns else pl.repeat(None, len(flows), dtype=pl.String)
        )

    port = column("dst_port").cast(pl.Int64, strict=False).clip(upper_bound=FIRST_PASSING_PORT)
    protocol = column("protocol" if "protocol" in flows.columns else "proto").cast(pl.String)
    return flows.select(
        client=column("src_ip").cast(pl.String),
        server=column("dst_ip").cast(pl.String),
        service=pl.concat_str(protocol, port, separator="/", ignore_nulls=True),
    )
