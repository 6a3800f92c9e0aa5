"""A pool of forked processes, which inherit a trained analyzer and share its memory."""

import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from threading import Thread
from typing import Any

_worker_functions: list[Callable[[Any], Any]] = []  # In a worker, the function that it applies.


@contextmanager
def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], process_count: int
) -> Iterator[Iterator[Result]]:
    """Yield an iterator over the results, in order. Only the items and the results are pickled.

    Forking is safe only on Linux, and a daemon cannot have children. Then this process does the
    work. Two items per process are buffered, which bounds memory.
    """
    if process_count < 2 or sys.platform != "linux" or multiprocessing.current_process().daemon:
        yield map(function, items)
        return
    context = multiprocessing.get_context("fork")
    executor = ProcessPoolExecutor(process_count, context, _initialize_worker, (function,))
    try:
        with warnings.catch_warnings():
            # The other threads are BLAS's, which is fork-safe, or a notebook's.
            warnings.filterwarnings("ignore", ".*is multi-threaded", DeprecationWarning)
            results = executor.map(_call_function, items, buffersize=2 * process_count)
        yield results
    except BrokenProcessPool:
        message = "a worker process was killed, probably for lack of memory; lower --jobs"
        raise OSError(message) from None
    finally:
        executor.shutdown(cancel_futures=True)


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    _worker_functions.append(function)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles it, and stops the pool.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A worker whose parent was killed would wait for items forever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call_function(item: Any) -> Any:
    return _worker_functions[-1](item)
