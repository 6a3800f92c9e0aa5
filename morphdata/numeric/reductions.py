"""Reductions of a vector for compiled functions. They compile faster than numba's own."""

from morphdata.numeric.arrays import Array
from morphdata.numeric.jit import jit_inline


@jit_inline
def sum_values(values: Array) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total


@jit_inline
def find_max_index(values: Array) -> int:
    """Return the index of the first maximum."""
    best_index = 0
    for index in range(1, len(values)):
        if values[index] > values[best_index]:
            best_index = index
    return best_index
