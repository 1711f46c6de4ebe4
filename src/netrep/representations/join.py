"""The job of `a+b`: its members' matrices, side by side."""

from pathlib import Path

import numpy as np

from netrep.store import parts
from netrep.store.records import JoinRecord, MatrixRecord
from netrep.store.settings import JoinSettings


def job(out: Path, settings: JoinSettings) -> JoinRecord:
    members = settings.members
    for part in ["train", *parts.held_out(settings.split)]:
        np.save(out / f"{part}.npy", np.hstack([parts.matrix(member, part) for member in members]))
    records, columns = list(map(MatrixRecord.read, members)), []
    for record in records:
        numbered = [f"{record.about.representation}#{at}" for at in range(record.width)]
        columns += record.columns or numbered
    return JoinRecord(
        settings=settings,
        members=members,
        width=len(columns),
        columns=columns,
        fit_seconds=sum(record.fit_seconds for record in records),
    )
