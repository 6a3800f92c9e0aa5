"""Vectorized hashing and neighbor queries over all tokens of a corpus.

The index NO_INDEX, -1, means "no token". Every per-token array therefore ends in a sentinel entry
for it. No query crosses a sentence boundary.
"""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphdata.corpus.sentences import TokenizedCorpus

Array = NDArray[Any]
NO_INDEX = -1
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_DISTANCE_BUCKETS = np.searchsorted([1, 2, 3, 4, 6, 9, 14, 22, 35], np.arange(36), side="right")


@lru_cache(2**18)
def hash_text(text: str) -> int:
    """Return a 63-bit hash that is the same in every process. Stored weights depend on it."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


def hash_columns(*columns: Array) -> NDArray[np.uint32]:
    """Return one hash for each row of several integer columns."""
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        key += column.astype(np.uint64)
        key *= _HASH_MULTIPLIER
        key ^= key >> np.uint64(29)
    return (key * _HASH_MULTIPLIER >> np.uint64(32)).astype(np.uint32)


def hash_templates(templates: Iterable[tuple[Array, ...]]) -> Array:
    """Return the (tokens, templates) hashes of feature templates, each a tuple of columns."""
    return np.stack([hash_columns(*columns) for columns in templates], axis=1)


def bucket_distances(distances: Array) -> Array:
    """Map signed distances to signed buckets of roughly logarithmic width."""
    magnitudes = np.minimum(np.abs(distances), len(_DISTANCE_BUCKETS) - 1)
    return np.sign(distances) * _DISTANCE_BUCKETS[magnitudes]


class TokenPositions:
    """For each token: its type id, index, line, line bounds, and left and right neighbors."""

    def __init__(self, corpus: TokenizedCorpus):
        self.ids = np.append(corpus.ids.astype(np.int64), NO_INDEX)
        self.index = np.append(np.arange(len(corpus.ids)), NO_INDEX)
        self.line = np.append(np.repeat(np.arange(len(corpus)), corpus.lengths), NO_INDEX)
        self.start = np.append(corpus.starts, 0)[self.line]
        self.end = np.append(corpus.starts + corpus.lengths, 0)[self.line]
        self.left = self._restrict_to_line(self.index - 1)
        self.right = self._restrict_to_line(self.index + 1)
        self.right[NO_INDEX] = NO_INDEX

    def find_previous(self, mask: Array) -> Array:
        """Return, for each token, the nearest token to its left where `mask` is set."""
        previous = np.maximum.accumulate(np.where(mask, self.index, NO_INDEX))
        previous[NO_INDEX] = NO_INDEX
        return self._restrict_to_line(previous[self.left])

    def find_next(self, mask: Array) -> Array:
        """Return, for each token, the nearest token to its right where `mask` is set."""
        indices = np.where(mask & (self.index >= 0), self.index, len(mask))
        return self._restrict_to_line(np.minimum.accumulate(indices[::-1])[::-1][self.right])

    def _restrict_to_line(self, indices: Array) -> Array:
        return np.where((indices >= self.start) & (indices < self.end), indices, NO_INDEX)


class PrefixCounter:
    """Count the tokens of `mask` that are strictly between two indices, up to `max_count`."""

    def __init__(self, mask: Array, max_count: int = 3):
        self._prefix_sums, self._max_count = np.concatenate([[0], np.cumsum(mask)]), max_count

    def count_between(self, first: Array, second: Array) -> Array:
        """The count is -1 where either index is NO_INDEX."""
        low, high = np.minimum(first, second), np.maximum(first, second)
        counts = np.clip(self._prefix_sums[high] - self._prefix_sums[low + 1], 0, self._max_count)
        return np.where(low == NO_INDEX, -1, counts)


def is_among(values: Array, *codes: int) -> Array:
    """`np.isin` by table lookup, for `codes` below 64."""
    table = np.zeros(64, bool)
    table[list(codes)] = True
    return table[values]


def hash_spans(word_hashes: Array, starts: Array, ends: Array) -> Array:
    """Return a hash of each span of words that does not depend on the span's position."""
    word_hashes, starts = word_hashes.astype(np.uint64), starts.astype(np.uint64)
    weights = np.arange(1, len(word_hashes) + 1, dtype=np.uint64)
    sums, weighted_sums = (
        np.concatenate([np.zeros(1, np.uint64), np.cumsum(values)])
        for values in (word_hashes, word_hashes * weights)
    )
    return weighted_sums[ends] - weighted_sums[starts] - starts * (sums[ends] - sums[starts])
