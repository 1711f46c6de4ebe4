"""The job of `a+b`: its members' matrices, side by side."""

from pathlib import Path
from typing import Any

import numpy as np

from netrep import parts
from netrep.records import read_record


def run(out: Path, split: str, members: list[str]) -> dict[str, Any]:
    for part in ["train", *parts.held_out(split)]:
        np.save(out / f"{part}.npy", np.hstack([parts.matrix(member, part) for member in members]))
    records = list(map(read_record, members))
    columns = [
        name
        for record in records
        for name in record.get("columns")
        or (f"{record['about']['representation']}#{at}" for at in range(record["width"]))
    ]
    seconds = sum(record["fit_seconds"] for record in records)
    return {"members": members, "width": len(columns), "columns": columns, "fit_seconds": seconds}
