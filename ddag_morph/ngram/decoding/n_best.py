"""The n best unique translations in a search graph, with their feature values."""

from typing import NamedTuple

import numpy as np

from ddag_morph.ngram.decoding import scoring
from ddag_morph.ngram.decoding.beam import build_search_graph
from ddag_morph.ngram.decoding.heap import pop_min, push_item
from ddag_morph.ngram.decoding.phrases import Phrases, find_phrases
from ddag_morph.ngram.decoding.scoring import FEATURE_COUNT, EncodedSource, ModelArrays
from ddag_morph.ngram.vocabulary import UNKNOWN
from morphdata.numeric.arrays import Array
from morphdata.numeric.hash_table import create_hash_table, find_slot
from morphdata.numeric.jit import jit_inline, jit_kernel

_MAX_DERIVATIONS_PER_TRANSLATION = 10  # Many derivations give the same words.


class NBestLists(NamedTuple):
    """Translations, sorted by line and then by descending score."""

    lines: Array
    lengths: Array
    words: Array  # Concatenated ids. -1 - n is a copy of the batch's source word n.
    features: Array  # (translations, features)


class _Buffers(NamedTuple):
    """The memory of one line's enumeration.

    A derivation is a linked list of its last arcs, a suffix, completed by the best path to them.
    """

    suffixes: Array  # (suffixes, 2): an arc, and the suffix that follows it or -1.
    heap: Array  # Of suffixes, by their score difference from the best derivation.
    seen_keys: Array  # A hash table of the translations so far.
    tuple_ids: Array  # The output, concatenated. -1 - n is a copy of the line's source word n.
    features: Array  # The output's (n_best, features).


def decode_batch(
    models: ModelArrays,
    batch: EncodedSource,
    lengths: Array,
    weights: Array,
    beam: int,
    n_best: int,
) -> NBestLists:
    """`batch` has concatenated lines, and two extra rows of `distortion` for each."""
    id_arrays, feature_arrays, end = [], [], 0
    for line, length in enumerate(lengths.tolist()):
        start, end = end, end + length
        distortion = batch.distortion[start + 2 * line : end + 2 * line + 1]
        source = EncodedSource(batch.words[start:end], batch.tags[start:end], distortion)
        ids, features = _decode_line(models, source, weights, beam, n_best)
        id_arrays.append(ids - start * (ids < 0))
        feature_arrays.append(features)
    ids, features = np.concatenate(id_arrays), np.concatenate(feature_arrays)
    starts, ends = (models.table.word_offsets[np.maximum(ids, UNKNOWN) + side] for side in (0, 1))
    ids, shifts = np.repeat([ids, ends - np.cumsum(ends - starts)], ends - starts, axis=1)
    words = np.where(ids < 0, ids, models.table.target_ids[shifts + np.arange(len(ids))])
    lines = np.repeat(np.arange(len(lengths)), list(map(len, feature_arrays)))
    return NBestLists(lines, features[:, scoring.BONUS].astype(np.int64), words, features)


def _decode_line(
    models: ModelArrays, source: EncodedSource, weights: Array, beam: int, n_best: int
) -> tuple[Array, Array]:
    """Return the used parts of `_Buffers.tuple_ids` and `_Buffers.features`."""
    phrases = find_phrases(models, source, weights)
    arcs, final_arc = build_search_graph(models, source, phrases, weights, beam)
    max_arcs = n_best * _MAX_DERIVATIONS_PER_TRANSLATION * (len(source.words) + 1)
    buffers = _Buffers(
        np.empty((2 * max_arcs, 2), np.int64),
        np.empty((max_arcs, 2)),
        create_hash_table(n_best),
        np.empty(n_best * len(source.words), np.int64),
        np.empty((n_best, FEATURE_COUNT)),
    )
    buffers.suffixes[0], buffers.heap[0] = (final_arc, -1), 0
    id_count, translation_count = _enumerate_translations(models, source, phrases, arcs, buffers)
    return buffers.tuple_ids[:id_count], buffers.features[:translation_count]


@jit_kernel
def _enumerate_translations(
    models: ModelArrays, source: EncodedSource, phrases: Phrases, arcs: Array, buffers: _Buffers
) -> tuple[int, int]:
    """Fill the output of `buffers`, and return the counts of its tuple ids and translations."""
    suffixes, heap, seen_keys, tuple_ids, features = buffers
    suffix_count, heap_size, id_count, translation_count = 1, 1, 0, 0
    for _ in range(len(features) * _MAX_DERIVATIONS_PER_TRANSLATION):
        if not heap_size or translation_count == len(features):
            break
        loss, suffix = pop_min(heap, heap_size)
        heap_size -= 1
        while True:  # Complete the derivation, and push the alternative of each new arc.
            arc = arcs[suffixes[suffix, 0]]
            if arc.next_best:
                suffixes[suffix_count, 0] = arc.next_best
                suffixes[suffix_count, 1] = suffixes[suffix, 1]
                next_loss = loss + arc.score - arcs[arc.next_best].score
                push_item(heap, heap_size, next_loss, suffix_count)
                suffix_count, heap_size = suffix_count + 1, heap_size + 1
            if not arc.previous:
                break
            suffixes[suffix_count, 0], suffixes[suffix_count, 1] = arc.previous, suffix
            suffix, suffix_count = suffix_count, suffix_count + 1
        values = features[translation_count]
        key, id_end = _score_derivation(
            models, source, phrases, arcs, suffixes, suffix, tuple_ids, id_count, values
        )
        slot = find_slot(seen_keys, key)
        if seen_keys[slot, 1] < 0:
            seen_keys[slot, 0], seen_keys[slot, 1] = key, translation_count
            id_count, translation_count = id_end, translation_count + 1
    return id_count, translation_count


@jit_inline
def _score_derivation(
    models: ModelArrays,
    source: EncodedSource,
    phrases: Phrases,
    arcs: Array,
    suffixes: Array,
    suffix: int,
    tuple_ids: Array,
    id_count: int,
    features: Array,
) -> tuple[int, int]:
    """Append to `tuple_ids`, and fill `features`. Returns the words' hash and the new count."""
    table, key = models.table, 0
    for feature in range(FEATURE_COUNT):
        features[feature] = 0
    (source_state, state), last_index = scoring.get_start_states(models), -1
    while suffixes[suffix, 1] >= 0:  # The final arc has no tuple.
        arc, suffix = arcs[suffixes[suffix, 0]], suffixes[suffix, 1]
        indices = phrases.word_indices[arc.phrase, : phrases.lengths[arc.phrase]]
        tag_score, jump_score, source_state = scoring.score_source(
            models, source, indices, last_index, source_state
        )
        tuple_id, last_index = arc.tuple_id, indices[-1]
        scores, state = scoring.score_target(models, tuple_id, state)
        tuple_ids[id_count] = -1 - last_index if tuple_id == UNKNOWN else tuple_id
        id_count += 1
        for index in range(table.word_offsets[tuple_id], table.word_offsets[tuple_id + 1]):
            word = -1 - last_index if tuple_id == UNKNOWN else table.target_ids[index]
            key = (key ^ key >> 31) * 0x2545F4914F6CDD1D + word + 2**31
            features[scoring.BONUS] += 1
        features[scoring.TUPLES] += scores[0]
        features[scoring.WORDS] += scores[1]
        features[scoring.TARGET_TAGS] += scores[2]
        features[scoring.SOURCE_TAGS] += tag_score
        features[scoring.DISTORTION] += jump_score
        features[scoring.FORWARD] += table.lexical_scores[tuple_id, 0]
        features[scoring.REVERSE] += table.lexical_scores[tuple_id, 1]
    scoring.add_end_scores(models, source, last_index, source_state, state, features)
    return key, id_count
