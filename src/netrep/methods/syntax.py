"""Reads a source file without running it: a hash of its code, and the modules that it imports."""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from netrep.errors import NetrepError

DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


class Parsed(NamedTuple):
    digest: str  # comments, docstrings, messages, layout and the version of Python do not change it
    imports: list[str]  # a relative one keeps its leading dots


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def parse(path: Path) -> Parsed:
    return _parsed(path, _read(path))


def tree_of(path: Path) -> ast.Module:
    return _tree(path, _read(path))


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


@cache
def _parsed(path: Path, source: bytes) -> Parsed:
    if path.suffix != ".py":  # a compiled module
        return Parsed(hashlib.sha256(source).hexdigest()[:12], [])
    imports: list[str] = []
    return Parsed(digest(_outline(_tree(path, source), imports)), imports)


def _outline(node: Any, imports: list[str]) -> Any:
    """Return the tree as plain lists, and add what it imports to `imports`.

    `ast.dump` would not do: each version of Python adds fields, or prints them in another way.
    """
    if isinstance(node, list):
        return [_outline(item, imports) for item in node]
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["JoinedStr", *_pieces(node, imports)]
    if isinstance(node, ast.Call) and _is_message(node.func):
        return ["message", _outline(node.func, imports)]
    if isinstance(node, ast.Import | ast.ImportFrom):
        imports += _imported(node)
    elif isinstance(node, DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
        node.body = node.body[1:]
    filled = ((name, value) for name, value in ast.iter_fields(node) if value or value == 0)
    return [type(node).__name__, {name: _outline(value, imports) for name, value in filled}]


def _is_message(called: ast.expr) -> bool:
    """Tell whether a call only words an error or a line of the log, and so computes no result."""
    if isinstance(called, ast.Attribute) and isinstance(called.value, ast.Name):
        return called.value.id == "log" and called.attr in ("info", "warning")
    return isinstance(called, ast.Name) and called.id in ("NetrepError", "NoRowsError")


def _pieces(text: ast.JoinedStr, imports: list[str]) -> Iterator[Any]:
    """Yield an f-string's pieces. Some versions cut up its plain text, or add empty pieces."""
    plain = ""
    for piece in text.values:
        if isinstance(piece, ast.Constant):
            plain += str(piece.value)
        else:
            yield from (plain, _outline(piece, imports))
            plain = ""
    yield plain


def _imported(node: ast.Import | ast.ImportFrom) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
        return
    module = "." * node.level + (node.module or "")
    yield module
    # Each name may be a module too.
    yield from (f"{module}{'.' if node.module else ''}{alias.name}" for alias in node.names)
