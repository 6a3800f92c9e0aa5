"""A back-off N-gram model, stored as a trie in which one node id represents a whole history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ddag_morph.ngram.vocabulary import END, START
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array
from morphdata.numeric.hash_table import build_hash_table, find_key_index
from morphdata.numeric.jit import jit_inline, jit_kernel, to_int64

ORDER = 4
LOW_BITS = 2**32 - 1


class LanguageModelArrays(NamedTuple):
    """A `LanguageModel` in the layout of the JIT-compiled loops."""

    table: Array  # A hash table from key to node.
    values: Array  # (nodes, 2): the log-probability and the log back-off weight.
    links: Array  # (nodes, 2): the next state and the suffix node.


@stored_keys("keys", "shorter", "bounds", "log_chances", "log_backoffs")
@dataclass(frozen=True)
class LanguageModel:
    """Node 0 is the empty history, and node n + 1 the word n. Logarithms are natural."""

    keys: Array  # Each node's history in the high 32 bits, and its last word in the low ones.
    suffixes: Array  # The node without its first word.
    order_offsets: Array  # The first node of each order from 1, followed by the node count.
    log_probabilities: Array
    log_backoffs: Array

    @property
    def vocabulary_size(self) -> int:
        return int(self.order_offsets[1]) - 1

    @cached_property
    def arrays(self) -> LanguageModelArrays:
        # A history without continuations is equivalent to its suffix.
        states, is_history = np.arange(len(self.keys)), np.zeros(len(self.keys), bool)
        is_history[self.keys[1:] >> 32] = True
        for start, end in pairwise(self.order_offsets):
            nodes = np.arange(start, end)
            states[nodes] = np.where(is_history[nodes], nodes, states[self.suffixes[nodes]])
        values = np.stack([self.log_probabilities, self.log_backoffs], 1).astype(np.float32)
        links = np.stack([states, self.suffixes], 1).astype(np.int32)
        return LanguageModelArrays(build_hash_table(self.keys), values, links)

    def validate(self) -> None:
        """Check the indices, because the JIT-compiled loops have no bounds checks."""
        nodes, node_count = np.arange(len(self.keys)), self.order_offsets[-1]
        lengths = set(
            map(len, (self.keys, self.suffixes, self.log_probabilities, self.log_backoffs))
        )
        if lengths != {node_count} or not END < self.vocabulary_size + 1 <= len(nodes):
            raise ValueError(
                f"a language model of {self.vocabulary_size} words has arrays of lengths "
                f"{sorted(lengths)}; expected {node_count}"
            )
        if ((self.suffixes < 0) | (self.suffixes >= nodes))[1:].any() or self.suffixes[0]:
            raise ValueError("a language model has an N-gram whose suffix does not precede it")

    def score_line(self, word_ids: Sequence[int]) -> float:
        """Return the log-probability of a whole line."""
        return _score_words(self.arrays, np.array([*word_ids, END], np.int64))

    def format_arpa(self, names: Sequence[str]) -> Iterator[str]:
        """Yield the lines of an ARPA file. `names` must be unique and contain no whitespace."""
        spans = list(enumerate(pairwise(self.order_offsets.tolist()), 1))
        yield from ["\\data\\", *(f"ngram {order}={end - start}" for order, (start, end) in spans)]
        ngrams, values = [""], np.stack([self.log_probabilities, self.log_backoffs], 1) / np.log(10)
        for order, (start, end) in spans:
            yield from ["", f"\\{order}-grams:"]
            rows = zip(self.keys[start:end].tolist(), values[start:end].tolist(), strict=True)
            for key, (log_probability, backoff) in rows:
                ngrams.append(f"{ngrams[key >> 32]} {names[key & LOW_BITS]}".lstrip(" "))
                yield f"{log_probability:.7g}\t{ngrams[-1]}" + f"\t{backoff:.7g}" * (order < ORDER)
        yield from ["", "\\end\\"]


@jit_kernel
def _score_words(model: LanguageModelArrays, word_ids: Array) -> float:
    total, state = 0.0, get_start_state(model)
    for word_id in word_ids:
        log_probability, state = score_word(model, state, word_id)
        total += log_probability
    return total


@jit_inline
def get_start_state(model: LanguageModelArrays) -> int:
    return to_int64(model.links[START + 1, 0])


@jit_inline
def score_word(model: LanguageModelArrays, state: int, word_id: int) -> tuple[float, int]:
    """Return the log-probability of `word_id` in `state`, and the next state."""
    backoff, node, history = 0.0, word_id + 1, state
    while history:
        match = find_key_index(model.table, history << 32 | word_id)
        if match >= 0:
            node = match
            break
        backoff += model.values[history, 1]
        history = to_int64(model.links[history, 1])
    return backoff + model.values[node, 0], to_int64(model.links[node, 0])
