"""Segmenting aligned sentence pairs into tuples, with the source reordered to follow the target."""

from typing import NamedTuple

import numpy as np

from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.numeric.arrays import NO_INDEX, Array, TokenPositions


class UnfoldedCorpus(NamedTuple):
    """`source` and `target` have one sequence for each tuple, in target order."""

    order: Array  # The source's token indices, in unfolded order.
    source: TokenizedCorpus
    target: TokenizedCorpus
    tuple_counts: Array  # (lines,)


def unfold_corpus(
    source: TokenizedCorpus, target: TokenizedCorpus, source_indices: Array, target_indices: Array
) -> UnfoldedCorpus:
    """Return the minimal tuples that are consistent with the links (Crego et al., 2005).

    The two index arrays are the links, of which every line must have one. An unaligned target word
    joins the next tuple, so no source side is empty. An unaligned source word gets a tuple with an
    empty target, unless it lies inside another tuple.
    """
    segment_ids, segment_lengths = _segment_target(source, target, source_indices, target_indices)
    positions = TokenPositions(source)
    segments = np.full(len(positions.ids), NO_INDEX)
    segments[source_indices] = segment_ids[target_indices]
    is_aligned = segments >= 0
    preceding = segments[positions.find_previous(is_aligned)]
    following = segments[positions.find_next(is_aligned)]
    is_isolated = ~is_aligned & (preceding != following)
    # An isolated word sorts just before the next word's tuple or, if none, after the line's last.
    last = np.append(segment_ids[target.starts + target.lengths - 1], 0)[positions.line]
    sort_keys = 3 * np.where(is_aligned, segments, np.where(following >= 0, following, last))
    sort_keys += np.where(is_isolated, np.where(following >= 0, -1, 1), 0)

    order = np.argsort(sort_keys[:-1], kind="stable")
    starts = np.flatnonzero((np.diff(sort_keys[order], prepend=-2) != 0) | is_isolated[order])
    first_words = order[starts]
    target_lengths = segment_lengths[(sort_keys[first_words] + 1) // 3]
    return UnfoldedCorpus(
        order,
        TokenizedCorpus(source.types, source.ids[order], np.diff(starts, append=len(order))),
        TokenizedCorpus(
            target.types, target.ids, np.where(is_isolated[first_words], 0, target_lengths)
        ),
        np.bincount(positions.line[first_words], minlength=len(source)),
    )


def _segment_target(
    source: TokenizedCorpus, target: TokenizedCorpus, source_indices: Array, target_indices: Array
) -> tuple[Array, Array]:
    """Return each target word's segment id, and each segment's length."""
    positions, size = TokenPositions(target), len(target.ids)
    span_starts, span_ends = np.full(len(source.ids), size), np.full(len(source.ids), size)
    span_ends[source_indices] = 0
    np.minimum.at(span_starts, source_indices, target_indices)
    np.maximum.at(span_ends, source_indices, target_indices)
    open_span_counts = np.cumsum(
        np.bincount(span_starts, minlength=size + 1) - np.bincount(span_ends, minlength=size + 1)
    )
    is_aligned = np.bincount(target_indices, minlength=size + 1) > 0
    is_end = is_aligned & (open_span_counts == 0) & (positions.find_next(is_aligned) >= 0)
    is_end |= positions.right == NO_INDEX
    segment_ids = np.cumsum(is_end[:-1]) - is_end[:-1]
    return segment_ids, np.bincount(segment_ids)
