"""Streams new captures or tables as a model's training data was read."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from netrep.capture.magic import is_capture
from netrep.datasets.reading import read_if_not_empty
from netrep.errors import NetrepError, some
from netrep.io.archives import on_disk
from netrep.io.batches import batches
from netrep.io.delimited import no_rows
from netrep.scoring.description import Description

BATCH = 1 << 16  # rows of a table; with fewer, each call's own cost would tell
IDENTIFIERS = "file flow row src_ip src_port dst_ip dst_port protocol start end packets".split()


class Reader:
    """Afterwards, `packets`, `skipped` and `empty_files` account for what was read."""

    def __init__(self, model: Description, files: Sequence[str], continuous: bool) -> None:
        self.model, self.files, self.continuous = model, files, continuous
        self.packets, self.skipped, self.empty_files = 0, Counter[str](), 0
        self.takes_captures = model.reader.format in ("capture", "demo")
        dataset = model.about.dataset
        for file in files:
            if not on_disk(Path(file)).stat().st_size or is_capture(file) == self.takes_captures:
                continue
            if not self.takes_captures:
                raise NetrepError(
                    f"{file} is a capture, but this model learned from the columns of '{dataset}' "
                    f"({some(model.features, 3)}), which netrep does not compute from packets: "
                    "give it such a table, or train on captures."
                )
            raise NetrepError(
                f"{file} is not a capture, and this model learned from the captures of "
                f"'{dataset}': give it pcap or pcapng files."
            )

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self._captures() if self.takes_captures else self._tables()

    def _captures(self) -> Iterator[pl.DataFrame]:
        from netrep.capture.meter import Summaries, meter, need_packets

        summaries: Summaries = {}
        settings = self.model.reader.flows.model_dump()
        yield from meter(self.files, summaries, continuous=self.continuous, **settings)
        need_packets(summaries)
        for summary in summaries.values():
            self.packets += summary["packets"]
            self.skipped.update(summary["skipped"])
            self.empty_files += not summary["packets"]

    def _tables(self) -> Iterator[pl.DataFrame]:
        format, options = self.model.reader.format, self._options()
        for file in self.files:
            # Through a file, because a reader starts again if a column turns out to be text.
            with tempfile.TemporaryDirectory() as scratch:
                facts = read_if_not_empty(Path(scratch), format, file, None, **options)
                self.skipped.update(facts["skipped"])
                if not facts["rows"]:
                    self.empty_files += 1
                    continue
                table = pl.scan_parquet(Path(scratch, "flows.parquet"), glob=False)
                for first, batch in batches(table.drop("row", strict=False), BATCH):
                    yield batch.collect().with_row_index("row", first + 1)
        if self.empty_files == len(self.files):
            raise no_rows(Path(self.files[0]))

    def _options(self) -> dict[str, Any]:
        """Return the settings that read a table as in training, and ignore its other columns."""
        reader, features = self.model.reader, self.model.features
        if reader.format != "table":
            return {}
        return {
            "text": reader.text + [name for name, kind in features.items() if kind == "String"],
            "decimal": reader.decimal,
            "expected": list(features),
            "numbers": [*features, *IDENTIFIERS, "proto"],
            "usual_decimals": reader.usual_decimals,
        }
