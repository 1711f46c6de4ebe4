"""Loads a stored estimator, through a list of the names that its pickle may use.

skops would do the same, but importing it loads torch, which triples the time of a small
classifier's job. No job imports this file, so a longer list refits nothing.
"""

import pickle
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from netrep.errors import NetrepError
from netrep.estimators import FILE

ALLOWED = set(
    """
    builtins.slice numpy.dtype numpy.ndarray numpy.float32 numpy.float64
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
    sklearn.model_selection._split.KFold
    sklearn.neural_network._stochastic_optimizers.AdamOptimizer
    sklearn.neural_network._stochastic_optimizers.SGDOptimizer
    sklearn.tree._tree.Tree
    """.split()
)


def load(folder: str | Path) -> Any:
    with Path(folder, FILE).open("rb") as file:
        return _Unpickler(file).load()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" in ALLOWED:
            return super().find_class(module, name)
        if module.startswith(("sklearn.", "netrep.")) and "__main__" not in module:
            found = super().find_class(module, name)
            if isinstance(found, type) and issubclass(found, BaseEstimator):
                return found
        raise NetrepError(f"The model refers to {module}.{name}, which no model needs: refit it.")
