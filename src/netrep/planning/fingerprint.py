"""Hashes of what determines a result: settings, code and libraries.

Snakemake notices neither an edited module nor an upgraded library, so these hashes go into the
outputs' names.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from netrep.methods.own_code import reach
from netrep.methods.syntax import Parsed, digest, parse

PACKAGE = Path(__file__).parents[1]
# An edit to one of these runs no job again. They word messages, or say where and in what layout
# results are stored, which `records.FORMAT` stands for. They never change what a job computes.
SILENT = {"netrep", "netrep.errors", "netrep.progress"} | {
    f"netrep.store.{name}" for name in "checksums facts files layout records settings".split()
}
DISTRIBUTIONS = {
    "sklearn": ("scikit-learn", "scipy", "numpy"),
    "dateutil": ("python-dateutil",),
    "_lib_engine": ("nfstream",),
    "pytorch_lightning": ("pytorch-lightning",),
    "category_encoders": ("category-encoders",),
}
# Under --sdm conda, jobs run with these versions and not with the installed ones.
PINNED: dict[str, str] = {}


class Code(NamedTuple):
    digest: str
    versions: dict[str, str]  # of the libraries


@cache
def code_of(*modules: str) -> Code:
    """Return the hash of these modules and all that they import, and their libraries' versions.

    Each file counts as this process first saw it, and so as it was imported.
    """
    return _code(modules, _first_seen, _version)


def code_now(*modules: str) -> Code:
    return _code(modules, parse, _version.__wrapped__)


def may_be_own(module: str) -> bool:
    """Tell whether a method's module is none of those that the catalog names."""
    return not module.startswith(("netrep.", "sklearn.")) or module.endswith(".py")


def _code(
    modules: Sequence[str], read: Callable[[Path], Parsed], version: Callable[[str], str]
) -> Code:
    hashes, libraries = dict[str, object](), set[str]()
    waiting = [module for module in modules if not may_be_own(module)]
    for module in filter(may_be_own, modules):
        own = reach(module, read)
        hashes[module] = own.digests(read)
        waiting += own.others
    while waiting:
        module = waiting.pop()
        top = module.partition(".")[0]
        if top != "netrep":
            if top not in sys.stdlib_module_names:
                libraries.update(DISTRIBUTIONS.get(top, (top,)))
        elif module not in hashes and module not in SILENT and (path := _source(module)):
            hashes[module], imports = read(path)
            waiting += imports
    return Code(digest(hashes), {name: version(name) for name in sorted(libraries)})


@cache
def _version(name: str) -> str:
    """Return a library's version without its build's mark, such as the +cpu of 2.13.0+cpu."""
    try:
        return PINNED.get(name) or metadata.version(name).partition("+")[0]
    except metadata.PackageNotFoundError:  # a user's import, whose package has another name
        return " ".join(map(metadata.version, metadata.packages_distributions().get(name, [])))


def _source(module: str) -> Path | None:
    """Return the file of one of netrep's modules, or None for a name inside a module."""
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return next((p for p in (path / "__init__.py", Path(f"{path}.py")) if p.is_file()), None)


@cache
def _first_seen(path: Path) -> Parsed:
    return parse(path)
