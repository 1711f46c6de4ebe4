"""Writes a table that is too large to hold, piece by piece."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import polars as pl
import pyarrow.parquet as pq

ROW_GROUP = 1 << 14


class Writer:
    """Writes a Parquet file in pieces.

    Small pieces are gathered first, and one is written while the caller makes the next.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.rows = 0
        self.waiting: list[pl.DataFrame] = []
        self.writer: pq.ParquetWriter | None = None
        self.thread = ThreadPoolExecutor(1)
        self.writing: Future[None] | None = None

    def add(self, table: pl.DataFrame) -> None:
        self.rows += len(table)
        self.waiting.append(table)
        if sum(map(len, self.waiting)) >= ROW_GROUP:
            self._flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        try:
            if self.waiting and error[0] is None:
                self._flush()
            self._wait()
        finally:
            self.thread.shutdown()
            if self.writer:
                self.writer.close()

    def _wait(self) -> None:
        if self.writing:
            self.writing.result()

    def _flush(self) -> None:
        table = pl.concat(self.waiting).to_arrow()
        self.waiting.clear()
        if self.writer is None:
            # Dictionaries and statistics cost more time than they save here.
            options = {"use_dictionary": ["file"], "write_statistics": False}
            self.writer = pq.ParquetWriter(self.path, table.schema, compression="lz4", **options)
        self._wait()
        self.writing = self.thread.submit(self.writer.write_table, table)
