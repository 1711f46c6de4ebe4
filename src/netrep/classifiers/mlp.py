"""scikit-learn's MLP, with a compiled epoch for the paper's settings. It takes the same steps."""

from typing import Any

import numpy as np
from numba import njit
from sklearn.neural_network import MLPClassifier

BATCH = 200
LEAST_RATE = 1e-6


class MLP(MLPClassifier):
    coefs_: list[np.ndarray]
    intercepts_: list[np.ndarray]
    _no_improvement_count: int

    def _fit_stochastic(self, X: np.ndarray, y: np.ndarray, *others: Any) -> None:
        kind = self.solver, self.activation, self.learning_rate, len(self.coefs_), X.dtype
        if kind != ("sgd", "relu", "adaptive", 2, np.float32):
            return super()._fit_stochastic(X, y, *others)
        # A bias is a layer's last row of weights.
        layers = tuple(map(np.vstack, zip(self.coefs_, self.intercepts_, strict=True)))
        speeds, rate = tuple(map(np.zeros_like, layers)), self.learning_rate_init
        X, y, order = np.ascontiguousarray(X), np.ascontiguousarray(y, bool), np.arange(len(X))
        while self.n_iter_ < self.max_iter:
            order = order[self._random_state.permutation(len(X))]
            self.loss_ = _epoch(X, y, order, layers, speeds, rate, self.momentum, self.alpha)
            self.n_iter_ += 1
            self.loss_curve_.append(self.loss_)
            self._update_no_improvement_count(False, None, None, None)
            if self._no_improvement_count > self.n_iter_no_change:
                if rate <= LEAST_RATE:
                    break
                rate, self._no_improvement_count = rate / 5, 0
        self.coefs_, self.intercepts_ = [w[:-1] for w in layers], [w[-1] for w in layers]


@njit(cache=True, fastmath={"reassoc", "contract"})
def _epoch(
    X: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    layers: Any,
    speeds: Any,
    rate: float,
    momentum: float,
    alpha: float,
) -> float:
    """Returns the mean loss."""
    (first, second), total, zero = layers, 0.0, np.float32(0)
    units, outputs = first.shape[1], second.shape[1]
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        inputs = np.ones((len(batch), len(first)), np.float32)
        for at, row in enumerate(batch):
            for i in range(X.shape[1]):
                inputs[at, i] = X[row, i]
        hidden = inputs @ first
        last = np.ascontiguousarray(second[:-1].T)
        grad_last, grad_bias = np.zeros_like(last), np.zeros(outputs, np.float32)
        errors, back = np.empty(outputs, np.float32), np.empty(units, np.float32)
        for at, row in enumerate(batch):
            values = hidden[at]
            for i in range(units):
                values[i], back[i] = values[i] if values[i] > zero else zero, zero
            for output in range(outputs):
                logit = second[units, output]
                for i in range(units):
                    logit += values[i] * last[output, i]
                errors[output] = logit
            total += _into_errors(errors, y[row])
            for output in range(outputs):
                error = errors[output]
                grad_bias[output] += error
                for i in range(units):
                    grad_last[output, i] += error * values[i]
                    back[i] += error * last[output, i]
            for i in range(units):  # from here on, `hidden` holds its own gradient
                values[i] = back[i] if values[i] > zero else zero
        grad_second = np.empty_like(second)
        for output in range(outputs):
            for i in range(units + 1):
                grad_second[i, output] = grad_last[output, i] if i < units else grad_bias[output]
        for layer, sums in enumerate((inputs.T @ hidden, grad_second)):
            total += _step(layers[layer], sums, speeds[layer], len(batch), rate, momentum, alpha)
    return total / len(order)


@njit(cache=True)
def _into_errors(logits: np.ndarray, truth: np.ndarray) -> float:
    """Replaces them by probability less truth, and returns the cross-entropy."""
    top = logits.max() if len(logits) > 1 else max(logits[0], 0)
    total = right = 0.0 if len(logits) > 1 else np.exp(-top)  # two classes have one logit
    for i in range(len(logits)):
        logits[i] = np.exp(logits[i] - top)
        total += logits[i]
        right = logits[i] if truth[i] else right
    for i in range(len(logits)):
        logits[i] = logits[i] / total - truth[i]
    return -np.log(max(right / total, np.finfo(np.float32).eps))


@njit(cache=True, fastmath={"reassoc", "contract"})
def _step(
    weights: np.ndarray,
    sums: np.ndarray,
    speeds: np.ndarray,
    rows: int,
    rate: float,
    momentum: float,
    alpha: float,
) -> float:
    """Update the weights with Nesterov's momentum, and return their penalty."""
    size, kept, penalty = np.float32(rate / rows), np.float32(momentum), np.float32(0)
    for row in range(len(weights)):
        decay = np.float32(alpha * (row < len(weights) - 1))
        for i in range(weights.shape[1]):
            penalty += decay * weights[row, i] * weights[row, i]
            push = size * (sums[row, i] + decay * weights[row, i])
            speeds[row, i] = kept * speeds[row, i] - push
            weights[row, i] += kept * speeds[row, i] - push
    return float(penalty / 2)
