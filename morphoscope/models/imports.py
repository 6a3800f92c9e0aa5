"""Settings for importing torch, fairseq and transformers, which shorten every command."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def request_huge_pages() -> None:
    """Make torch allocate large tensors on huge pages. Call this before torch is imported.

    Each batch's tensors are otherwise faulted in 4 kB at a time.
    """
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Importing a large library creates many objects, and little garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
