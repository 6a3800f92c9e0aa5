"""IBM Model 1 in both directions, restricted to word pairs that co-occur in a tuple."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ddag_morph.ngram.language_model import LOW_BITS
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.numeric.arrays import Array
from morphdata.numeric.hash_table import build_hash_table, find_key_index
from morphdata.numeric.jit import jit_kernel
from morphdata.numeric.parallel import map_in_threads

ITERATIONS = 4
_SHARD_COUNT = 4  # Fixed, so that floating-point sums do not depend on the number of cores.
_PROBABILITY_FLOOR = 1e-7
_NULL = 0  # The null word reuses the id of the unknown word, which training text never contains.


class _TextArrays(NamedTuple):
    ids: Array
    starts: Array
    lengths: Array


def _convert_text(text: TokenizedCorpus) -> _TextArrays:
    """Prepend the null word to each line."""
    ids = np.insert(text.ids.astype(np.int64), text.starts, _NULL)
    return _TextArrays(ids, text.starts + np.arange(len(text)), text.lengths + 1)


def compute_lexical_scores(
    corpus: tuple[TokenizedCorpus, TokenizedCorpus], tuples: tuple[TokenizedCorpus, TokenizedCorpus]
) -> Array:
    """Return (tuples, 2): log P(target | source) and log P(source | target)."""
    source, target, tuple_source, tuple_target = map(_convert_text, (*corpus, *tuples))
    keys = np.unique(_list_word_pairs(tuple_source, tuple_target))
    table, probabilities = build_hash_table(keys), np.ones((len(keys), 2))
    shards = np.array_split(np.arange(len(corpus[0])), _SHARD_COUNT)
    for _ in range(ITERATIONS):
        results = map_in_threads(partial(_run_e_step, source, target, table, probabilities), shards)
        counts = np.maximum(sum(shard_counts for shard_counts, _ in results), 1e-30)
        for direction, conditions in enumerate((keys >> 32, keys & LOW_BITS)):
            totals = np.bincount(conditions, counts[:, direction])
            probabilities[:, direction] = counts[:, direction] / totals[conditions]
    return _run_e_step(tuple_source, tuple_target, table, probabilities, np.arange(len(tuples[0])))[
        1
    ]


def _list_word_pairs(source: _TextArrays, target: _TextArrays) -> Array:
    """Return the key of each source word with each target word of its line."""
    counts = np.repeat(target.lengths, source.lengths)
    shifts = np.repeat(target.starts, source.lengths) - (np.cumsum(counts) - counts)
    target_ids = target.ids[np.repeat(shifts, counts) + np.arange(counts.sum())]
    return np.repeat(source.ids << 32, counts) | target_ids


def _run_e_step(
    source: _TextArrays, target: _TextArrays, table: Array, probabilities: Array, lines: Array
) -> tuple[Array, Array]:
    """Return expected link counts (word pairs, 2) and log-probabilities (lines, 2)."""
    counts, scores = np.zeros(probabilities.shape), np.zeros((len(lines), 2), np.float32)
    size = np.maximum(source.lengths[lines], target.lengths[lines]).max(initial=0)
    buffers = np.empty((size, size), np.int64), np.empty(size), np.empty(size)
    _add_expectations(source, target, table, probabilities, lines, counts, scores, *buffers)
    return counts, scores


@jit_kernel
def _add_expectations(
    source: _TextArrays,
    target: _TextArrays,
    table: Array,
    probabilities: Array,
    lines: Array,
    counts: Array,
    scores: Array,
    entries: Array,
    source_sums: Array,
    target_sums: Array,
) -> None:
    """Add to `counts` and `scores`. The last three arguments are buffers for one line."""
    for row in range(len(lines)):
        source_start, target_start = source.starts[lines[row]], target.starts[lines[row]]
        source_length, target_length = source.lengths[lines[row]], target.lengths[lines[row]]
        for j in range(target_length):
            target_sums[j] = _PROBABILITY_FLOOR
        for i in range(source_length):
            source_sums[i], source_key = _PROBABILITY_FLOOR, source.ids[source_start + i] << 32
            for j in range(target_length):
                entry = find_key_index(table, source_key | target.ids[target_start + j])
                entries[i, j] = entry
                if entry >= 0:
                    target_sums[j] += probabilities[entry, 0]
                    source_sums[i] += probabilities[entry, 1]
        for i in range(source_length):
            for j in range(target_length):
                entry = entries[i, j]
                if entry >= 0:
                    counts[entry, 0] += (j > 0) * probabilities[entry, 0] / target_sums[j]
                    counts[entry, 1] += (i > 0) * probabilities[entry, 1] / source_sums[i]
        for j in range(1, target_length):
            scores[row, 0] += np.log(target_sums[j] / source_length)
        for i in range(1, source_length):
            scores[row, 1] += np.log(source_sums[i] / target_length)
