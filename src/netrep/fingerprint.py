"""Hashes of what determines a result: settings, code and libraries.

Snakemake notices neither an edited module nor an upgraded library, so these hashes go into the
outputs' names.
"""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent
# They change how a job talks, never what it computes.
SILENT = {"netrep.errors", "netrep.progress"}
DISTRIBUTIONS = {
    "sklearn": ("scikit-learn", "scipy", "numpy"),
    "dateutil": ("python-dateutil",),
    "_lib_engine": ("nfstream",),
    "pytorch_lightning": ("pytorch-lightning",),
}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


@cache
def code_of(*modules: str) -> dict[str, Any]:
    """The hash of these modules and all of ours that they import, and their libraries' versions."""
    hashes, libraries, waiting = {}, set[str](), list(modules)
    while waiting:
        module = waiting.pop()
        top = module.partition(".")[0]
        if top != "netrep":
            if top not in sys.stdlib_module_names:
                libraries.update(DISTRIBUTIONS.get(top, (top,)))
        elif module not in hashes and module not in SILENT and (path := _source(module)):
            hashes[module], imports = _parse(path)
            waiting += imports
    return {
        "code": digest(hashes),
        "versions": {name: _version(name) for name in sorted(libraries)},
    }


_version = cache(metadata.version)


def _source(module: str) -> Path | None:
    """None for a name inside a module."""
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return next((p for p in (path / "__init__.py", Path(f"{path}.py")) if p.is_file()), None)


@cache
def _parse(path: Path) -> tuple[str, list[str]]:
    """Comments, docstrings and layout do not count."""
    tree = ast.parse(path.read_bytes())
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
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
