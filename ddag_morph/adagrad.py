"""A weight table for hashed features, trained with AdaGrad one sample at a time."""

import numpy as np

from morphdata.numeric.arrays import Array
from morphdata.numeric.jit import jit_inline

TABLE_SIZE = 2**20
_LEARNING_RATE, _INITIAL_ACCUMULATOR = 0.1, 0.1


def create_weights() -> tuple[Array, Array]:
    """Return zero weights, and the accumulators of their squared gradients."""
    return np.zeros(TABLE_SIZE, np.float32), np.full(TABLE_SIZE, _INITIAL_ACCUMULATOR, np.float32)


def get_weight_rows(keys: Array) -> Array:
    """Map (samples, templates) hashes to table rows, with an offset for each template."""
    return (keys + np.arange(keys.shape[1], dtype=np.uint32)) % TABLE_SIZE


@jit_inline
def apply_adagrad_step(weights: Array, squared_gradients: Array, row: int, gradient: float) -> None:
    squared_gradients[row] += gradient * gradient
    weights[row] += _LEARNING_RATE * gradient / np.sqrt(squared_gradients[row])
