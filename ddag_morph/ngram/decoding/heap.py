"""A binary min-heap in the first `size` rows of a (capacity, 2) array of keys and items.

Items break ties. Unlike numba's `heapq`, it allocates nothing and compiles quickly.
"""

from morphdata.numeric.arrays import Array
from morphdata.numeric.jit import jit_inline, to_int64


@jit_inline
def push_item(heap: Array, size: int, key: float, item: int) -> None:
    """Add an entry. The caller then increments `size`."""
    index = size
    while index:
        parent = (index - 1) >> 1
        if _is_before(heap, parent, key, item):
            break
        heap[index, 0], heap[index, 1], index = heap[parent, 0], heap[parent, 1], parent
    heap[index, 0], heap[index, 1] = key, item


@jit_inline
def replace_min(heap: Array, size: int, key: float, item: int) -> None:
    index = 0
    while 2 * index + 1 < size:
        child = 2 * index + 1
        if child + 1 < size:
            child += _is_before(heap, child + 1, heap[child, 0], to_int64(heap[child, 1]))
        if not _is_before(heap, child, key, item):
            break
        heap[index, 0], heap[index, 1], index = heap[child, 0], heap[child, 1], child
    heap[index, 0], heap[index, 1] = key, item


@jit_inline
def pop_min(heap: Array, size: int) -> tuple[float, int]:
    """Remove and return the smallest key and its item. The caller then decrements `size`."""
    key, item = heap[0, 0], to_int64(heap[0, 1])
    replace_min(heap, size - 1, heap[size - 1, 0], to_int64(heap[size - 1, 1]))
    return key, item


@jit_inline
def _is_before(heap: Array, index: int, key: float, item: int) -> bool:
    return heap[index, 0] < key or (heap[index, 0] == key and heap[index, 1] < item)
