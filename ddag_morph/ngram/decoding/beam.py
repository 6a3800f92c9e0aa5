"""Beam search over a line, with one stack for each number of covered source words.

Hypotheses with equal states are recombined, and remain in the search graph as arcs.
"""

from typing import NamedTuple

import numpy as np

from ddag_morph.ngram.decoding.heap import pop_min, push_item, replace_min
from ddag_morph.ngram.decoding.phrases import MAX_TUPLES_PER_PHRASE, MIN_JUMP_SCORE, Phrases
from ddag_morph.ngram.decoding.scoring import (
    DISTORTION,
    SOURCE_TAGS,
    EncodedSource,
    ModelArrays,
    add_end_scores,
    combine_target_scores,
    get_start_states,
    score_jump,
    score_source,
    score_target,
)
from ddag_morph.ngram.distortion import WINDOW
from ddag_morph.ngram.tuple_table import MAX_SOURCE_LENGTH
from morphdata.numeric.arrays import Array
from morphdata.numeric.hash_table import create_hash_table, find_slot
from morphdata.numeric.jit import jit_inline, jit_kernel, to_int64

_MEAN_ARCS_PER_NODE = 8
# A hypothesis is one arc into a node. Recombination compares the first seven fields.
HYPOTHESIS = np.dtype(
    [
        ("first_uncovered", "i4"),
        ("coverage", "i4"),  # A bit for each word from `first_uncovered` on.
        ("last_index", "i4"),
        ("source_state", "i4"),
        ("tuple_state", "i4"),
        ("word_state", "i4"),
        ("tag_state", "i4"),
        ("previous", "i4"),  # The best arc into the node that this arc leaves.
        ("phrase", "i4"),
        ("tuple_id", "i4"),
        ("next_best", "i4"),  # The next best arc into the same node, or 0.
        ("score", "f8"),
        ("covered_estimate", "f8"),  # The sum of `Phrases.future_scores` over the covered words.
    ],
    align=True,
)


class _Buffers(NamedTuple):
    """The memory of one search."""

    stacks: Array  # (words + 1, beam): arc indices.
    stack_sizes: Array
    candidates: Array  # The hypotheses for one stack, before pruning.
    priorities: Array  # Of `candidates`.
    heap: Array  # A row for each arc that one stack may keep.
    top_indices: Array  # Into `candidates`.
    last_arc_by_state: Array  # A hash table.
    features: Array


def build_search_graph(
    models: ModelArrays, source: EncodedSource, phrases: Phrases, weights: Array, beam: int
) -> tuple[Array, int]:
    """Return the arcs, starting with the empty hypothesis, and the best final arc's index."""
    length, max_arcs, offsets = len(source.words), beam * _MEAN_ARCS_PER_NODE, phrases.offsets
    max_phrases = (offsets[WINDOW:] - offsets[:-WINDOW]).max() if length > WINDOW else offsets[-1]
    capacity = MAX_SOURCE_LENGTH * beam * max_phrases * MAX_TUPLES_PER_PHRASE + beam
    buffers = _Buffers(
        np.zeros((length + 1, beam), np.int64),
        np.ones(length + 1, np.int64),
        np.empty(capacity, HYPOTHESIS),
        np.empty(capacity),
        np.empty((max_arcs, 2)),
        np.empty(max_arcs, np.int64),
        create_hash_table(2 * beam),
        np.empty(len(weights)),
    )
    arcs = np.empty(length * max_arcs + beam + 1, HYPOTHESIS)
    arcs[0] = 0
    return arcs, _run_beam_search(models, source, phrases, weights, buffers, arcs)


@jit_kernel
def _run_beam_search(
    models: ModelArrays,
    source: EncodedSource,
    phrases: Phrases,
    weights: Array,
    buffers: _Buffers,
    arcs: Array,
) -> int:
    """Fill `arcs`, and return the best final arc's index."""
    stacks, stack_sizes, candidates, priorities, _, _, _, features = buffers
    length, root, arc_count = len(source.words), arcs[0], 1
    root.source_state, target_state = get_start_states(models)
    root.tuple_state, root.word_state, root.tag_state = target_state
    root.last_index = -1
    for covered in range(1, length + 1):
        count = 0
        for size in range(1, min(covered, MAX_SOURCE_LENGTH) + 1):
            for rank in range(stack_sizes[covered - size]):
                arc = stacks[covered - size, rank]
                count = _expand_hypothesis(
                    models, source, phrases, weights, arcs, arc, size, candidates, priorities, count
                )
        arc_count = _prune_and_recombine(buffers, count, covered, arcs, arc_count)

    for rank in range(stack_sizes[length]):
        arc = stacks[length, rank]
        parent, end_score = arcs[arc], 0.0
        state = (
            to_int64(parent.tuple_state),
            to_int64(parent.word_state),
            to_int64(parent.tag_state),
        )
        for feature in range(len(features)):
            features[feature] = 0
        add_end_scores(models, source, parent.last_index, parent.source_state, state, features)
        for feature in range(len(features)):
            end_score += features[feature] * weights[feature]
        candidates[rank] = root  # All final arcs share one state, and so one node.
        candidates[rank].previous, candidates[rank].phrase = arc, -1
        priorities[rank] = candidates[rank].score = parent.score + end_score
    _prune_and_recombine(buffers, stack_sizes[length], 0, arcs, arc_count)
    return arc_count


@jit_inline
def _expand_hypothesis(
    models: ModelArrays,
    source: EncodedSource,
    phrases: Phrases,
    weights: Array,
    arcs: Array,
    arc: int,
    phrase_length: int,
    candidates: Array,
    priorities: Array,
    count: int,
) -> int:
    """Append every extension of `arc` by `phrase_length` words. Returns the new `count`."""
    parent, distortion = arcs[arc], source.distortion
    state = to_int64(parent.tuple_state), to_int64(parent.word_state), to_int64(parent.tag_state)
    end = min(parent.first_uncovered + WINDOW, parent.last_index + WINDOW + 1, len(source.words))
    for phrase in range(phrases.offsets[parent.first_uncovered], phrases.offsets[end]):
        first_index = phrases.word_indices[phrase, 0]
        if phrases.lengths[phrase] != phrase_length:
            continue
        if (
            first_index != parent.first_uncovered
            and score_jump(distortion, parent.last_index, first_index) < MIN_JUMP_SCORE
        ):
            continue
        indices = phrases.word_indices[phrase, :phrase_length]
        first_uncovered, coverage, estimate = _update_coverage(
            parent.first_uncovered, parent.coverage, indices, phrases.future_scores
        )
        if first_uncovered < 0:
            continue
        tag_score, jump_score, source_state = score_source(
            models, source, indices, parent.last_index, parent.source_state
        )
        score = parent.score + weights[SOURCE_TAGS] * tag_score + weights[DISTORTION] * jump_score
        return_score = 0.0
        if coverage:  # A skipped word requires a later jump back to it.
            return_jump = score_jump(distortion, indices[-1], first_uncovered)
            return_score = weights[DISTORTION] * max(return_jump, -2.0)
        for tuple_id in range(phrases.tuple_spans[phrase, 0], phrases.tuple_spans[phrase, 1]):
            child = candidates[count]
            scores, next_state = score_target(models, tuple_id, state)
            child.tuple_state, child.word_state, child.tag_state = next_state
            child.first_uncovered, child.coverage = first_uncovered, coverage
            child.last_index, child.source_state = indices[-1], source_state
            child.previous, child.phrase, child.tuple_id, child.next_best = arc, phrase, tuple_id, 0
            child.score = score + combine_target_scores(models, tuple_id, scores, weights)
            child.covered_estimate = parent.covered_estimate + estimate
            priorities[count] = child.score - child.covered_estimate + return_score
            count += 1
    return count


@jit_inline
def _update_coverage(
    first_uncovered: int, coverage: int, indices: Array, future_scores: Array
) -> tuple[int, int, float]:
    """Return `first_uncovered` and `coverage` after covering `indices`, and their future score.

    The first value is -1 if a word is already covered or lies outside the window.
    """
    estimate = 0.0
    for index in indices:
        offset = index - first_uncovered
        if not 0 <= offset < WINDOW or coverage >> offset & 1:
            return -1, 0, 0.0
        coverage |= 1 << offset
        estimate += future_scores[index]
    while coverage & 1:
        first_uncovered, coverage = first_uncovered + 1, coverage >> 1
    return first_uncovered, coverage, estimate


@jit_inline
def _prune_and_recombine(
    buffers: _Buffers, candidate_count: int, covered: int, arcs: Array, arc_count: int
) -> int:
    """Copy the best candidates to `arcs`, and fill stack `covered`. Returns the new `arc_count`."""
    stacks, stack_sizes, candidates, priorities, heap, top_indices, last_arc_by_state, _ = buffers
    for slot in range(len(last_arc_by_state)):
        last_arc_by_state[slot, 1] = -1
    stack_size = 0
    for rank in range(_find_top_indices(priorities, candidate_count, heap, top_indices)):
        arc, key = candidates[top_indices[rank]], to_int64(0)
        for value in (arc.first_uncovered, arc.coverage, arc.last_index, arc.source_state):
            key = (key ^ key >> 31) * 0x2545F4914F6CDD1D + value
        for value in (arc.tuple_state, arc.word_state, arc.tag_state):
            key = (key ^ key >> 31) * 0x2545F4914F6CDD1D + value
        slot = find_slot(last_arc_by_state, key)
        if last_arc_by_state[slot, 1] >= 0:
            arcs[last_arc_by_state[slot, 1]].next_best = arc_count
        elif stack_size < stacks.shape[1]:
            stacks[covered, stack_size], stack_size = arc_count, stack_size + 1
        else:
            continue
        arcs[arc_count] = arc
        last_arc_by_state[slot, 0], last_arc_by_state[slot, 1] = key, arc_count
        arc_count += 1
    stack_sizes[covered] = stack_size
    return arc_count


@jit_inline
def _find_top_indices(values: Array, value_count: int, heap: Array, top_indices: Array) -> int:
    """Write the indices of the largest values, descending, and return their count."""
    top_count = min(value_count, len(heap))
    for index in range(top_count):
        push_item(heap, index, values[index], -index)
    for index in range(top_count, value_count):
        if values[index] > heap[0, 0]:  # Most values cost only this comparison.
            replace_min(heap, top_count, values[index], -index)
    for size in range(top_count, 0, -1):
        top_indices[size - 1] = -pop_min(heap, size)[1]
    return top_count
