"""An open-addressing hash table of int64 keys, for use in compiled functions.

A table is a (slots, 2) array of keys and values. A negative value marks an empty slot.
"""

import numpy as np

from morphdata.numeric.arrays import Array
from morphdata.numeric.jit import jit_inline, jit_kernel, to_int64


@jit_inline
def find_slot(table: Array, key: int) -> int:
    """Return the slot that holds `key`, or else the empty slot in which to insert it."""
    mask = len(table) - 1
    slot = to_int64(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & mask
    while table[slot, 1] >= 0 and table[slot, 0] != key:
        slot = (slot + 1) & mask
    return slot


@jit_inline
def find_key_index(table: Array, key: int) -> int:
    """Return the index of `key` in the `keys` of `build_hash_table`, or -1."""
    return table[find_slot(table, key), 1]


def create_hash_table(max_keys: int) -> Array:
    """Return an empty table, which `max_keys` keys fill at most half."""
    return np.full((1 << (2 * max(max_keys, 1) - 1).bit_length(), 2), -1, np.int64)


def build_hash_table(keys: Array) -> Array:
    table = create_hash_table(len(keys))
    _insert_keys(table, keys)
    return table


@jit_kernel
def _insert_keys(table: Array, keys: Array) -> None:
    for index in range(len(keys)):
        slot = find_slot(table, keys[index])
        table[slot, 0], table[slot, 1] = keys[index], index
