"""Finds the class that an entry names: "module:Class", or a user's "file.py:Class"."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import util
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from netrep.errors import NetrepError

OUR_NETWORK = r"netrep\.networks\.\w+:\w+"
OWN = "netrep_own_"  # before the name of a user's module, so that it shadows no other


_trusted: ContextVar[Sequence[str] | None] = ContextVar("trusted", default=None)


@contextmanager
def only(trust: Sequence[str]) -> Iterator[None]:
    """Within, entries come from a stored model, so they reach only our networks and `trust`."""
    token = _trusted.set(trust)
    try:
        yield
    finally:
        _trusted.reset(token)


def is_file(module: str) -> bool:
    return module.endswith(".py")


def resolve(entry: str) -> Any:
    module, _, name = entry.rpartition(":")
    if (trust := _trusted.get()) is not None and not re.fullmatch(OUR_NETWORK, entry):
        module = _among(trust, module, name)
    if not is_file(module):
        return resolve_name(entry)
    if not hasattr(loaded := load_file(Path(module)), name):
        raise NetrepError(f"{module} has no '{name}': correct the method's `import`.")
    return getattr(loaded, name)


def _among(trust: Sequence[str], module: str, name: str) -> str:
    """A trusted file stands for its namesake, and for the modules beside it."""
    for known in trust:
        if is_file(module):
            if Path(known).name == Path(module).name:
                return known
        elif is_file(known):
            if Path(known).with_name(f"{module}.py").is_file() and module.isidentifier():
                load_file(Path(known))
                return module
        elif f"{module}.".startswith(f"{known}."):
            return module
    source = Path(module).name if is_file(module) else module.partition(".")[0]
    raise NetrepError(
        f"The model needs {name} from {source}, which is not netrep's code. If you know it to be "
        f"your own method's, add: --trust {source}"
    )


def load_file(path: Path) -> ModuleType:
    name, path = OWN + path.stem, path.expanduser().absolute()
    if getattr(sys.modules.get(name), "__file__", None) != str(path):
        sys.path.append(str(path.parent))  # for the files beside it
        spec = util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
