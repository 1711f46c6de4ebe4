"""Class names, however they are typed, and which of them are not attacks."""

from collections.abc import Iterable

import polars as pl

MOST_CLASSES = 1000  # of a multiclass task; a model stores a score for each flow and class
USUALLY_NORMAL = ("normal", "benign")


def tidy(labels: pl.Expr) -> pl.Expr:
    """Remove the labels' padding and final dots, and write 1.0 as 1. A blank becomes ''."""
    text = labels.cast(pl.String).fill_null("").str.normalize("NFKC")
    text = text.str.replace_all(r"[\s\p{C}]+", " ").str.strip_chars().str.strip_suffix(".")
    return text.str.replace(r"^(-?\d+)[.,]0+$", "${1}")


def key(labels: pl.Expr) -> pl.Expr:
    """Return each label's key. Labels with the same key are one class."""
    return tidy(labels).str.to_lowercase()


def keys(labels: Iterable[str]) -> list[str]:
    frame = pl.DataFrame({"label": list(labels)}, {"label": pl.String})
    return frame.select(key(pl.col("label"))).to_series().to_list()


def keyed(labels: pl.Series) -> pl.Series:
    """Return each label's key.

    It is worked out once for each spelling, since those are few and the rows are many.
    """
    spellings = (labels := labels.fill_null("")).unique()
    return labels.replace(spellings, keys(spellings))


def normal_keys(found: Iterable[str], configured: list[str] | None) -> list[str]:
    """Return the keys of the `normal` setting, or without it, of the classes whose names leave no
    doubt.
    """
    if configured is not None:
        return keys(configured)
    present = set(found)
    for no, yes in (("0", "1"), ("false", "true")):
        if present <= {no, yes}:
            return [no]
    return list(USUALLY_NORMAL)
