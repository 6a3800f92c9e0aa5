"""Group items of similar length into batches."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from math import ceil


def batch_by_length(
    lengths: Sequence[int],
    max_tokens: int,
    min_tokens: int | None = None,
    min_unpadded_count: int | None = None,
) -> Iterator[list[int]]:
    """Yield the items' indices, longest first, in batches of at most `max_tokens` when padded.

    A batch that has `min_tokens` ends before an item that would be over a tenth padding.
    `min_unpadded_count` or more items of one length are split evenly into unpadded batches.
    """
    order, start = sorted(range(len(lengths)), key=lambda index: -lengths[index]), 0
    while start < len(order):
        width = lengths[order[start]] + 1
        end = min(len(order), start + max(1, max_tokens // width))
        if min_unpadded_count is not None:
            equal_count = bisect_right(order, 1 - width, key=lambda index: -lengths[index]) - start
            if equal_count >= min_unpadded_count:
                end = start + ceil(equal_count / ceil(equal_count / (end - start)))
        if min_tokens is not None:
            first_candidate = min(end, start + 1 + min_tokens // width)
            end = bisect_right(order, -0.9 * width, first_candidate, end, key=lambda i: -lengths[i])
        yield order[start:end]
        start = end
