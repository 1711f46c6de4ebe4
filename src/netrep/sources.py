"""Finds a dataset's files, and knows their checksums."""

import glob
import hashlib
import os
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from netrep.archives import SUFFIXES, members, on_disk, unpacked_name
from netrep.errors import NetrepError, some
from netrep.files import read_json, write_json
from netrep.progress import Progress
from netrep.published import DOWNLOADS, below

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def named_files(paths: Paths) -> list[str]:
    """What a command or a call was given."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return find_files(list(map(str, listed)), "data", "check the name.")


def find_files(patterns: list[str], data_dir: str, hint: str) -> list[str]:
    """In the order of the patterns, and within each in natural order: day2 before day10."""
    found: dict[Path, str] = {}
    missing = []
    for pattern in patterns:
        files = locate(pattern, data_dir)
        if not files:
            missing.append(pattern.replace("{data_dir}", data_dir))
        for file in files:
            found.setdefault(Path(file).resolve(), file)
    if missing:
        raise NetrepError(f"No file matches {some(missing)}: {hint}")
    return list(found.values())


def locate(pattern: str, data_dir: str) -> list[str]:
    """The files that a pattern means, counting one that is yet to be downloaded."""
    literal = Path(pattern.replace("{data_dir}", data_dir)).expanduser()
    if literal.is_file():
        return [str(literal)]
    wild = Path(pattern.replace("{data_dir}", glob.escape(data_dir))).expanduser()
    matches = [Path(match) for match in glob.glob(str(wild), recursive=True)]  # noqa: PTH207
    if files := [str(match) for match in matches if match.is_file()]:
        return sorted(files, key=natural)
    if (key := below(literal, data_dir)) and (other := _other_form(literal)):
        return [other]
    return [str(literal)] if key in DOWNLOADS else []


def _other_form(path: Path) -> str | None:
    """A published file, packed in another way or left in a zip of its folder."""
    name = unpacked_name(path)
    for suffix in ("", *SUFFIXES):
        if path.with_name(name + suffix).is_file():
            return str(path.with_name(name + suffix))
    for archive in sorted(path.parent.glob("*.zip")):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(archive) as opened:
            for member in members(opened):
                if unpacked_name(Path(member)) == name and not member.startswith("/"):
                    return str(archive / member)
    return None


def natural(name: str) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]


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
