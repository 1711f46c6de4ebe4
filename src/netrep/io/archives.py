"""Opens a source file, packed or not. A zip's member is named as if the zip were a folder."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from netrep.errors import NetrepError, some

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SUFFIXES = (*OPENERS, ".zip")


def unpacked_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in SUFFIXES else path.name


def on_disk(path: Path) -> Path:
    """Return the zip that holds `path`, or else `path` itself."""
    return next((p for p in path.parents if p.suffix.lower() == ".zip" and p.is_file()), path)


def members(archive: zipfile.ZipFile) -> list[str]:
    names = (info.filename for info in archive.infolist() if not info.is_dir())
    return [name for name in names if not name.startswith("__MACOSX/")]


@contextmanager
def open_source(path: Path) -> Iterator[Any]:
    """Open a source file, packed or not, as a binary stream of its unpacked bytes."""
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(on_disk(path).open("rb"))
            if on_disk(path).suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_member(archive, path)))
            if opener := OPENERS.get(path.suffix.lower()):
                stream = stack.enter_context(opener(stream))
            yield stream
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise NetrepError(f"Cannot read {path} ({reason}): check the file.") from None


def _member(archive: zipfile.ZipFile, path: Path) -> str:
    names = members(archive)
    if path != on_disk(path):
        return path.relative_to(on_disk(path)).as_posix()
    if len(names) != 1:
        raise NetrepError(
            f"{path} holds {some(names) or 'nothing'}: unpack it, and name the files."
        )
    return names[0]
