"""Pool token states into word vectors, and attention weights into word alignments."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from morphdata.devices import copy_to_device
from morphoscope.dumping.options import Pooling
from morphoscope.models.hooks import Layer
from morphoscope.models.inputs import EncodedLine, SubwordIds


class _TokenSpans(NamedTuple):
    """The token range of each word. A word without tokens uses the preceding token."""

    starts: NDArray[np.int64]
    sizes: NDArray[np.int64]

    @classmethod
    def from_sentences(cls, sentences: Sequence[EncodedLine], offset: int) -> _TokenSpans:
        words = chain.from_iterable(line.word_ids for line in sentences)
        sizes = np.fromiter(map(len, words), np.int64)
        word_starts = chain.from_iterable(line.get_word_starts() for line in sentences)
        starts = offset + np.fromiter(word_starts, np.int64, len(sizes))
        return cls(np.maximum(starts - (sizes == 0), offset), np.maximum(sizes, 1))


class WordPooler:
    """Maps the states of `sentences` (batch, tokens, hidden_size) to (words, hidden_size)."""

    def __init__(
        self, sentences: Sequence[EncodedLine], offset: int, pooling: Pooling, device: torch.device
    ):
        starts, sizes = _TokenSpans.from_sentences(sentences, offset)
        rows = np.arange(len(sentences)).repeat([len(line.word_ids) for line in sentences])

        def upload_arrays(*arrays: NDArray[Any]) -> Tensor:
            return copy_to_device(torch.from_numpy(np.stack(arrays)), device)

        positions = starts + (sizes - 1 if pooling == "last" else 0)
        self._rows, self._positions, self._sizes = upload_arrays(rows, positions, sizes)
        self._later_tokens = []  # For the second token and so on: words, rows and positions.
        for index in range(1, sizes.max(initial=1) if pooling == "mean" else 1):
            words = np.flatnonzero(sizes > index)
            self._later_tokens.append(upload_arrays(words, rows[words], starts[words] + index))

    def pool_states(self, states: Tensor) -> Tensor:
        states = states.to(self._rows.device)
        pooled = states[self._rows, self._positions].float()
        for words, rows, positions in self._later_tokens:
            pooled[words] += states[rows, positions]
        return pooled / self._sizes[:, None] if self._later_tokens else pooled


@torch.no_grad()
def compute_type_vectors(
    layer: Layer, words: Sequence[SubwordIds], unknown_id: int, pooling: Pooling
) -> NDArray[Any]:
    """Return the (words, hidden_size) vectors of a layer that is not contextual."""
    words, device = (
        [word or (unknown_id,) for word in words],
        next(layer.module.parameters()).device,
    )
    ids = torch.tensor([list(chain(*words))], dtype=torch.int64, device=device)
    pooler = WordPooler([EncodedLine([], list(words))], 0, pooling, device)
    return pooler.pool_states(layer.module(ids)).cpu().numpy()


def compute_word_links(
    attention: NDArray[Any], source: EncodedLine, target: EncodedLine, offsets: Sequence[int]
) -> list[tuple[int, int]]:
    """Link each target word to the source word whose subwords receive the most attention."""
    if not (source.word_ids and target.word_ids):
        return []
    for line, offset in zip((source, target), offsets, strict=True):
        starts, sizes = _TokenSpans.from_sentences([line], offset)
        totals = np.pad(attention.cumsum(1, float), ((0, 0), (1, 0)))
        attention = (totals[:, starts + sizes] - totals[:, starts]).T
    source_indices = attention.argmax(1).tolist()
    return [(source_index, index) for index, source_index in enumerate(source_indices)]
