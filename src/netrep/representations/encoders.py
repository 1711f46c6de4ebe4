"""The category encoders that need no labels, as tables with a row for each category."""

import warnings

import category_encoders
import numpy as np
import pandas as pd

from netrep.errors import NetrepError

ENCODERS = {
    "backward-difference": ("BackwardDifferenceEncoder", {}),
    "base-n": ("BaseNEncoder", {}),  # its base is 2, as in the papers' tables
    "binary": ("BinaryEncoder", {}),
    "hashing": ("HashingEncoder", {"max_process": 1}),
    "helmert": ("HelmertEncoder", {}),
    "one-hot": ("OneHotEncoder", {}),
    "ordinal": ("OrdinalEncoder", {}),
    "polynomial": ("PolynomialEncoder", {}),
    "sum": ("SumEncoder", {}),
}
NARROW = ("base-n", "binary", "hashing", "ordinal")
MOST_CATEGORIES = 20_000  # of one column, for the encoders that make a column of each
MOST_DEGREES = 100  # beyond, the polynomials' powers overflow


def table_of(encoding: str, name: str, categories: list[str]) -> np.ndarray:
    """Return a row of codes for each category, and a last row for any category that is not among
    these.
    """
    most = MOST_DEGREES if encoding == "polynomial" else MOST_CATEGORIES
    if encoding not in NARROW and len(categories) > most:
        raise NetrepError(
            f"'{name}' has {len(categories):,} categories, and {encoding} takes {most:,}: "
            "choose another encoding, or list the column under `drop`."
        )
    kind, options = ENCODERS[encoding]
    values = pd.DataFrame({"value": [*categories, "\0new"]}, dtype=object)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        encoder = getattr(category_encoders, kind)(cols=["value"], **options).fit(values[:-1])
        table = encoder.transform(values).drop(columns="intercept", errors="ignore")
    return table.to_numpy(np.float32)
