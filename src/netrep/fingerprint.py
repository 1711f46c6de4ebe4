"""Hashes of what determines a result: settings, code and libraries.

Snakemake notices neither an edited module nor an upgraded library, so these hashes go into the
outputs' names.
"""

import ast
import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from netrep.entries import is_file
from netrep.errors import NetrepError

PACKAGE = Path(__file__).parent
# They change how a job talks, or what a notebook can call; never what a job computes.
SILENT = {"netrep", "netrep.errors", "netrep.progress"}
DISTRIBUTIONS = {
    "sklearn": ("scikit-learn", "scipy", "numpy"),
    "dateutil": ("python-dateutil",),
    "_lib_engine": ("nfstream",),
    "pytorch_lightning": ("pytorch-lightning",),
    "category_encoders": ("category-encoders",),
}
# Under --sdm conda, jobs run with these versions and not with the installed ones.
PINNED: dict[str, str] = {}
Parsed = tuple[str, list[str]]  # a file's hash, and its imports


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


@cache
def code_of(*modules: str) -> dict[str, Any]:
    """The hash of these modules and all of ours that they import, and their libraries' versions.

    Each file counts as this process first saw it, and so as it was imported.
    """
    return _code(modules, _first_seen, _version)


def code_now(*modules: str) -> dict[str, Any]:
    return _code(modules, _parse, _version.__wrapped__)


def _code(
    modules: Sequence[str], parse: Callable[[Path], Parsed], version: Callable[[str], str]
) -> dict[str, Any]:
    hashes, libraries, waiting = {}, set[str](), list(modules)
    while waiting:
        module = waiting.pop()
        top = module.partition(".")[0]
        if is_file(module):
            if module not in hashes:
                hashes[module], imports = parse(Path(module).expanduser())
                waiting += (name for one in imports for name in _beside(module, one) or [one])
        elif top != "netrep":
            if top not in sys.stdlib_module_names:
                libraries.update(DISTRIBUTIONS.get(top, (top,)))
        elif module not in hashes and module not in SILENT and (path := _source(module)):
            hashes[module], imports = parse(path)
            waiting += imports
    return {
        "code": digest(hashes),
        "versions": {name: version(name) for name in sorted(libraries)},
    }


def is_network(entry: str) -> bool:
    """Whether a user's class derives from a network, read from its file without running it."""
    file, _, name = entry.rpartition(":")
    path = Path(file).expanduser()
    nodes = list(ast.walk(_tree(path, _read(path))))
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and name in [a.asname or a.name for a in node.names]:
            real = next(a.name for a in node.names if name == (a.asname or a.name))
            if files := _beside(file, node.module or ""):
                return is_network(f"{files[-1]}:{real}")
            return (node.module or "").startswith(("netrep.networks", "torch"))
        if isinstance(node, ast.ClassDef) and node.name == name:
            bases = [ast.unparse(base) for base in node.bases]
            return any(
                base.endswith(("Network", ".Module")) or is_network(f"{file}:{base}")
                for base in bases
                if base != name
            )
    return False


@cache
def _version(name: str) -> str:
    """Without a build's mark, as in 2.13.0+cpu."""
    try:
        return PINNED.get(name) or metadata.version(name).partition("+")[0]
    except metadata.PackageNotFoundError:  # a user's import, whose package has another name
        return " ".join(map(metadata.version, metadata.packages_distributions().get(name, [])))


def _beside(file: str, module: str) -> list[str]:
    """The files that an import reaches in the folder of a user's file."""
    names, folder = module.split("."), Path(file).parent
    steps = [folder.joinpath(*names[: depth + 1]) for depth in range(len(names))]
    paths = (path for step in steps for path in (step / "__init__.py", Path(f"{step}.py")))
    return [str(path) for path in paths if path.expanduser().is_file()]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise NetrepError(f"Cannot read {path} ({error.strerror}): correct `import`.") from None


def _tree(path: Path, source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise NetrepError(f"{path}, line {error.lineno}: {error.msg}.") from None


def _source(module: str) -> Path | None:
    """None for a name inside a module."""
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return next((p for p in (path / "__init__.py", Path(f"{path}.py")) if p.is_file()), None)


@cache
def _first_seen(path: Path) -> Parsed:
    return _parse(path)


def _parse(path: Path) -> Parsed:
    return _parsed(path, _read(path))


@cache
def _parsed(path: Path, source: bytes) -> Parsed:
    """Comments, docstrings and layout do not count."""
    tree = _tree(path, source)
    imports: list[str] = []
    for node in ast.walk(tree):
        imports += _imported(node)
        has_docstring = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, has_docstring) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return digest(ast.dump(tree)), imports


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        prefix = [node.module] if node.module else []
        yield from prefix
        yield from (".".join([*prefix, alias.name]) for alias in node.names)
