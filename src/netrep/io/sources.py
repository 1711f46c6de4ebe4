"""Finds a dataset's files."""

import glob
import os
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from netrep.errors import NetrepError, some
from netrep.io.archives import SUFFIXES, members, unpacked_name
from netrep.io.published import DOWNLOADS, below

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def named_files(paths: Paths) -> list[str]:
    """Return the files that a command or a call was given, with any patterns expanded."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return find_files(list(map(str, listed)), "data", "check the name.")


def find_files(patterns: list[str], data_dir: str, hint: str) -> list[str]:
    """Return the matching files in the order of the patterns, and within each in natural order:
    day2 before day10.
    """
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
    """Return the files that a pattern means, including one that is yet to be downloaded."""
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
    """Find a published file that is packed in another way, or was left in a zip of its folder."""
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
