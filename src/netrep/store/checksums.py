"""Knows the source files' checksums, without reading each file on every run."""

import hashlib
from contextlib import suppress
from pathlib import Path

from netrep.errors import NetrepError
from netrep.io.archives import on_disk
from netrep.progress import Progress
from netrep.store.files import read_json, write_json


class Checksums:
    """Reads a file again only when its status has changed.

    That includes the change time, which `cp -p`, rsync and unzip cannot set back.
    """

    def __init__(self, store: Path) -> None:
        self.store = store
        self.known: dict[str, list[str]] = {}
        with suppress(OSError, ValueError):
            self.known = read_json(store)

    def of(self, files: list[str]) -> dict[str, str]:
        progress, changed = Progress(), False
        stored = {file: str(on_disk(Path(file))) for file in files}
        for done, file in enumerate(stored.values()):
            info = Path(file).stat()
            status = f"{info.st_size} {info.st_ino} {info.st_mtime_ns} {info.st_ctime_ns}"
            if self.known.get(file, [""])[0] != status:
                progress(f"checksums: {done:,} of {len(files):,} files read")
                self.known[file], changed = [status, sha256(file)], True
        if changed:
            write_json(self.store, self.known)
        return {file: self.known[stored[file]][1] for file in files}


def sha256(file: str) -> str:
    try:
        with Path(file).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise NetrepError(f"Cannot read {file} ({error.strerror}): check the file.") from None
