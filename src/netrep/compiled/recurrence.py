"""An LSTM layer for a CPU: matrix products, and one compiled loop for the rest of a step."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from netrep.compiled.lanes import distinct, empty


def _lambert(depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Return two polynomials in x^2 whose ratio, times x, equals x / (1 + x^2 / (3 + x^2 / (5 +
    ...))), which approaches tanh x.
    """
    above, below = np.poly1d([0.0]), np.poly1d([1.0])
    for odd in range(2 * depth - 1, 0, -2):
        above, below = below, odd * below + np.poly1d([1, 0]) * above
    return above.c / below(0), below.c / below(0)


ABOVE, BELOW = (tuple(part.astype(np.float32)) for part in _lambert(13))  # within 4e-7


class States(nn.Module):
    """Gives a plain LSTM's states, and computes equal rows once."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.lstm = lstm

    def forward(self, steps: Tensor) -> Tensor:
        if not steps.is_cpu:
            return self.lstm(steps)[0]
        first, which = distinct(steps.flatten(1))
        states = Steps.apply(steps.index_select(0, first), *self.lstm.parameters())
        return states.transpose(0, 1).index_select(0, which)


class Steps(torch.autograd.Function):
    """Computes the states of all steps, without multiplying the zeros that pad a payload."""

    @staticmethod
    def forward(context: Any, steps: Tensor, *weights: Tensor) -> Tensor:
        weight_in, weight_hidden, bias_in, bias_hidden = weights
        count, length, _ = steps.shape
        # The rows come sorted by length, so at each step the first so many are past their end.
        is_filled = (steps.amax(2) > 0) | (steps.amin(2) < 0)
        ended = (is_filled.cumsum(0) == 0).sum(0).tolist()
        gates = empty(steps, length, count, len(bias_in))
        cells, states = (empty(steps, length + 1, count, len(bias_in) // 4) for _ in range(2))
        cells[0] = states[0] = 0
        bias = bias_in + bias_hidden
        for step, done in enumerate(ended):
            gates[step] = bias
            if step:
                gates[step].addmm_(states[step], weight_hidden.T)
            gates[step, done:].addmm_(steps[done:, step], weight_in.T)
            _forward_step(
                *(t.numpy() for t in (gates[step], cells[step], cells[step + 1], states[step + 1]))
            )
        context.save_for_backward(steps, weight_hidden, gates, cells, states)
        context.ended = ended
        return states[1:]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        steps, weight_hidden, gates, cells, states = context.saved_tensors
        grad_in = steps.new_zeros(gates.shape[2], steps.shape[2])
        grad_hidden = torch.zeros_like(weight_hidden)
        grad_gates, grad_cell = torch.empty_like(gates[0]), torch.zeros_like(cells[0])
        grad_state, grad_bias = gradient[-1].contiguous(), steps.new_zeros(gates.shape[2])
        for step, done in reversed(list(enumerate(context.ended))):
            known = gates[step], cells[step], cells[step + 1], grad_state
            _backward_step(
                *(t.detach().numpy() for t in (*known, grad_cell, grad_gates, grad_bias))
            )
            grad_in.addmm_(grad_gates[done:].T, steps[done:, step])
            if step:
                grad_hidden.addmm_(grad_gates.T, states[step])
                grad_state = torch.addmm(gradient[step - 1], grad_gates, weight_hidden)
        return None, grad_in, grad_hidden, grad_bias, grad_bias.clone()


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def _forward_step(
    gates: np.ndarray, before: np.ndarray, cell: np.ndarray, state: np.ndarray
) -> None:
    """Compute one step's cell and state, and replace the gates by their activations."""
    half, units = gates.dtype.type(0.5), cell.shape[1]
    for row in range(len(gates)):
        enter, forget, candidate, leave = _quarters(gates[row])
        for gate in enter, forget, leave:
            for i in range(units):
                gate[i] = half + half * _tanh(half * gate[i])
        for i in range(units):
            candidate[i] = _tanh(candidate[i])
        for i in range(units):
            cell[row, i] = forget[i] * before[row, i] + enter[i] * candidate[i]
        for i in range(units):
            state[row, i] = leave[i] * _tanh(cell[row, i])


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def _backward_step(
    gates: np.ndarray,
    before: np.ndarray,
    cell: np.ndarray,
    grad_state: np.ndarray,
    grad_cell: np.ndarray,
    grad_gates: np.ndarray,
    grad_bias: np.ndarray,
) -> None:
    """Move `grad_cell` one step back in time, fill `grad_gates`, and add them to `grad_bias`."""
    one, units = gates.dtype.type(1), cell.shape[1]
    for row in range(len(gates)):
        enter, forget, candidate, leave = _quarters(gates[row])
        grad_enter, grad_forget, grad_candidate, grad_leave = _quarters(grad_gates[row])
        slope = grad_cell[row]
        for i in range(units):
            shown, passed = _tanh(cell[row, i]), grad_state[row, i] * leave[i]
            grad_leave[i] = passed * shown * (one - leave[i])
            slope[i] += passed * (one - shown * shown)
        for i in range(units):
            grad_enter[i] = slope[i] * candidate[i] * enter[i] * (one - enter[i])
            grad_candidate[i] = slope[i] * enter[i] * (one - candidate[i] * candidate[i])
        for i in range(units):
            slope[i] *= forget[i]
            grad_forget[i] = slope[i] * before[row, i] * (one - forget[i])
        for i in range(4 * units):
            grad_bias[i] += grad_gates[row, i]


@njit(cache=True)
def _quarters(row: np.ndarray) -> tuple[np.ndarray, ...]:
    size = len(row) // 4
    return row[:size], row[size : 2 * size], row[2 * size : 3 * size], row[3 * size :]


@njit(cache=True, fastmath={"contract"}, error_model="numpy", forceinline=True)
def _tanh(x: Any) -> Any:
    """Compute tanh.

    For float32 it takes Lambert's continued fraction, which the compiler can vectorise, unlike the
    library's function.
    """
    if not isinstance(x, np.float32):
        return np.tanh(x)
    x = min(max(x, np.float32(-9)), np.float32(9))
    square, above, below = x * x, np.float32(0), np.float32(0)
    for i in range(len(ABOVE)):
        above, below = above * square + ABOVE[i], below * square + BELOW[i]
    return x * above / below
