"""The job that reads one table, in any format."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from netrep.datasets.formats import reader_of
from netrep.io.delimited import NoRowsError, no_rows
from netrep.progress import log
from netrep.store.facts import TableFacts
from netrep.store.records import ReadRecord
from netrep.store.settings import ReadSettings


def job(out: Path, settings: ReadSettings) -> ReadRecord:
    if settings.format == "table":  # a rotated file may be empty, but a published one never is
        options = {"text": settings.text, "decimal": settings.decimal}
        facts = read_if_not_empty(out, "table", settings.file, settings.label, **options)
    else:
        facts = resolve_name(reader_of(settings.format))(out, settings.file, settings.label)
    return ReadRecord(settings=settings, **facts)


def read_if_not_empty(
    out: Path, format: str, file: str, label: str | None, **options: Any
) -> TableFacts:
    """Call the format's reader. A file without rows gets a warning, and leaves no flow table."""
    try:
        if Path(file).is_file() and not Path(file).stat().st_size:
            raise no_rows(Path(file))
        return resolve_name(reader_of(format))(out, file, label, **options)
    except NoRowsError:
        log.warning(f"{file} has no rows, and is left out.")
        return TableFacts(rows=0, skipped={})
