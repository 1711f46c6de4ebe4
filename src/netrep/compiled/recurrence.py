"""An LSTM layer for a CPU: matrix products, and one compiled loop for the rest of a step."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from netrep.networks.lanes import empty


def _lambert(depth: int) -> tuple[np.ndarray, np.ndarray]:
    """tanh x = x / (1 + x^2 / (3 + x^2 / (5 + ...))), as x times a ratio of polynomials in x^2."""
    above, below = np.poly1d([0.0]), np.poly1d([1.0])
    for odd in range(2 * depth - 1, 0, -2):
        above, below = below, odd * below + np.poly1d([1, 0]) * above
    return above.c / below(0), below.c / below(0)


ABOVE, BELOW = (tuple(part.astype(np.float32)) for part in _lambert(13))  # within 4e-7


class Steps(torch.autograd.Function):
    """The stock layer's states, by step, without multiplying the zeros that pad a payload."""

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
            _advance(
                *(t.numpy() for t in (gates[step], cells[step], cells[step + 1], states[step + 1]))
            )
        context.save_for_backward(steps, weight_hidden, gates, cells, states)
        context.ended = ended
        return states[1:]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        steps, weight_hidden, gates, cells, states = context.saved_tensors
        of_in = steps.new_zeros(gates.shape[2], steps.shape[2])
        of_hidden = torch.zeros_like(weight_hidden)
        of_gates, of_cell = torch.empty_like(gates[0]), torch.zeros_like(cells[0])
        of_state, of_bias = gradient[-1].contiguous(), steps.new_zeros(gates.shape[2])
        for step, done in reversed(list(enumerate(context.ended))):
            known = gates[step], cells[step], cells[step + 1], of_state
            _retreat(*(t.detach().numpy() for t in (*known, of_cell, of_gates, of_bias)))
            of_in.addmm_(of_gates[done:].T, steps[done:, step])
            if step:
                of_hidden.addmm_(of_gates.T, states[step])
                of_state = torch.addmm(gradient[step - 1], of_gates, weight_hidden)
        return None, of_in, of_hidden, of_bias, of_bias.clone()


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def _advance(gates: np.ndarray, before: np.ndarray, cell: np.ndarray, state: np.ndarray) -> None:
    """Leaves the gates activated."""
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
def _retreat(
    gates: np.ndarray,
    before: np.ndarray,
    cell: np.ndarray,
    of_state: np.ndarray,
    of_cell: np.ndarray,
    of_gates: np.ndarray,
    of_bias: np.ndarray,
) -> None:
    """Takes `of_cell` a step back, fills `of_gates`, and adds them to `of_bias`."""
    one, units = gates.dtype.type(1), cell.shape[1]
    for row in range(len(gates)):
        enter, forget, candidate, leave = _quarters(gates[row])
        of_enter, of_forget, of_candidate, of_leave = _quarters(of_gates[row])
        slope = of_cell[row]
        for i in range(units):
            shown, passed = _tanh(cell[row, i]), of_state[row, i] * leave[i]
            of_leave[i] = passed * shown * (one - leave[i])
            slope[i] += passed * (one - shown * shown)
        for i in range(units):
            of_enter[i] = slope[i] * candidate[i] * enter[i] * (one - enter[i])
            of_candidate[i] = slope[i] * enter[i] * (one - candidate[i] * candidate[i])
        for i in range(units):
            slope[i] *= forget[i]
            of_forget[i] = slope[i] * before[row, i] * (one - forget[i])
        for i in range(4 * units):
            of_bias[i] += of_gates[row, i]


@njit(cache=True)
def _quarters(row: np.ndarray) -> tuple[np.ndarray, ...]:
    size = len(row) // 4
    return row[:size], row[size : 2 * size], row[2 * size : 3 * size], row[3 * size :]


@njit(cache=True, fastmath={"contract"}, error_model="numpy", forceinline=True)
def _tanh(x: Any) -> Any:
    """For float32, Lambert's continued fraction, which takes vectors as the library's does not."""
    if not isinstance(x, np.float32):
        return np.tanh(x)
    x = min(max(x, np.float32(-9)), np.float32(9))
    square, above, below = x * x, np.float32(0), np.float32(0)
    for i in range(len(ABOVE)):
        above, below = above * square + ABOVE[i], below * square + BELOW[i]
    return x * above / below
