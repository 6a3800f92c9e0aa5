"""The compiled loops of `packed.py`, in float32."""

import numpy as np

from morphdata.numeric.arrays import Array
from morphdata.numeric.jit import jit_fast_math, jit_inline

_HALF, _ONE = np.float32(0.5), np.float32(1)
# Eigen's rational approximation of tanh: polynomials in the squared argument, highest power first.
_TANH_LIMIT = np.float32(7.90531110763549805)
_NUMERATOR = np.array(
    [-2.76076847742355e-16, 2.00018790482477e-13, -8.60467152213735e-11, 5.12229709037114e-08,
     1.48572235717979e-05, 6.37261928875436e-04, 4.89352455891786e-03], np.float32
)  # fmt: skip
_DENOMINATOR = np.array(
    [1.19825839466702e-06, 1.18534705686654e-04, 2.26843463243900e-03, 4.89352518554385e-03],
    np.float32,
)


@jit_inline
def _compute_tanh(value: np.float32) -> np.float32:
    """Within 1e-6 of tanh. Unlike a call to the C library, a loop over it is vectorized."""
    value = _TANH_LIMIT if value > _TANH_LIMIT else value
    value = -_TANH_LIMIT if value < -_TANH_LIMIT else value
    square, numerator, denominator = value * value, _NUMERATOR[0], _DENOMINATOR[0]
    for index in range(1, len(_NUMERATOR)):
        numerator = numerator * square + _NUMERATOR[index]
    for index in range(1, len(_DENOMINATOR)):
        denominator = denominator * square + _DENOMINATOR[index]
    return value * numerator / denominator


@jit_inline
def _update_cell(gates: Array, type_gates: Array, cell: Array, hidden: Array) -> None:
    """The logits are `gates + type_gates`. A sigmoid's are halved, so that tanh computes it."""
    size = len(cell)
    for unit in range(4 * size):
        gates[unit] = _compute_tanh(gates[unit] + type_gates[unit])
    forget_gates, updates, output_gates = gates[size:], gates[2 * size :], gates[3 * size :]
    for unit in range(size):
        kept = (forget_gates[unit] + _ONE) * cell[unit]
        cell[unit] = (kept + (gates[unit] + _ONE) * updates[unit]) * _HALF
    for unit in range(size):
        hidden[unit] = (output_gates[unit] + _ONE) * _HALF * _compute_tanh(cell[unit])


@jit_inline
def _copy_values(source: Array, destination: Array) -> None:
    for index in range(len(source)):
        destination[index] = source[index]


@jit_fast_math
def run_lstm(
    gates_by_type: Array,
    matrix: Array,
    type_ids: Array,
    features: Array,
    starts: Array,
    lengths: Array,
    direction: int,
    buffers: tuple[Array, ...],
    states: Array,
) -> None:
    """Fill `states[:, direction]`. Direction 1 reads each line backwards.

    `matrix` maps a token's features and the previous state to the gates, and `lengths` descend.
    `buffers` have a row for each line of a group: that product's input, its output, and the cell.
    """
    inputs, gates, cells = buffers
    for first_line in range(0, len(lengths), len(cells)):
        row_count = min(len(cells), len(lengths) - first_line)
        for row in range(row_count):
            for unit in range(cells.shape[1]):
                cells[row, unit] = inputs[row, features.shape[1] + unit] = 0
        for step in range(lengths[first_line]):
            while lengths[first_line + row_count - 1] <= step:
                row_count -= 1
            for row in range(row_count):
                line = first_line + row
                token = starts[line] + (lengths[line] - 1 - step if direction else step)
                _copy_values(features[token], inputs[row])
            np.dot(inputs[:row_count], matrix, gates[:row_count])
            for row in range(row_count):
                line, hidden = first_line + row, inputs[row, features.shape[1] :]
                token = starts[line] + (lengths[line] - 1 - step if direction else step)
                _update_cell(gates[row], gates_by_type[type_ids[token]], cells[row], hidden)
                _copy_values(hidden, states[token, direction])


@jit_fast_math
def apply_attention(
    queries: Array, states: Array, starts: Array, lengths: Array, scores: Array, outputs: Array
) -> None:
    """Add to each row of `outputs` its query's weighted mean of a span. `scores` is a buffer."""
    for row in range(len(queries)):
        max_score = total = np.float32(0)
        for offset in range(lengths[row]):
            token, score = starts[row] + offset, np.float32(0)
            for unit in range(states.shape[1]):
                score += queries[row, unit] * states[token, unit]
            scores[offset] = score
            max_score = score if score > max_score or not offset else max_score
        for offset in range(lengths[row]):
            scores[offset] = np.exp(scores[offset] - max_score)
            total += scores[offset]
        for offset in range(lengths[row]):
            token, weight = starts[row] + offset, scores[offset] / total
            for unit in range(states.shape[1]):
                outputs[row, unit] += weight * states[token, unit]
