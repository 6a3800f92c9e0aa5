"""The unique tuples, indexed by a trie of their source words."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ddag_morph.ngram.language_model import LOW_BITS
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array
from morphdata.numeric.hash_table import build_hash_table

MAX_SOURCE_LENGTH = 8  # Longer tuples rarely recur.


class TupleTableArrays(NamedTuple):
    """A `TupleTable` in the layout of the JIT-compiled loops."""

    trie: Array  # A hash table from key to node.
    tuple_offsets: Array  # Node n has the tuples from `tuple_offsets[n]` to `tuple_offsets[n + 1]`.
    word_offsets: Array  # Likewise, each tuple's span of `target_ids`.
    target_ids: Array
    lexical_scores: Array


@stored_keys("keys", "nodes", "lengths", "words", "lexical")
@dataclass(frozen=True)
class TupleTable:
    """Tuples are sorted by source, then by descending count. Tuple 0 copies an unknown word."""

    keys: Array  # Of the trie's nodes, as in `LanguageModel.keys`.
    source_nodes: Array  # (tuples,)
    target_lengths: Array  # (tuples,)
    target_ids: Array  # The target sides, concatenated.
    lexical_scores: Array  # (tuples, 2): the log-probabilities of IBM Model 1.

    def __len__(self) -> int:
        return len(self.source_nodes)

    @cached_property
    def arrays(self) -> TupleTableArrays:
        return TupleTableArrays(
            build_hash_table(self.keys),
            np.searchsorted(self.source_nodes, np.arange(len(self.keys) + 1)),
            np.append(0, np.cumsum(self.target_lengths)),
            self.target_ids,
            self.lexical_scores,
        )

    def validate(self, vocabulary_size: int) -> None:
        """Check the indices, because the JIT-compiled loops have no bounds checks."""
        lengths, ids = self.target_lengths, self.target_ids
        if self.lexical_scores.shape != (len(self), 2) or lengths.shape != self.source_nodes.shape:
            raise ValueError(f"table.lexical and table.lengths must have {len(self)} rows")
        if lengths.min() < 0 or lengths.sum() != len(ids):
            raise ValueError(f"table.lengths must be non-negative and sum to {len(ids)}")
        if not 0 <= ids.min() <= ids.max() < vocabulary_size:
            raise ValueError(f"table.words must be from 0 to {vocabulary_size - 1}")

    def decode_tuples(
        self, source_vocabulary: list[str], target_vocabulary: list[str]
    ) -> list[tuple[list[str], list[str]]]:
        """Return the source words and the target words of each tuple."""
        prefixes: list[list[str]] = [[]]
        for key in self.keys[1:].tolist():
            prefixes.append([*prefixes[key >> 32], source_vocabulary[key & LOW_BITS]])
        sources = (prefixes[node] for node in self.source_nodes.tolist())
        targets = TokenizedCorpus(
            target_vocabulary, self.target_ids, self.target_lengths
        ).iter_word_lists()
        return list(zip(sources, targets, strict=True))
