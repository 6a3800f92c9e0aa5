"""The numba decorators and the hash table."""

import numpy as np
import pytest

from morphdata.numeric.hash_table import create_hash_table
from morphdata.numeric.jit import jit_inline, jit_kernel


@jit_inline
def shift_left(value):
    return value << 32


@jit_kernel
def sum_shifted(values):
    return shift_left(1) + shift_left(2) + shift_left(values[0])


def test_constants_and_narrow_integers_share_one_specialization():
    assert sum_shifted(np.array([3], np.int32)) == 6 << 32
    assert len(shift_left.signatures) <= 1  # It is 0 if the caller was loaded from the cache.


@pytest.mark.parametrize(("max_keys", "slot_count"), [(0, 2), (1, 2), (2, 4), (3, 8), (4, 8)])
def test_a_hash_table_is_at_most_half_full(max_keys, slot_count):
    assert create_hash_table(max_keys).shape == (slot_count, 2)
