"""Word alignment links, each token's aligned token, and the bilingual tuples of N-gram SMT."""

from dataclasses import dataclass

import numpy as np

from morphdata.numeric.arrays import NO_INDEX, Array, TokenPositions

_MIN_POSTERIOR = 0.45
_CONFIDENCE_BOUNDS = 0.2, _MIN_POSTERIOR, 0.8


@dataclass(frozen=True)
class Links:
    """Pairs of token indices in the concatenated lines, and the posterior of each pair."""

    source: Array
    target: Array
    posteriors: Array


def _select_best_links(
    tokens: Array, aligned_tokens: Array, posteriors: Array, token_count: int
) -> tuple[Array, Array]:
    """Return each token's most probable aligned token, or NO_INDEX, and its posterior."""
    best_posteriors, no_token = np.zeros(token_count), np.iinfo(np.int64).max
    np.maximum.at(best_posteriors, tokens, posteriors)
    is_best, best_tokens = posteriors == best_posteriors[tokens], np.full(token_count, no_token)
    np.minimum.at(best_tokens, tokens[is_best], aligned_tokens[is_best])  # The first of a tie.
    best_tokens[best_tokens == no_token] = NO_INDEX
    return best_tokens, best_posteriors


class Alignment:
    """Per-token views of `Links`. As in `TokenPositions`, each array ends in a sentinel entry.

    Attributes:
        to_source: For each target token, its confidently aligned source token or NO_INDEX.
        to_target: The same for each source token.
        confidence: For each target token, the bin, 0 to 3, of its best link's posterior.
        anchor: For each target token, a source token, even if it has no confident link.
    """

    def __init__(
        self, links: Links, source: TokenPositions, target: TokenPositions, source_starts: Array
    ):
        """`source_starts` holds the index of each line's first source token."""
        self._target, self._source_starts = target, source_starts
        is_confident = links.posteriors >= _MIN_POSTERIOR
        self._confident_links = links.source[is_confident], links.target[is_confident]
        best, posteriors = _select_best_links(
            links.target, links.source, links.posteriors, len(target.index)
        )
        self.to_source = np.where(posteriors >= _MIN_POSTERIOR, best, NO_INDEX)
        self.confidence = np.searchsorted(_CONFIDENCE_BOUNDS, posteriors)
        # A token without any link is anchored after the source token of its left neighbor.
        fallback = source.right[best[target.find_previous(best >= 0)]]
        fallback = np.where(fallback >= 0, fallback, best[target.find_next(best >= 0)])
        self.anchor = np.where(best >= 0, best, fallback)
        best, posteriors = _select_best_links(
            links.source, links.target, links.posteriors, len(source.index)
        )
        self.to_target = np.where(posteriors >= _MIN_POSTERIOR, best, NO_INDEX)

    def extract_tuples(self) -> tuple[Array, Array, Array]:
        """Return the minimal monotone segments that contain both ends of each of their links.

        The result is each target token's tuple index, then the tuples' (2, tuples) starts and ends
        in the source, and in the target. An unaligned token joins the following tuple.
        """
        target, (sources, targets) = self._target, self._confident_links
        token_count, max_index = len(target.index) - 1, np.iinfo(np.int64).max
        line_starts = self._source_starts[target.line[:-1]]
        max_sources, min_sources = line_starts - 1, np.full(token_count, max_index)
        np.maximum.at(max_sources, targets, sources)
        np.minimum.at(min_sources, targets, sources)
        is_linked = max_sources >= line_starts
        prefix_max = np.maximum.accumulate(max_sources)
        suffix_min = np.append(np.minimum.accumulate(min_sources[::-1])[::-1][1:], max_index)
        is_last = is_linked & (prefix_max < suffix_min[:token_count])
        is_last |= target.right[:-1] == NO_INDEX
        last_indices = np.flatnonzero(is_last)
        source_ends, target_ends = prefix_max[last_indices] + 1, last_indices + 1
        source_starts = np.maximum(np.append(0, source_ends)[:-1], line_starts[last_indices])
        return (
            np.cumsum(is_last) - is_last,
            np.stack([source_starts, source_ends]),
            np.stack([np.append(0, target_ends)[:-1], target_ends]),
        )
