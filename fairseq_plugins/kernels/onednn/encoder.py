"""An encoder layer for inference, which projects each distinct input vector only once.

The first layer reads embeddings, most of which are repeated within a batch. The input projection
is up to two thirds of its arithmetic, and torch's fused kernel cannot skip any of it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..interface import Backend
from ..reference import PADDING_GATES
from .matmul import multiply

# The fused kernel is faster below this many multiplications in a step's recurrent product, and
# above this fraction of distinct vectors.
_MIN_STEP_SIZE, _MAX_DISTINCT_FRACTION = 2**23, 0.6


class DistinctInputs(NamedTuple):
    vectors: Tensor  # (count, features)
    indices: Tensor  # (batch, length): the row of `vectors` at each position.


def find_distinct_inputs(inputs: Tensor, recurrent_weight: Tensor) -> DistinctInputs | None:
    """Return None unless `run_stepwise_layer` is faster for `inputs` (batch, length, features)."""
    is_supported = inputs.dtype == torch.float32 and inputs.size(2) >= 2
    if not is_supported or len(inputs) * recurrent_weight.numel() < _MIN_STEP_SIZE:
        return None
    # The bits of two features are a vector's hash. The last comparison detects any collision.
    hashes = inputs[..., :2].contiguous().view(torch.int64).flatten()
    distinct_hashes, indices = hashes.unique(return_inverse=True)
    if len(distinct_hashes) > _MAX_DISTINCT_FRACTION * len(hashes):
        return None
    rows = torch.empty_like(distinct_hashes).scatter_(0, indices, torch.arange(len(indices)))
    all_vectors = inputs.flatten(0, 1)
    vectors = all_vectors.index_select(0, rows)
    if not vectors.index_select(0, indices).equal(all_vectors):
        return None
    return DistinctInputs(vectors, indices.view(inputs.shape[:2]))


def run_stepwise_layer(
    backend: Backend, inputs: DistinctInputs, padding: Tensor | None, weights: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """As `Backend.run_encoder_layer`, without gradients."""
    vectors, indices = inputs
    size, direction_count = weights[1].size(1), len(weights) // 4
    padding_gates = vectors.new_tensor(PADDING_GATES).repeat_interleave(size)[None]
    if padding is not None:
        indices = indices.masked_fill(padding, len(vectors))
    states, cells = vectors.new_empty(*indices.shape, direction_count, size), []
    for direction in range(direction_count):
        weight_ih, weight_hh, bias_ih, bias_hh = weights[4 * direction : 4 * direction + 4]
        input_gates = torch.cat([multiply(vectors, weight_ih, bias_ih + bias_hh), padding_gates])
        project_hidden = backend.prepare_linear(weight_hh, None, vectors.dtype)
        hidden, cell = None, vectors.new_zeros(len(indices), size)
        for step in range(indices.size(1))[:: -1 if direction else 1]:
            gates = input_gates.index_select(0, indices[:, step])
            if hidden is not None:
                gates += project_hidden(hidden)
            hidden, cell = backend.apply_lstm_cell(gates, cell)
            states[:, step, direction] = hidden
        cells.append(cell)
    return states.flatten(2), torch.cat(cells, dim=1)
