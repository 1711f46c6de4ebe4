"""Which columns of a flow table may be features."""

import re

import polars as pl

from netrep.errors import NetrepError, some, suggest
from netrep.io.names import plain

GLIMPSE = 1000  # values that are looked at
# For the representations that read them; the others pass over them.
RAW = {"payload": pl.Binary, "packet_sizes": pl.Array, "packet_gaps": pl.Array}
OCTETS = r"\d{1,3}(\.\d{1,3}){3}"
ADDRESS_OR_TIME = (
    rf"(?i)^({OCTETS}(:\d+)?$|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*$"  # IPv6, MAC and clock times too
    r"|\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|(\w{3},? )?\d{1,2}[- ][a-z]{3,9},?[- ]\d{2,4}"
    r"|(\w{3} )?[a-z]{3,9} +\d{1,2},? \d)"
)
END = "(src|source|s|dst|dest|destination|d|client|server)"
# Matched against names without their underscores.
NAMES = {
    "row id": (
        r"unnamed.*|generated|(flow|row|record|pkseq|u|expiration)?id|index|no|row|flow|file"
        rf"|vlan(id)?|{END}(mac|oui)(addr|address)?|eth(src|dst)"
    ),
    "label": (
        r"(binary|multi|multiclass|detailed|sub)?(label|class|category)(name|id)?"
        r"|(is)?(attack|anomaly|malicious)(cat|category|type|name|label|family)?"
        r"|tag|target|type|difficulty|attempted(category)?"
    ),
    "identifier": (
        rf"(ipv[46])?{END}(ip|addr|address|ipaddr|ipaddress)|ip(src|dst)|src|dst|source|destination"
        r"|id(orig|resp)h|idorigp|(l4|tcp|udp)?(src|source|s|client)port"
        r"|ts|[sl]time|frametime.*|.*timestamp|.*(first|last)seenms|flow(start|end)milliseconds"
        r"|(flow)?(start|end|stop|first|last)?(date|time|datetime)|start|end"
    ),
}


def role(column: pl.Series) -> str:
    """Return a column's role.

    A 'row id' or 'label' is never a feature, and an 'identifier' is one only under the paper
    protocol.
    """
    for found, pattern in NAMES.items():
        if re.fullmatch(pattern, column.name.partition("#")[0].replace("_", "")):
            return found
    if column.dtype.is_temporal():
        return "identifier"
    if column.dtype == pl.String:
        looks = column.drop_nulls().head(GLIMPSE).str.contains(ADDRESS_OR_TIME)
        if 2 * looks.sum() > len(looks):
            return "identifier"
    return "feature"


def choose_features(
    tables: list[pl.DataFrame], protocol: str, drop: list[str], keep: list[str]
) -> tuple[pl.Schema, dict[str, list[str]]]:
    """Return the features with their types, and the other columns by the reason for leaving them
    out.
    """
    names = list(dict.fromkeys(name for table in tables for name in table.columns))
    names = [name for name in names if name not in ("label", "attack", "file")]
    dropped, kept = _named(drop, names, "drop"), _named(keep, names, "keep")
    features, left_out = pl.Schema(), dict[str, list[str]]()
    by_name = [table.to_dict() for table in tables]
    for name in names:
        found = [columns[name] for columns in by_name if name in columns]
        filled = [column for column in found if column.count()]
        reason = "feature" if name in kept else role(filled[0]) if filled else "empty"
        is_text = any(column.dtype == pl.String for column in filled)
        if is_text and "payload" in name and name not in kept:  # a model stores its categories
            reason = "payload as text"
        if name in dropped:
            reason = "dropped"
        elif len(found) < len(tables):  # its gaps would tell the files apart
            reason = "not in every file"
        elif not all(_is_usable(column) for column in filled):
            reason = "neither number nor text"
        if reason != "feature" and (reason, protocol) != ("identifier", "paper"):
            left_out.setdefault(reason, []).append(name)
        elif found[0].dtype == RAW.get(name):
            features[name] = found[0].dtype
        else:
            is_number = all(column.dtype.is_numeric() for column in filled)
            features[name] = pl.Float32 if is_number else pl.String
    need_features(features, left_out)
    return features, left_out


def need_features(features: pl.Schema, left_out: dict[str, list[str]]) -> None:
    if not simple(features):
        raise NetrepError(
            f"No column is left as a feature ({told(left_out)}): name some under `keep`."
        )


def simple(schema: pl.Schema) -> list[str]:
    """Return the names of the features that are numbers or categories."""
    return [n for n, kind in schema.items() if kind in (pl.Float32, pl.String) and n[0] != "@"]


def told(left_out: dict[str, list[str]]) -> str:
    return "; ".join(f"{some(columns)} ({reason})" for reason, columns in left_out.items())


def select_features(table: pl.DataFrame, features: pl.Schema) -> pl.DataFrame:
    columns, given = [], table.to_dict()
    for name, dtype in features.items():
        if name not in given:
            raise NetrepError(
                f"{table[0, 'file']} lacks the column '{name}': add it, or list it under `drop`."
            )
        column = given[name]
        if column.dtype.is_temporal():
            column = column.dt.to_string().str.head(19)  # to the second, as Table 6 has it
        elif column.dtype.is_numeric() and dtype == pl.String:
            column = column.cast(pl.String).str.strip_suffix(".0")
        try:
            columns.append(column.cast(dtype))
        except pl.exceptions.PolarsError:
            raise NetrepError(
                f"Column '{name}' holds numbers in the training files but not in "
                f"{table[0, 'file']}: correct it, or list it under `text` or `drop`."
            ) from None
    return pl.DataFrame(columns)


def _is_usable(column: pl.Series) -> bool:
    dtype = column.dtype
    is_raw = dtype == RAW.get(column.name)
    return is_raw or dtype.is_numeric() or dtype.is_temporal() or dtype == pl.String


def _named(asked: list[str], names: list[str], setting: str) -> set[str]:
    found = {name if name in names else plain(name) for name in asked}
    if unknown := found - set(names):
        name = min(unknown)
        raise NetrepError(f"`{setting}` names no feature column '{name}': {suggest(name, names)}")
    return found
