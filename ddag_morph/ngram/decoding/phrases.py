"""The source phrases of a line that have tuples. Like unfolded text, they may be reordered."""

from typing import NamedTuple

import numpy as np

from ddag_morph.ngram.decoding.scoring import (
    EncodedSource,
    ModelArrays,
    combine_target_scores,
    score_jump,
    score_target,
)
from ddag_morph.ngram.distortion import WINDOW
from ddag_morph.ngram.tuple_table import MAX_SOURCE_LENGTH
from ddag_morph.ngram.vocabulary import UNKNOWN
from morphdata.numeric.arrays import Array
from morphdata.numeric.hash_table import find_key_index
from morphdata.numeric.jit import jit_kernel

MIN_JUMP_SCORE = np.log(0.003)  # A jump to the first uncovered word is exempt.
MAX_TUPLES_PER_PHRASE = 20  # The most frequent ones.
_MAX_EXPANSIONS = 200  # Per first word. A run of equal words has too many permutations.


class Phrases(NamedTuple):
    """Sorted by the index of their first word."""

    word_indices: Array  # (phrases, MAX_SOURCE_LENGTH)
    lengths: Array
    tuple_spans: Array  # (phrases, 2): the start and the end of its tuple ids.
    offsets: Array  # The phrases from `offsets[n]` to `offsets[n + 1]` start at word n.
    future_scores: Array  # (words,): the best context-free score per word of a covering phrase.


def find_phrases(models: ModelArrays, source: EncodedSource, weights: Array) -> Phrases:
    """The arrays of the result have unused rows after `offsets[-1]`."""
    length = len(source.words)
    capacity = length * _MAX_EXPANSIONS
    phrases = Phrases(
        np.empty((capacity, MAX_SOURCE_LENGTH), np.int64),
        np.empty(capacity, np.int64),
        np.empty((capacity, 2), np.int64),
        np.zeros(length + 1, np.int64),
        np.full(length, -np.inf),
    )
    stack = np.empty((MAX_SOURCE_LENGTH * 2 * WINDOW, 3), np.int64)
    _search_trie(models, source, weights, phrases, stack, np.empty(MAX_SOURCE_LENGTH, np.int64))
    return phrases


@jit_kernel
def _search_trie(
    models: ModelArrays,
    source: EncodedSource,
    weights: Array,
    phrases: Phrases,
    stack: Array,
    path: Array,
) -> None:
    """Fill `phrases` depth-first. A row of `stack` has a node, its depth and its word index."""
    table, length, phrase = models.table, len(source.words), 0
    for first_index in range(length):
        stack[0, 0] = find_key_index(table.trie, source.words[first_index])
        stack[0, 1], stack[0, 2], stack_size = 1, first_index, 1
        for _ in range(_MAX_EXPANSIONS):
            if not stack_size:
                break
            stack_size -= 1
            node, depth, last_index = (
                stack[stack_size, 0],
                stack[stack_size, 1],
                stack[stack_size, 2],
            )
            path[depth - 1], start, end = last_index, UNKNOWN, UNKNOWN + 1
            if node >= 0:
                start = table.tuple_offsets[node]
                end = min(table.tuple_offsets[node + 1], start + MAX_TUPLES_PER_PHRASE)
            if start < end:
                best_score = -np.inf
                for tuple_id in range(start, end):
                    scores = score_target(models, tuple_id, (0, 0, 0))[0]
                    score = combine_target_scores(models, tuple_id, scores, weights)
                    best_score = max(best_score, score / depth)
                for offset in range(depth):
                    index = phrases.word_indices[phrase, offset] = path[offset]
                    phrases.future_scores[index] = max(phrases.future_scores[index], best_score)
                phrases.tuple_spans[phrase, 0], phrases.tuple_spans[phrase, 1] = start, end
                phrases.lengths[phrase], phrase = depth, phrase + 1
            if node < 0 or depth == MAX_SOURCE_LENGTH:
                continue
            for index in range(max(last_index - WINDOW + 1, 0), min(last_index + WINDOW, length)):
                is_allowed = score_jump(source.distortion, last_index, index) >= MIN_JUMP_SCORE
                for offset in range(depth):
                    is_allowed &= index != path[offset] and -WINDOW < index - path[offset] < WINDOW
                if is_allowed:
                    child = find_key_index(table.trie, node << 32 | source.words[index])
                    stack[stack_size, 0], stack[stack_size, 1] = child, depth + 1
                    stack[stack_size, 2] = index
                    stack_size += child >= 0
        phrases.offsets[first_index + 1] = phrase
