"""Finds the class that an entry names: "module:Class", or a user's "file.py:Class"."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from importlib import util
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, cast

from netrep.errors import NetrepError
from netrep.store.settings import Spec

OWN = "netrep_own_"  # before the name of a user's module, so that it shadows no other
# While a stored model is at work, this turns each module and class that it names into the module
# that may be loaded for it, or refuses.
guard: ContextVar[Callable[[str, str], str] | None] = ContextVar("guard", default=None)


def is_file(module: str) -> bool:
    return module.endswith(".py")


def entries_of(spec: Spec) -> list[str]:
    """Return the entries of a method, of its network, and of any classifier inside it."""
    entries = [spec["entry"], *([spec["network"]] if "network" in spec else [])]
    inner = spec["params"].get("classifier")
    is_method = isinstance(inner, dict) and "entry" in inner
    return entries + (entries_of(cast(Spec, inner)) if is_method else [])


def resolve(entry: str) -> Any:
    module, _, name = entry.rpartition(":")
    if admit := guard.get():
        module = admit(module, name)
    if not is_file(module):
        return resolve_name(entry)
    if not hasattr(loaded := load_file(Path(module)), name):
        raise NetrepError(f"{module} has no '{name}': correct the method's `import`.")
    return getattr(loaded, name)


def load_file(path: Path) -> ModuleType:
    name, path = OWN + path.stem, path.expanduser().absolute()
    if getattr(sys.modules.get(name), "__file__", None) != str(path):
        sys.path.append(str(path.parent))  # for the files beside it
        spec = util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
