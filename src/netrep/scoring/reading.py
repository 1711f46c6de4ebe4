"""Streams new captures or tables as a model's training data was read."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import polars as pl

from netrep.archives import open_source
from netrep.errors import NetrepError, some
from netrep.published import READERS

BATCH = 1 << 14  # flows; with fewer, each call's own cost would tell
CAPTURE_MARKS = bytes.fromhex("d4c3b2a1 a1b2c3d4 4d3cb2a1 a1b23c4d 0a0d0d0a")


def is_capture(file: str | Path) -> bool:
    with open_source(Path(file)) as stream:
        mark = stream.read(4)
    return len(mark) == 4 and CAPTURE_MARKS.find(mark) % 4 == 0


class Reader:
    """Afterwards, `packets` and `skipped` account for what was read."""

    def __init__(self, model: dict[str, Any], files: Sequence[str], continuous: bool) -> None:
        self.model, self.files, self.continuous = model, files, continuous
        self.packets, self.skipped = 0, Counter[str]()
        self.takes_captures = model["reader"]["format"] in ("capture", "demo")
        dataset = model["about"]["dataset"]
        for file in files:
            if is_capture(file) == self.takes_captures:
                continue
            if not self.takes_captures:
                raise NetrepError(
                    f"{file} is a capture, but this model learned from the columns of '{dataset}' "
                    f"({some(model['features'], 3)}), which netrep does not compute from packets: "
                    "give it such a table, or train on captures."
                )
            raise NetrepError(
                f"{file} is not a capture, and this model learned from the captures of "
                f"'{dataset}': give it pcap or pcapng files."
            )

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self._captures() if self.takes_captures else self._tables()

    def _captures(self) -> Iterator[pl.DataFrame]:
        from netrep.capture.meter import Summaries, meter, recordings

        summaries: Summaries = {}
        waiting: list[pl.DataFrame] = []
        for recording in recordings(self.files, self.continuous):
            for table in meter(recording, summaries, **self.model["reader"]["flows"]):
                waiting.append(table)
                if sum(map(len, waiting)) >= BATCH:
                    yield pl.concat(waiting)
                    waiting.clear()
        for summary in summaries.values():
            self.packets += summary["packets"]
            self.skipped.update(summary["skipped"])
        if waiting:
            yield pl.concat(waiting)

    def _tables(self) -> Iterator[pl.DataFrame]:
        reader, features = self.model["reader"], self.model["features"]
        options = {}
        if reader["format"] == "table":
            text = [name for name, kind in features.items() if kind == "String"]
            options = {"text": text, "decimal": reader["decimal"], "expected": list(features)}
        read = resolve_name(f"netrep.datasets.{READERS[reader['format']]}:run")
        for file in self.files:
            # Through a file, because a reader starts again if a column turns out to be text.
            with tempfile.TemporaryDirectory() as scratch:
                self.skipped.update(read(Path(scratch), file, None, **options)["skipped"])
                table = pl.scan_parquet(Path(scratch, "flows.parquet"), glob=False)
                numbered = table.drop("row", strict=False).with_row_index("row", 1)
                yield from numbered.collect_batches(chunk_size=4 * BATCH)
