"""glibc allocator settings for the large blocks that each update frees and reallocates."""

import ctypes
import mmap
import platform
from functools import cache
from pathlib import Path
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_HEAP_BYTES = 6 * 2**30
_MEMORY_STATUS = Path("/proc/self/statm")
_MAX_GROWTH = 0.15
_working_set_pages, _is_trimmed = 0, False


@cache
def _load_glibc() -> Any:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def keep_freed_memory() -> None:
    """glibc returns large blocks to the system, so each update would fault them in again.

    Keep them in the heap instead, and request huge pages for its growth. That address range
    costs no memory until it is used.
    """
    if (libc := _load_glibc()) is None:
        return
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    libc.malloc.restype = ctypes.c_void_p
    if start := libc.malloc(ctypes.c_size_t(_HEAP_BYTES)):
        page = ctypes.c_void_p(start - start % mmap.PAGESIZE)
        libc.madvise(page, ctypes.c_size_t(_HEAP_BYTES), mmap.MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(start))


def trim_fragmented_heap() -> None:
    """Call before each training pass. Small blocks fragment the heap, so it would keep growing.

    The pass after a trim faults its memory in again, which is slow, but measures the working set.
    The next trim waits until the resident size exceeds the largest such set by `_MAX_GROWTH`.
    """
    global _working_set_pages, _is_trimmed
    if (libc := _load_glibc()) is None or not _MEMORY_STATUS.exists():
        return
    _, resident_pages, file_pages, *_ = map(int, _MEMORY_STATUS.read_bytes().split())
    resident_pages -= file_pages
    if _is_trimmed:
        _working_set_pages = max(_working_set_pages, resident_pages)
    if _is_trimmed := resident_pages > (1 + _MAX_GROWTH) * _working_set_pages:
        libc.malloc_trim(0)
