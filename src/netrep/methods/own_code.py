"""Finds a user's own modules where Python would find them, without running any.

A module is the user's own unless it was installed from a package index. A library is known by its
version, but own code can change at any time, so it is known by its source.
"""

import ast
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import machinery, metadata, util
from pathlib import Path
from typing import NamedTuple

from netrep.errors import NetrepError
from netrep.methods.entries import is_file
from netrep.methods.syntax import Parsed, parse, tree_of

ENTRY = ""  # the name, among its modules, of the file that a method's `import` gives
STANDARD_FINDERS = machinery.BuiltinImporter, machinery.FrozenImporter, machinery.PathFinder


class Reach(NamedTuple):
    """All that a user's module imports, directly or through the user's other modules."""

    files: dict[str, Path]  # the user's own, by module name
    others: set[str]  # the names of netrep's modules and of libraries

    def digests(self, read: Callable[[Path], Parsed] = parse) -> dict[str, str]:
        return {name: read(path).digest for name, path in self.files.items()}


class Found(NamedTuple):
    file: Path | None  # a package may have no __init__.py
    folders: list[Path]  # where a package's modules are


def reach(module: str, read: Callable[[Path], Parsed] = parse) -> Reach:
    """Follow the imports of a file, or of a module given by its name."""
    found, waiting, beside = Reach({}, set()), [module], []
    if is_file(module):
        found.files[ENTRY] = path = Path(module).expanduser()
        waiting, beside = [name for name in read(path).imports if name[0] != "."], [path.parent]
    seen = set()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        files = _own_files(name, beside)
        if files is None:
            found.others.add(name)
        for its_name, path in (files or {}).items():
            if its_name not in found.files:
                found.files[its_name] = path
                waiting += _absolute(read(path).imports, its_name, path)
    return found


def imported_since(before: set[str]) -> list[Path]:
    """Return the files of the user's own modules that this process has imported since `before`."""
    modules = (sys.modules[name] for name in set(sys.modules) - before)
    names = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
    standard = Path(ast.__file__).parent, Path(__file__).parents[1]
    return sorted(
        path
        for path in map(Path, filter(None, names))
        if path.is_file()
        and not any(folder in standard or _is_for_packages(folder) for folder in path.parents)
    )


def changed_files(digests: dict[str, str]) -> list[str]:
    """Return those of these files that are gone, or whose code has another hash by now."""
    same = set()
    for file, expected in digests.items():
        with suppress(NetrepError):
            if parse(Path(file)).digest == expected:
                same.add(file)
    return sorted(set(digests) - same)


def is_network(entry: str) -> bool:
    """Tell whether the class of a "file.py:Class" derives from a network."""
    file, _, name = entry.rpartition(":")
    return _is_network(reach(file).files, ENTRY, name, set())


def _is_network(files: dict[str, Path], module: str, name: str, seen: set[tuple[str, str]]) -> bool:
    if module not in files:
        return module.startswith(("netrep.networks", "torch"))
    if (module, name) in seen:
        return False
    seen.add((module, name))
    for node in ast.walk(tree_of(files[module])):
        if isinstance(node, ast.ImportFrom):
            for alias in (a for a in node.names if name == (a.asname or a.name)):
                written = "." * node.level + (node.module or "")
                sources = _absolute([written], module, files[module])
                return any(_is_network(files, source, alias.name, seen) for source in sources)
        if isinstance(node, ast.ClassDef) and node.name == name:
            return any(
                base.endswith(("Network", ".Module")) or _is_network(files, module, base, seen)
                for base in map(ast.unparse, node.bases)
            )
    return False


def _absolute(imports: list[str], module: str, path: Path) -> Iterator[str]:
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    for name in imports:
        with suppress(ImportError):  # it climbs above its package, so it fails when it runs
            yield util.resolve_name(name, package)


def _own_files(module: str, beside: list[Path]) -> dict[str, Path] | None:
    """Return the files that importing this name runs, or None if it is not the user's own."""
    top, *rest = module.split(".")
    if top == "netrep" or top in sys.stdlib_module_names:
        return None
    found = _find(top, [*_search_path(), *beside])
    if not found.file:
        found = _find_editable(top) or found
    place = found.folders[0] if found.folders else found.file
    if not place or _is_library(top, place.parent):
        return None
    files = {top: found.file}
    for name in rest:
        top, found = f"{top}.{name}", _find(name, found.folders)
        files[top] = found.file
    return {name: file for name, file in files.items() if file}


def _find(name: str, folders: Sequence[Path]) -> Found:
    portions = []
    for folder in folders:
        if (start := folder / name / "__init__.py").is_file():
            return Found(start, [start.parent])
        for suffix in *machinery.EXTENSION_SUFFIXES, ".py":
            if (file := folder / f"{name}{suffix}").is_file():
                return Found(file, [])
        if (folder / name).is_dir():
            portions.append(folder / name)
    return Found(None, portions)


def _find_editable(name: str) -> Found | None:
    """Ask the finders that editable installs add to Python."""
    for finder in sys.meta_path:
        if finder not in STANDARD_FINDERS and (spec := finder.find_spec(name, None)):
            file = Path(spec.origin) if spec.origin and spec.has_location else None
            return Found(file, list(map(Path, spec.submodule_search_locations or [])))
    return None


@cache
def _search_path() -> list[Path]:
    """Return a job's `sys.path`. Snakemake adds folders to this process's, which a job lacks."""
    script = "import json, sys; print(json.dumps(sys.path))"
    answer = subprocess.check_output([sys.executable, "-P", "-c", script], text=True)
    return list(map(Path, json.loads(answer.splitlines()[-1])))


def _is_for_packages(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages")


@cache
def _is_library(top: str, folder: Path) -> bool:
    """Tell whether this module in this folder is of a distribution whose version identifies it."""
    if not _is_for_packages(folder) and not any(folder.glob("*.dist-info")):
        return False
    for origin in folder.glob("*.dist-info/direct_url.json"):
        # What pip built from a folder or a repository can be installed again at the same version.
        if "archive_info" not in json.loads(origin.read_bytes()):
            files = metadata.Distribution.at(origin.parent).files or []
            if top in {file.parts[0].partition(".")[0] for file in files}:
                return False
    return any(folder.glob(f"{top}-*-info")) or top in _distributed_modules()


@cache
def _distributed_modules() -> set[str]:
    return set(metadata.packages_distributions())
