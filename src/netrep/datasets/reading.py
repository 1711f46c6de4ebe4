"""The job that reads one table, in any format."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from netrep.delimited import NoRowsError, no_rows
from netrep.progress import log


def run(out: Path, reader: str, file: str, **settings: Any) -> dict[str, Any]:
    """Call the format's `reader`. A file without rows is counted, and leaves no flow table."""
    try:
        if Path(file).is_file() and not Path(file).stat().st_size:
            raise no_rows(Path(file))
        return resolve_name(reader)(out, file, **settings)
    except NoRowsError:
        log.warning(f"{file} has no rows, and is left out.")
        return {"rows": 0, "skipped": {}, "empty": [file]}
