"""Sorts every file below a folder into captures, tables and the rest, for `netrep init`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from netrep.capture.magic import is_capture
from netrep.errors import NetrepError, some
from netrep.io.archives import SUFFIXES, unpacked_name
from netrep.io.sources import natural

TABLES = ".csv", ".tsv", ".parquet", ".pq"
CAPTURES = ".pcap", ".pcapng", ".cap"
ARCHIVES = ".zip", ".tar", ".tgz", ".7z", ".rar", ".zst", ".lz4"
NOT_DATA = "__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found", "System Volume Information"


@dataclass
class Survey:
    source: Path
    captures: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    left_out: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))  # by reason

    def name_of(self, file: Path) -> str:
        return str(file.relative_to(self.source)) if file != self.source else file.name

    def lines(self) -> Iterator[str]:
        for reason, files in self.left_out.items():
            yield f"Left out, as {reason}: {some(map(self.name_of, files), 5)}."


def survey(source: Path) -> Survey:
    """Refuse what may hold traffic but cannot be read, since a class could be lost with it."""
    found = Survey(source)
    if source.is_file():
        (found.captures if is_capture(source) else found.tables).append(source)
        return found
    for file in _walk(source, found, {source.resolve()}):
        name = unpacked_name(file).lower()
        if file.suffix.lower() in (*SUFFIXES, *ARCHIVES) and _is_unpacked_beside(file):
            found.left_out["a packed copy"].append(file)
        elif name.endswith(TABLES):
            found.tables.append(file)
        elif not file.stat().st_size:
            is_named_so = name.endswith(CAPTURES)
            (found.captures if is_named_so else found.left_out["empty"]).append(file)
        elif is_capture(file):  # which refuses a zip of several files
            found.captures.append(file)
        elif name.endswith(ARCHIVES):
            raise NetrepError(
                f"{file} is an archive that netrep cannot read: unpack it, or move it away."
            )
        elif name.endswith(CAPTURES):
            raise NetrepError(
                f"{file} is not a pcap or pcapng file: convert it with editcap, or move it away."
            )
        else:
            found.left_out["neither a capture nor a table"].append(file)
    if not found.captures and not found.tables:
        others = " ".join(found.lines())
        raise NetrepError(
            f"{source} holds no captures and no tables: name another folder. {others}".strip()
        )
    return found


def _walk(folder: Path, found: Survey, seen: set[Path]) -> Iterator[Path]:
    """Yield the files, following links. Real files and folders go first, and each comes once."""
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), natural(path.name))):
        if path.name.startswith(".") or path.name in NOT_DATA:
            found.left_out["hidden"].append(path)
        elif not path.exists():
            raise NetrepError(f"{path} is a link to nothing: correct it, or remove it.")
        elif path.resolve() in seen:
            found.left_out["a second way to the same place"].append(path)
        elif path.is_dir():
            seen.add(path.resolve())
            if not any(path.iterdir()):
                found.left_out["an empty folder"].append(path)
            yield from _walk(path, found, seen)
        elif path.is_file():
            seen.add(path.resolve())
            yield path
        else:
            found.left_out["a pipe or a device"].append(path)


def _is_unpacked_beside(file: Path) -> bool:
    name = file.stem.removesuffix(".tar")
    return file.with_name(name).exists() or name == file.absolute().parent.name
