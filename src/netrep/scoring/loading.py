"""Loads a stored estimator without running code that the file chooses.

A pickle may name only what `admitted` lists. Arrays and trees are not given their stored state
directly, because NumPy and scikit-learn would take pointers and indices from it unchecked.

skops would do much the same, but importing it loads torch, which triples the time of a small
model's scoring. No job imports this file, so a longer list refits nothing.
"""

import io
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any, ClassVar

import numpy as np

from netrep.methods import entries
from netrep.scoring import checks, migrations
from netrep.scoring.admitted import ADMITTED, SEARCH_TREES
from netrep.scoring.checks import require
from netrep.scoring.trust import StepCode


def loads(data: bytes, code: StepCode, format: int) -> Any:
    """Return the estimator, checked and in today's format. `code` must be active."""
    unpickler = _Unpickler(io.BytesIO(data), code)
    estimator = unpickler.load()
    for found in unpickler.built.values():
        kinds = [f"{kind.__module__}.{kind.__name__}" for kind in type(found).__mro__]
        if format == 1:
            migrations.upgrade_estimator(found, kinds)
        checks.check(found, kinds)
    return estimator


class _Unfinished:
    """Stands for an object until its state arrives, from which `finish` then makes it."""

    def __init__(self, finish: Callable[[Any], Any], place: int) -> None:
        self.finish, self.place = finish, place


class _Ignored:
    """Stands for an object that is not needed."""

    __slots__ = ()

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


class _Unpickler(pickle._Unpickler):
    """The Python version of the unpickler, since the compiled one sets an object's state unseen."""

    dispatch: ClassVar[Any] = dict(pickle._Unpickler.dispatch)
    memo: dict[int, Any]
    stack: list[Any]

    def __init__(self, file: io.BytesIO, code: StepCode) -> None:
        super().__init__(file)
        self.code = code
        self.built: dict[int, Any] = {}  # every object that was given a state, by its id

    def find_class(self, module: str, name: str) -> Any:
        makers: dict[tuple[str, str], Any] = {
            ("numpy", "dtype"): self._deferred(_dtype),
            ("numpy", "ndarray"): _Ignored,  # called, it would view any bytes as any type
            ("numpy._core.multiarray", "_reconstruct"): self._deferred(_array),
            ("numpy._core.multiarray", "scalar"): lambda kind, data: _from_bytes(data, kind, 1)[0],
            ("numpy._core.numeric", "_frombuffer"): _from_bytes,
            ("sklearn.tree._tree", "Tree"): self._deferred(checks.checked_tree),
        }
        if (module, name) in makers:
            return makers[module, name]
        if (module, name) in ADMITTED:
            return super().find_class(module, name)
        if (module, name) in SEARCH_TREES and not self.code.admits_package(module):
            return _Ignored
        require(not module.startswith("netrep."), f"it names {module}.{name}")
        if module.startswith(entries.OWN):
            module = f"{module.removeprefix(entries.OWN)}.py"
        found = entries.resolve(f"{module}:{name}")  # which refuses what is not trusted
        if module.startswith("sklearn."):  # and not what it has imported from elsewhere
            require(found.__module__.startswith("sklearn."), f"it names {module}.{name}")
        return found

    def load_build(self) -> None:
        target, state = self.stack[-2:]
        if isinstance(target, _Unfinished):
            require(self.memo.get(target.place) is target, "its objects are out of order")
            self.stack[-2:] = [made := target.finish(state)]
            self.memo[target.place] = made
            return
        kind = type(target)
        is_finished = isinstance(target, np.ndarray | np.dtype | np.generic | type | FunctionType)
        require(
            not is_finished and kind.__module__ != "sklearn.tree._tree",
            "it changes a finished object",
        )
        if (kind.__module__, kind.__name__) in ADMITTED and hasattr(target, "__dict__"):
            # An attribute named like a method would replace it, and with it the library's checks.
            is_plain = isinstance(state, dict) and not any(
                isinstance(getattr(kind, key, None), FunctionType) for key in state
            )
            require(is_plain, "it replaces a method")
        self.built[id(target)] = target
        super().load_build()  # type: ignore[misc]

    dispatch[pickle.BUILD[0]] = load_build

    def _deferred(self, make: Callable[..., Any]) -> Callable[..., _Unfinished]:
        # A pickle puts each new object into its memo, and then gives the object's state.
        return lambda *given: _Unfinished(lambda state: make(state, *given), len(self.memo))


def _dtype(state: Any, code: str, *_: Any) -> np.dtype:
    """Make a type through NumPy's public interface, which works out its size and flags itself."""
    _, order, subarray, names, fields, size, *rest = state
    if code in ("M8", "m8"):
        unit, count, *_ = rest[-1][1]
        code = f"{code}[{count}{unit.decode()}]"
    if names:
        formats, offsets = zip(*(fields[name][:2] for name in names), strict=True)
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    return np.dtype(subarray) if subarray else np.dtype(code.replace("O8", "O")).newbyteorder(order)


def _array(state: Any, *_: Any) -> np.ndarray:
    _, shape, kind, is_by_column, data = state
    if kind == np.dtype(object):
        return np.fromiter(iter(data), object).reshape(shape)
    return _from_bytes(bytearray(memoryview(data)), kind, shape, "F" if is_by_column else "C")


def _from_bytes(
    data: Any, kind: np.dtype, shape: Any, order: Any = "C", axes: Any = None
) -> np.ndarray:
    is_plain = isinstance(data, bytes | bytearray | memoryview) and isinstance(kind, np.dtype)
    require(is_plain and not kind.hasobject, "an array holds pointers")
    values = np.frombuffer(data, kind)
    if order == "K" and axes is not None:
        return values.reshape(shape).transpose(axes)
    return values.reshape(shape, order=order)
