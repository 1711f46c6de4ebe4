"""Class names, however they are typed, and which of them are not attacks."""

from collections.abc import Iterable

import polars as pl

USUALLY_NORMAL = ("normal", "benign")


def tidy(labels: pl.Expr) -> pl.Expr:
    """Without padding or a final dot, and with 1.0 as 1. A blank is ''."""
    text = labels.cast(pl.String).fill_null("").str.normalize("NFKC")
    text = text.str.replace_all(r"[\s\p{C}]+", " ").str.strip_chars().str.strip_suffix(".")
    return text.str.replace(r"^(-?\d+)[.,]0+$", "${1}")


def key(labels: pl.Expr) -> pl.Expr:
    """Labels with one key are one class."""
    return tidy(labels).str.to_lowercase()


def keys(labels: Iterable[str]) -> list[str]:
    frame = pl.DataFrame({"label": list(labels)}, {"label": pl.String})
    return frame.select(key(pl.col("label"))).to_series().to_list()


def keyed(labels: pl.Series) -> pl.Series:
    """Each one's key, worked out once a spelling: those are few, where the rows are many."""
    spellings = (labels := labels.fill_null("")).unique()
    return labels.replace(spellings, keys(spellings))


def normal_keys(found: Iterable[str], configured: list[str] | None) -> list[str]:
    """The `normal` setting; without it, the classes whose names leave no doubt."""
    if configured is not None:
        return keys(configured)
    present = set(found)
    for no, yes in (("0", "1"), ("false", "true")):
        if present <= {no, yes}:
            return [no]
    return list(USUALLY_NORMAL)
