"""Decides which of the user's code a stored model may run, and keeps namesakes apart."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from types import ModuleType

from netrep.errors import NetrepError, some
from netrep.methods import entries
from netrep.methods.entries import OWN, is_file
from netrep.methods.own_code import ENTRY, Reach, reach
from netrep.scoring.description import Step

OUR_NETWORK = r"netrep\.networks\.\w+:\w+"
_SWAPPING = RLock()  # `sys.modules` and `sys.path` belong to the whole process


class Trust:
    """The files and packages that the user has named with --trust."""

    def __init__(self, names: Sequence[str], allow_changed_code: bool = False) -> None:
        names = [names] if isinstance(names, str) else list(map(str, names))
        self.files = [Path(name).expanduser().absolute() for name in names if is_file(name)]
        self.packages = [n.replace("scikit-learn", "sklearn") for n in names if not is_file(n)]
        self.allow_changed_code = allow_changed_code

    def for_step(self, step: Step, all_steps: Sequence[Step]) -> "StepCode":
        if step.own_code is None:
            return StepCode([file for file in self.files if file.is_file()], self.packages)
        needed = {name for other in all_steps for name in other.own_code or {}}
        files = [self._file(name, digests, needed) for name, digests in step.own_code.items()]
        return StepCode(files, self.packages)

    def _file(self, name: str, digests: dict[str, str], needed: set[str]) -> Path:
        """Return the trusted file that stands for the one with which a step was fitted."""
        path = Path(name).expanduser()
        namesakes = [file for file in self.files if file.name == path.name]
        if digests and (same := [file for file in namesakes if not _changed(file, digests)]):
            return same[0]
        is_shared = sum(Path(other).name == path.name for other in needed) > 1
        if is_shared or len(namesakes) > 1:  # then their folders must tell them apart
            namesakes = [f for f in namesakes if f == path.absolute() or f.match(str(path))]
        if len(namesakes) != 1:
            raise _untrusted("code", name)
        if digests and not self.allow_changed_code:
            raise NetrepError(
                f"{namesakes[0]} is not the code that this model was trained with "
                f"({some(_changed(namesakes[0], digests), 3)} changed): --trust the {name} of that "
                "time, train again, or if the change cannot matter add --allow-changed-code."
            )
        return namesakes[0]


class StepCode:
    """The code that one step of a model may run beyond netrep's own."""

    def __init__(self, files: list[Path], packages: list[str]) -> None:
        self.reached: dict[Path, Reach] = {file: reach(str(file)) for file in files}
        imports = {name for found in self.reached.values() for name in found.others}
        # A user's estimator may well hold any of scikit-learn's.
        uses_sklearn = any(name.partition(".")[0] == "sklearn" for name in imports)
        self.packages = [*packages, "sklearn"] if uses_sklearn else packages
        self.modules: dict[str, ModuleType] = {}
        self.path = [*sys.path, *(str(file.parent) for file in files)]

    def admit(self, module: str, name: str) -> str:
        """Return the module to load for a class that the model names, or refuse."""
        if re.fullmatch(OUR_NETWORK, f"{module}:{name}") and not is_file(module):
            return module
        if is_file(module):
            return str(self._namesake(Path(module).name, name))
        for file, found in self.reached.items():
            if module in found.files:
                entries.load_file(file)
                return module
        if self.admits_package(module):
            return module
        raise _untrusted(name, module.partition(".")[0])

    def admits_package(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{package}.") for package in self.packages)

    @contextmanager
    def active(self) -> Iterator[None]:
        """Within this, imports find this step's files and helpers, and not their namesakes."""
        token = entries.guard.set(self.admit)
        try:
            if self.reached:
                with _SWAPPING, self._own_modules():
                    yield
            else:
                yield
        finally:
            entries.guard.reset(token)

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        tops = {
            (OWN + file.stem if name == ENTRY else name.partition(".")[0])
            for file, found in self.reached.items()
            for name, path in found.files.items()
            if path.is_relative_to(file.parent)
        }

        def take_out() -> dict[str, ModuleType]:
            names = [name for name in sys.modules if name.partition(".")[0] in tops]
            return {name: sys.modules.pop(name) for name in names}

        hidden, outer_path = take_out(), sys.path[:]
        sys.modules.update(self.modules)
        sys.path[:] = self.path
        try:
            yield
        finally:
            self.modules, self.path = take_out(), sys.path[:]
            sys.modules.update(hidden)
            sys.path[:] = outer_path

    def _namesake(self, file_name: str, name: str) -> Path:
        files = [file for file in self.reached if file.name == file_name]
        if len(files) > 1:
            raise NetrepError(
                f"This export does not say which {file_name} it needs: trust only one, or export "
                "it again from its results folder."
            )
        if not files:
            raise _untrusted(name, file_name)
        return files[0]


def _changed(file: Path, digests: dict[str, str]) -> list[str]:
    """Name the modules that differ. One that is an installed library here is not compared."""
    now = reach(str(file)).digests()
    return [name or file.name for name, was in digests.items() if now.get(name, was) != was]


def _untrusted(what: str, source: str) -> NetrepError:
    return NetrepError(
        f"The model needs {what} from {source}, which is not netrep's code. If you know it to be "
        f"your own method's, add: --trust {source}"
    )
