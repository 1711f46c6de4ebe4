"""Outputs that are whole or absent."""

import glob
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a temporary name for a file or folder, which becomes `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_of(path)
    try:
        yield draft
        if draft.is_dir() and not draft.is_symlink():
            remove(path)
        draft.replace(path)
    finally:
        remove(draft)


def remove_drafts(folder: Path, name: str = "") -> None:
    """Remove the drafts that killed writers left.

    Each is renamed first, so that a writer that is still alive on another node cannot pass off half
    a folder as whole.
    """
    for draft in folder.glob(f".{glob.escape(name)}*.part"):
        with suppress(FileNotFoundError):
            remove(draft.rename(_draft_of(folder / (name or "old"))))


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid4().hex[:8]}.part")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
