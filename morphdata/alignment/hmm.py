"""The aligner's compiled loops: one hidden Markov model per direction for each sentence pair."""

from typing import NamedTuple

import numpy as np

from morphdata.numeric.arrays import Array
from morphdata.numeric.hash_table import find_key_index
from morphdata.numeric.jit import jit_inline, jit_kernel, to_int64
from morphdata.numeric.reductions import find_max_index, sum_values

_NULL_PROBABILITY, _COGNATE_BONUS = 0.15, 0.05
# A transition's weight is a constant, plus a peak at the next word, plus a term that decays
# geometrically on both sides of that word.
_UNIFORM_WEIGHT, _NEXT_WEIGHT, _NEAR_WEIGHT, _DECAY = 0.01, 0.75, 0.25, 0.6
_MIN_JOINT_POSTERIOR = 1e-5


class EncodedSide(NamedTuple):
    """The concatenated tokens of one language, and its emission probabilities."""

    stem_ids: Array  # (tokens,) 0 is an unknown stem.
    cognate_keys: Array  # (tokens,)
    starts: Array  # (lines,)
    lengths: Array  # (lines,)
    translation_probabilities: Array  # (stem pairs,) P(this side's stem | the other side's)
    null_probabilities: Array  # (stems,) P(stem | unaligned)


class _Buffers(NamedTuple):
    """The memory of one sentence pair. Each axis of words has the size of the longest line."""

    pair_indices: Array  # (target words, source words): indices of stem pairs.
    # (2, words, states): first with the target's words and the source's as states, then reversed.
    emissions: Array
    posteriors: Array
    null_emissions: Array  # (2, words)
    vectors: Array  # (5, words), for temporary values.

    @classmethod
    def from_lines(cls, source: EncodedSide, target: EncodedSide, lines: Array) -> _Buffers:
        size = np.maximum(source.lengths[lines], target.lengths[lines]).max(initial=0)
        shapes = (2, size, size), (2, size, size), (2, size), (5, size)
        return cls(np.empty((size, size), np.int64), *map(np.empty, shapes))


def compute_expected_counts(
    source: EncodedSide, target: EncodedSide, table: Array, use_hmm: bool, lines: Array
) -> Array:
    """Return the (stem pairs,) expected counts of links on which both directions agree."""
    counts = np.zeros(len(source.translation_probabilities), np.float32)
    buffers = _Buffers.from_lines(source, target, lines)
    no_links = np.empty((0, 2), np.int64), np.empty(0)
    _align_lines(source, target, table, use_hmm, lines, buffers, counts, *no_links)
    return counts


def find_best_links(
    source: EncodedSide, target: EncodedSide, table: Array, lines: Array
) -> tuple[Array, Array]:
    """Return each word's best link: (links, 2) source and target indices, and posteriors."""
    size = source.lengths[lines].sum() + target.lengths[lines].sum()
    links, posteriors = np.empty((size, 2), np.int64), np.empty(size)
    buffers, no_counts = _Buffers.from_lines(source, target, lines), np.empty(0, np.float32)
    _align_lines(source, target, table, True, lines, buffers, no_counts, links, posteriors)
    return links, posteriors


@jit_inline
def _multiply_transitions(values: Array, shift: int, product: Array) -> None:
    """Multiply by the transition matrix (`shift` -1) or its transpose (1), in linear time."""
    size, uniform_term = len(values), _UNIFORM_WEIGHT * sum_values(values)
    for index in range(size):
        product[index] = uniform_term
    left_sum = 0.0
    for center in range(size + 1):
        value = values[center] if center < size else 0.0
        left_sum = left_sum * _DECAY + value
        if 0 <= center - shift < size:
            product[center - shift] += _NEAR_WEIGHT * left_sum + _NEXT_WEIGHT * value
    right_sum = 0.0
    for center in range(size - 2, -2, -1):
        right_sum = (right_sum + values[center + 1]) * _DECAY
        if 0 <= center - shift < size:
            product[center - shift] += _NEAR_WEIGHT * right_sum


@jit_inline
def _compute_hmm_posteriors(
    emissions: Array, null_emissions: Array, posteriors: Array, vectors: Array, state_count: int
) -> None:
    """Run forward-backward, and fill `posteriors`. An unaligned word keeps the state."""
    word_count, scales = len(null_emissions), vectors[0]
    normalizers, weighted = vectors[1, :state_count], vectors[2, :state_count]
    propagated, messages = vectors[3, :state_count], vectors[4, :state_count]
    for state in range(state_count):
        weighted[state] = 1
        messages[state] = _UNIFORM_WEIGHT + _NEAR_WEIGHT * _DECAY ** float(state)
    messages[0] += _NEXT_WEIGHT
    _multiply_transitions(weighted, 1, normalizers)
    total = sum_values(messages)
    for state in range(state_count):
        normalizers[state] = (1 - _NULL_PROBABILITY) / normalizers[state]
        propagated[state] = messages[state] = messages[state] / total
    for word in range(word_count):
        for state in range(state_count):
            posteriors[word, state] = propagated[state] * emissions[word, state]
            messages[state] = posteriors[word, state] + messages[state] * null_emissions[word]
        scales[word] = 1 / sum_values(messages)
        for state in range(state_count):
            messages[state] *= scales[word]
            weighted[state] = messages[state] * normalizers[state]
        _multiply_transitions(weighted, -1, propagated)
    for state in range(state_count):  # From here on, the messages are the backward ones.
        messages[state] = 1
    for word in range(word_count - 1, -1, -1):
        for state in range(state_count):
            messages[state] *= scales[word]
            posteriors[word, state] *= messages[state]
            weighted[state] = messages[state] * emissions[word, state]
        _multiply_transitions(weighted, 1, propagated)
        for state in range(state_count):
            null_term = messages[state] * null_emissions[word]
            messages[state] = propagated[state] * normalizers[state] + null_term


@jit_inline
def _compute_model1_posteriors(
    emissions: Array, null_emissions: Array, posteriors: Array, state_count: int
) -> None:
    """IBM Model 1: all transitions are equally probable."""
    for word in range(len(null_emissions)):
        total = sum_values(emissions[word, :state_count]) + null_emissions[word] * state_count
        for state in range(state_count):
            posteriors[word, state] = emissions[word, state] / total


@jit_inline
def _compute_emissions(
    source: EncodedSide, target: EncodedSide, table: Array, line: int, buffers: _Buffers
) -> None:
    """Fill `pair_indices`, `emissions` and `null_emissions` of `buffers`."""
    pair_indices, emissions, _, null_emissions, _ = buffers
    source_start, target_start = source.starts[line], target.starts[line]
    null_weight = np.float32(_NULL_PROBABILITY)
    for column in range(source.lengths[line]):
        source_id = source.stem_ids[source_start + column]
        null_emissions[1, column] = null_weight * source.null_probabilities[source_id]
    for row in range(target.lengths[line]):
        target_id = to_int64(target.stem_ids[target_start + row])
        cognate_key = target.cognate_keys[target_start + row]
        null_emissions[0, row] = null_weight * target.null_probabilities[target_id]
        for column in range(source.lengths[line]):
            pair_key = target_id << 32 | source.stem_ids[source_start + column]
            pair_index = max(find_key_index(table, pair_key), 0)
            is_cognate = (
                cognate_key != 0 and cognate_key == source.cognate_keys[source_start + column]
            )
            bonus = np.float32(_COGNATE_BONUS if is_cognate else 0.0)
            pair_indices[row, column] = pair_index
            emissions[0, row, column] = target.translation_probabilities[pair_index] + bonus
            emissions[1, column, row] = source.translation_probabilities[pair_index] + bonus


@jit_kernel
def _align_lines(
    source: EncodedSide,
    target: EncodedSide,
    table: Array,
    use_hmm: bool,
    lines: Array,
    buffers: _Buffers,
    counts: Array,
    links: Array,
    link_posteriors: Array,
) -> None:
    """Add to `counts` or, if it is empty, fill `links` and `link_posteriors`.

    One function has both outputs, so that the models are compiled once.
    """
    pair_indices, emissions, posteriors, null_emissions, vectors = buffers
    forward, reverse, link_count = posteriors[0], posteriors[1], 0
    for line in lines:
        _compute_emissions(source, target, table, line, buffers)
        lengths = target_length, source_length = target.lengths[line], source.lengths[line]
        for side in range(2):
            matrices = emissions[side], null_emissions[side, : lengths[side]], posteriors[side]
            if use_hmm:
                _compute_hmm_posteriors(*matrices, vectors, lengths[1 - side])
            else:
                _compute_model1_posteriors(*matrices, lengths[1 - side])
        for row in range(target_length):
            for column in range(source_length):
                left, right = forward[row, column], reverse[column, row]
                if not len(counts):  # Rounding keeps floating-point noise from breaking ties.
                    mean = np.rint((left + right) / 2 * 1e5) / 1e5
                    forward[row, column] = reverse[column, row] = mean
                elif left * right > _MIN_JOINT_POSTERIOR:
                    counts[pair_indices[row, column]] += np.sqrt(left * right)
        for side in range(0 if len(counts) else 2):
            for word in range(lengths[side]):
                state = find_max_index(posteriors[side, word, : lengths[1 - side]])
                links[link_count, 0] = source.starts[line] + (word if side else state)
                links[link_count, 1] = target.starts[line] + (state if side else word)
                link_posteriors[link_count] = posteriors[side, word, state]
                link_count += 1
