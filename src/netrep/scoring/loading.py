"""Loads a stored estimator, through a list of the names that its pickle may use.

skops would do the same, but importing it loads torch, which triples the time of a small
classifier's job. No job imports this file, so a longer list refits nothing.
"""

import io
import pickle
from collections.abc import Sequence
from typing import Any

from netrep import entries
from netrep.errors import NetrepError

ALLOWED = set(
    """
    builtins.slice collections.Counter collections.OrderedDict
    numpy.dtype numpy.ndarray numpy.float32 numpy.float64
    numpy._core.multiarray._reconstruct numpy._core.multiarray.scalar
    numpy._core.numeric._frombuffer
    numpy.random._pickle.__bit_generator_ctor numpy.random._pickle.__generator_ctor
    numpy.random._pickle.__randomstate_ctor numpy.random._mt19937.MT19937
    numpy.random._pcg64.PCG64 numpy.random.bit_generator.SeedSequence
    numpy.random.bit_generator.__pyx_unpickle_SeedSequence
    sklearn._loss._loss.CyHalfBinomialLoss sklearn._loss._loss.CyHalfMultinomialLoss
    sklearn._loss._loss.__pyx_unpickle_CyHalfBinomialLoss
    sklearn._loss._loss.__pyx_unpickle_CyHalfMultinomialLoss
    sklearn._loss.link.Interval sklearn._loss.link.LogitLink sklearn._loss.link.MultinomialLogit
    sklearn._loss.loss.HalfBinomialLoss sklearn._loss.loss.HalfMultinomialLoss
    sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor
    sklearn.neural_network._stochastic_optimizers.AdamOptimizer
    sklearn.neural_network._stochastic_optimizers.SGDOptimizer
    sklearn.tree._tree.Tree
    """.split()
)


def loads(data: bytes, trust: Sequence[str] = ()) -> Any:
    """`trust` names more files and packages whose code may run."""
    with entries.only(trust):
        return _Unpickler(io.BytesIO(data)).load()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" in ALLOWED:
            return super().find_class(module, name)
        if module.partition(".")[0] in ("sklearn", "netrep"):
            if "__main__" in module:
                raise NetrepError(f"The model refers to {module}, which no model needs.")
            found = super().find_class(module, name)
            if isinstance(found, type) and any(map(_is_base_estimator, found.__mro__)):
                return found
            raise NetrepError(f"The model refers to {module}.{name}, which no model needs.")
        if module.startswith(entries.OWN):
            return entries.resolve(f"{module.removeprefix(entries.OWN)}.py:{name}")
        return entries.resolve(f"{module}:{name}")  # which refuses what is not trusted


def _is_base_estimator(kind: type) -> bool:
    return (kind.__module__, kind.__name__) == ("sklearn.base", "BaseEstimator")
