"""Wrapper feature selection by best-first search (Kohavi and John, 1997), as in Lee (2019)."""

import heapq
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from netrep.methods import estimators
from netrep.progress import Progress, log
from netrep.splitting.sampling import capped, each_class
from netrep.store.files import read_json, write_json
from netrep.store.settings import Params, Spec

Subset = tuple[int, ...]
GAIN = 1e-5  # the least that counts as better, as in Weka


def best_first(
    width: int, score: Callable[[list[Subset]], list[float]], patience: int, budget: int
) -> tuple[Subset, dict[Subset, float]]:
    """Return the best subset of features, and every tried subset's score.

    The search starts from no feature, always extends the best subset not yet extended, and stops
    after `patience` extensions in a row without a gain.
    """
    scores: dict[Subset, float] = {}
    waiting: list[tuple[float, int, Subset]] = [(0, 0, ())]
    best: Subset = ()
    stale = 0
    while waiting and stale < patience and len(scores) < budget:
        parent = heapq.heappop(waiting)[2]
        children = (
            tuple(sorted({*parent, added})) for added in range(width) if added not in parent
        )
        new = [child for child in children if child not in scores][: budget - len(scores)]
        stale += 1
        for child, value in zip(new, score(new), strict=True):
            scores[child] = value
            heapq.heappush(waiting, (-value, len(child), child))
            if not best or value > scores[best] + GAIN:
                best, stale = child, 0
    return best, scores


class Selected(ClassifierMixin, BaseEstimator):
    """Fits `classifier` on the columns that give it the best accuracy, cross-validated in `folds`
    on `search_rows` rows.
    """

    def __init__(
        self,
        classifier: Spec,
        search_rows: int = 10_000,
        folds: int = 5,
        patience: int = 5,
        budget: int = 1000,
        random_state: int = 0,
    ) -> None:
        self.classifier = classifier
        self.search_rows = search_rows
        self.folds = folds
        self.patience = patience
        self.budget = budget
        self.random_state = random_state

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        validation: tuple[np.ndarray, np.ndarray] | None = None,
        work: Path | None = None,
        names: list[str] | None = None,
    ) -> Self:
        """Search on the training rows alone. `validation` serves only to stop a network's
        last fit.
        """
        best, scores = self._search(*capped(X, y, self.search_rows, self.random_state), work)
        self.columns_, self.subsets_, self.score_ = list(best), len(scores), scores[best]
        self.names_ = [names[column] if names else str(column) for column in best]
        log.info(f"chose {len(best)} of {X.shape[1]} features: {', '.join(self.names_)}")
        held_out = validation and (validation[0][:, self.columns_], validation[1])
        self.model_ = _fit(self.classifier, self.random_state, X[:, self.columns_], y, held_out)
        self.classes_ = np.unique(y)
        return self

    @available_if(lambda self: hasattr(self.model_, "predict_proba"))
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.decision_function(X)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return estimators.class_scores(self.model_, X[:, self.columns_])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.decision_function(X).argmax(1)]

    def summary(self) -> Params:
        """Return the optional fields of this fit's record."""
        facts = {"subsets": self.subsets_, "accuracy": self.score_}
        return {"selected": self.names_, "selection": facts | {"budget": self.budget}}

    def _search(self, X: np.ndarray, y: np.ndarray, work: Path | None) -> tuple[Subset, Any]:
        folds = np.full(len(y), -1)  # a class's only row is never held out
        random = np.random.default_rng(self.random_state)
        for rows in each_class(y):
            if len(rows) > 1:
                folds[random.permutation(rows)] = np.arange(len(rows)) % self.folds
        store = work and work / "subsets.checkpoint"
        known: dict[str, float] = read_json(store) if store and store.is_file() else {}
        parallel, progress = Parallel(-1, max_nbytes=None), Progress(20)

        def score(subsets: list[Subset]) -> list[float]:
            new = [subset for subset in subsets if str(subset) not in known]
            task = delayed(_accuracy)
            found = parallel(
                task(self.classifier, self.random_state, X[:, s], y, folds) for s in new
            )
            known.update(zip(map(str, new), found, strict=True))
            if store:
                write_json(store, known)
            progress(f"{len(known):,} subsets scored; best accuracy {max(known.values()):.4f}")
            return [known[str(subset)] for subset in subsets]

        return best_first(X.shape[1], score, self.patience, self.budget)


def _accuracy(method: Spec, seed: int, X: np.ndarray, y: np.ndarray, folds: np.ndarray) -> float:
    right = 0
    for fold in range(folds.max() + 1):
        held_out = X[folds == fold], y[folds == fold]
        with np.errstate(all="ignore"):  # a constant column has no variance
            model = _fit(method, seed, X[folds != fold], y[folds != fold], held_out)
            right += np.sum(estimators.class_scores(model, held_out[0]).argmax(1) == held_out[1])
    return float(right / max(1, int(np.sum(folds >= 0))))


def _fit(method: Spec, seed: int, X: np.ndarray, y: np.ndarray, validation: Any) -> Any:
    model = estimators.build(method, seed)
    extra = estimators.wanted(model, validation=lambda: validation)
    model.fit(*capped(X, y, method["params"].get("max_rows"), seed), **extra)
    return model
