"""One side of a corpus, held as an array of ids so that millions of lines fit in memory."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from morphdata.files.text import casefold_word

_BATCH_SIZE = 50_000  # In sentences. It bounds the size of temporary index arrays.


@dataclass(frozen=True)
class TokenizedCorpus:
    """Tokenized sentences. `ids` holds all their tokens in order, as indices into `types`."""

    types: Sequence[str]
    ids: NDArray[np.int32]
    lengths: NDArray[np.int64]

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def casefolded_types(self) -> list[str]:
        """The `casefold_word` of each of `types`."""
        return list(map(casefold_word, self.types))

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[str]:
        return map(" ".join, self.iter_word_lists())

    def get_line_indices(self, token_indices: NDArray[np.integer]) -> NDArray[np.intp]:
        """Return the zero-based line of each of `token_indices`."""
        return np.searchsorted(self.starts, token_indices, side="right") - 1

    def select_lines(self, line_indices: NDArray[np.integer]) -> TokenizedCorpus:
        batches = [self.ids[:0]]
        for start in range(0, len(line_indices), _BATCH_SIZE):
            batch = line_indices[start : start + _BATCH_SIZE]
            lengths = self.lengths[batch]
            shifts = self.starts[batch] - (np.cumsum(lengths) - lengths)
            batches.append(self.ids[np.repeat(shifts, lengths) + np.arange(lengths.sum())])
        return TokenizedCorpus(self.types, np.concatenate(batches), self.lengths[line_indices])

    @classmethod
    def concatenate(cls, texts: Sequence[TokenizedCorpus]) -> TokenizedCorpus:
        type_ids: dict[str, int] = {}
        ids = []
        for text in texts:
            new_ids = [type_ids.setdefault(word, len(type_ids)) for word in text.types]
            ids.append(np.array(new_ids, np.int32)[text.ids])
        lengths = np.concatenate([text.lengths for text in texts])
        return cls(list(type_ids), np.concatenate(ids), lengths)

    def iter_word_lists(self) -> Iterator[list[str]]:
        types = np.array(self.types, dtype=object)
        for start, length in zip(self.starts.tolist(), self.lengths.tolist(), strict=True):
            yield types[self.ids[start : start + length]].tolist()

    def map_words(self, function: Callable[[str], str]) -> TokenizedCorpus:
        """Apply `function` to every word type. The resulting `types` may have duplicates."""
        return TokenizedCorpus(list(map(function, self.types)), self.ids, self.lengths)

    def replace_tokens(self, token_indices: Iterable[int], words: Iterable[str]) -> TokenizedCorpus:
        """Replace the tokens at `token_indices` by `words`, and drop unused types."""
        type_ids = {word: type_id for type_id, word in enumerate(self.types)}
        ids = self.ids.copy()
        word_ids = [type_ids.setdefault(word, len(type_ids)) for word in words]
        ids[np.fromiter(token_indices, int)] = word_ids
        used_ids, new_ids = np.unique(ids, return_inverse=True)
        types = list(type_ids)
        used_types = [types[type_id] for type_id in used_ids.tolist()]
        return TokenizedCorpus(used_types, new_ids.astype(np.int32), self.lengths)

    def count_words(self) -> dict[str, int]:
        counts = np.bincount(self.ids, minlength=len(self.types)).tolist()
        word_counts: dict[str, int] = {}
        for word, count in zip(self.types, counts, strict=True):
            if count:
                word_counts[word] = word_counts.get(word, 0) + count
        return word_counts


def sample_uniformly[Item](
    items: Sequence[Item], sizes: Sequence[int], max_size: int
) -> list[Item]:
    """Return evenly spaced `items`, at least one, whose `sizes` sum to about `max_size`."""
    count = int(np.clip(round(len(items) * max_size / max(sum(sizes), 1)), 1, len(items)))
    return [items[index] for index in np.linspace(0, len(items) - 1, count).round().astype(int)]


class _ChunkCache(dict[str, tuple[int, ...]]):
    """The token ids of each chunk, computed on first access."""

    def __init__(self, split_chunk: Callable[[str], Sequence[str]]):
        self.split_chunk = split_chunk
        self.types: dict[str, int] = {}

    def __missing__(self, chunk: str) -> tuple[int, ...]:
        types = self.types
        ids = self[chunk] = tuple(
            types.setdefault(word, len(types)) for word in self.split_chunk(chunk)
        )
        return ids


class CorpusBuilder:
    """Collect sentences given as chunks. `split_chunk` is called once for each distinct chunk."""

    def __init__(self, split_chunk: Callable[[str], Sequence[str]] = lambda word: (word,)):
        self._chunk_cache = _ChunkCache(split_chunk)
        self._ids = array("i")
        self._lengths = array("q")

    def add_sentence(self, chunks: Sequence[str]) -> int:
        """Append a sentence, and return its token count."""
        previous_count = len(self._ids)
        self._ids.extend(chain.from_iterable(map(self._chunk_cache.__getitem__, chunks)))
        self._lengths.append(len(self._ids) - previous_count)
        return self._lengths[-1]

    def build(self) -> TokenizedCorpus:
        return TokenizedCorpus(
            list(self._chunk_cache.types),
            np.frombuffer(self._ids, dtype=np.int32),
            np.frombuffer(self._lengths, dtype=np.int64),
        )
