"""A thread pool for functions that release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from joblib import cpu_count


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], max_threads: int | None = None
) -> Iterator[Result]:
    """Yield the results in order. At most one item per thread is buffered, which bounds memory."""
    thread_count = min(cpu_count(), max_threads or cpu_count())
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(function, items, buffersize=thread_count)
