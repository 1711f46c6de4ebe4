"""Streams new captures or tables as a model's training data was read."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import polars as pl

from netrep.capture.magic import is_capture
from netrep.errors import NetrepError, some
from netrep.published import READERS

BATCH = 1 << 16  # rows; with fewer, each call's own cost would tell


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
        from netrep.capture.meter import Summaries, meter

        summaries: Summaries = {}
        settings = self.model["reader"]["flows"]
        yield from meter(self.files, summaries, continuous=self.continuous, **settings)
        for summary in summaries.values():
            self.packets += summary["packets"]
            self.skipped.update(summary["skipped"])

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
                yield from numbered.collect_batches(chunk_size=BATCH)
