"""Estimating N-gram models: modified Kneser-Ney, and Katz back-off with Good-Turing counts."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ddag_morph.ngram.language_model import ORDER, LanguageModel
from ddag_morph.ngram.vocabulary import START, add_boundaries
from morphdata.numeric.arrays import Array

_DEFAULT_DISCOUNTS = np.array([0, 0.5, 1, 1.5])  # For a corpus too small to estimate them.
_MAX_DISCOUNTED_COUNT = 7  # For Good-Turing.
_MIN_PROBABILITY = 1e-99  # By convention, that of `<s>` in ARPA files.


class _NgramCounts(NamedTuple):
    """The first three fields are as in `LanguageModel`."""

    keys: Array
    suffixes: Array
    order_offsets: Array
    counts: Array

    def build_model(self, probabilities: Array, backoffs: Array) -> LanguageModel:
        probabilities[START + 1] = _MIN_PROBABILITY
        logs = (np.log(values).astype(np.float32) for values in (probabilities, backoffs))
        return LanguageModel(self.keys, self.suffixes.astype(np.int32), self.order_offsets, *logs)


def _count_ngrams(ids: Array, lengths: Array, vocabulary_size: int) -> _NgramCounts:
    words, offsets = add_boundaries(ids, lengths)
    keys, suffixes = [np.arange(-1, vocabulary_size)], [np.zeros(vocabulary_size + 1, int)]
    counts = [np.bincount(words[offsets > 0] + 1, minlength=vocabulary_size + 1)]
    order_offsets = [1, vocabulary_size + 1]
    nodes = words + 1  # Of the N-gram that ends at each word.
    for order in range(2, ORDER + 1):
        ends = np.flatnonzero(offsets >= order - 1)
        order_keys, indices, order_counts = np.unique(
            nodes[ends - 1] << 32 | words[ends], return_inverse=True, return_counts=True
        )
        suffixes.append(np.empty(len(order_keys), int))
        suffixes[-1][indices], nodes[ends] = nodes[ends], order_offsets[-1] + indices
        keys.append(order_keys)
        counts.append(order_counts)
        order_offsets.append(order_offsets[-1] + len(order_keys))
    return _NgramCounts(
        np.concatenate(keys),
        np.concatenate(suffixes),
        np.array(order_offsets),
        np.concatenate(counts),
    )


def fit_kneser_ney(ids: Array, lengths: Array, vocabulary_size: int) -> LanguageModel:
    """Interpolated, with three discounts for each order (Chen and Goodman, 1998)."""
    ngrams = _count_ngrams(ids, lengths, vocabulary_size)
    node_count = len(ngrams.keys)
    # Lower orders use continuation counts, except for N-grams that start a line.
    continuation_counts = np.bincount(ngrams.suffixes, minlength=node_count)
    adjusted_counts = np.where(continuation_counts > 0, continuation_counts, ngrams.counts)
    probabilities, backoffs = np.full(node_count, 1 / (vocabulary_size - 1)), np.ones(node_count)
    for start, end in pairwise(ngrams.order_offsets):
        counts, histories = adjusted_counts[start:end], ngrams.keys[start:end] >> 32
        discounts = _estimate_discounts(counts)[np.minimum(counts, 3)]
        totals = np.bincount(histories, counts, node_count)
        discount_totals = np.bincount(histories, discounts, node_count)
        np.divide(discount_totals, totals, out=backoffs, where=totals > 0)
        lower_order = backoffs[histories] * probabilities[ngrams.suffixes[start:end]]
        probabilities[start:end] = (counts - discounts) / totals[histories] + lower_order
    return ngrams.build_model(probabilities, backoffs)


def _estimate_discounts(counts: Array) -> Array:
    """Return the discounts for counts of 0, 1, 2 and more. `n[r]` N-grams have the count `r`."""
    n, r = np.bincount(np.minimum(counts, 5), minlength=6), np.arange(1, 4)
    if not n[1:5].all():
        return _DEFAULT_DISCOUNTS
    discounts = r - (r + 1) * n[1] / (n[1] + 2 * n[2]) * n[r + 1] / n[r]
    return np.append(0, discounts) if (discounts > 0).all() else _DEFAULT_DISCOUNTS


def fit_good_turing(ids: Array, lengths: Array, vocabulary_size: int) -> LanguageModel:
    """With the back-off of Katz (1987)."""
    ngrams = _count_ngrams(ids, lengths, vocabulary_size)
    node_count = len(ngrams.keys)
    probabilities, backoffs = np.ones(node_count), np.ones(node_count)
    for start, end in pairwise(ngrams.order_offsets):
        counts, histories = ngrams.counts[start:end], ngrams.keys[start:end] >> 32
        ratios = _estimate_discount_ratios(counts)
        discounted = counts * ratios[np.minimum(counts, _MAX_DISCOUNTED_COUNT + 1)]
        totals = np.bincount(histories, counts, node_count)
        discounted_totals = np.bincount(histories, discounted, node_count)
        totals = totals + (discounted_totals >= totals)  # Always reserve mass for unseen words.
        probabilities[start:end] = discounted / totals[histories]
        unseen_mass = 1 - discounted_totals / totals
        if start == 1:
            is_unseen = (counts == 0) & (ngrams.keys[start:end] != START)
            probabilities[start:end][is_unseen] = unseen_mass[0] / is_unseen.sum()
        else:
            lower_order = probabilities[ngrams.suffixes[start:end]]
            remainder = 1 - np.bincount(histories, lower_order, node_count)
            remainder = np.maximum(remainder, _MIN_PROBABILITY)
            np.divide(unseen_mass, remainder, out=backoffs, where=discounted_totals > 0)
    return ngrams.build_model(probabilities, backoffs)


def _estimate_discount_ratios(counts: Array) -> Array:
    """Return Katz's ratio for each count from 0 to k + 1. One outside (0, 1) is replaced by 1."""
    k = _MAX_DISCOUNTED_COUNT
    n, r = np.bincount(np.minimum(counts, k + 2), minlength=k + 3), np.arange(1, k + 1)
    with np.errstate(all="ignore"):
        correction = (k + 1) * n[k + 1] / n[1]
        ratios = ((r + 1) * n[r + 1] / (r * n[r]) - correction) / (1 - correction)
    return np.concatenate([[1], np.where((ratios > 0) & (ratios < 1), ratios, 1), [1]])
