"""Detect lines that are not translations of the source lines beside them.

Each pair of lines gets a log-likelihood ratio of "translation" against "random pair", from its
lengths and its shared keys: numbers, punctuation, names, cognates and dictionary translations.
Lines that have no evidence score about 0, and so never cause a rejection.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from morphdata.alignment.aligner import Aligner
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.files.text import Text
from morphdata.numeric.arrays import Array
from morphdata.validation.language import create_text_error

# Automatically aligned corpora have short misaligned spans, which training tolerates.
TRAINING_SPAN_LINES, INFERENCE_SPAN_LINES = 300, 50
_MIN_SPAN_FRACTION, _MIN_LINES = 0.1, 8
# Summed log-likelihood ratios of a span, in nats.
_SHIFT_THRESHOLD, _UNRELATED_THRESHOLD = 20.0, 15.0
_LINE_PENALTY = 0.1  # Keeps a small bias from accumulating over a long span.
_OUTLIER_PROBABILITY, _MAX_LINE_SCORE = 0.1, 3.0
# Variance of the log length ratio of a translation: a constant, and a term in 1 / characters.
_LENGTH_VARIANCE, _SHORT_LINE_VARIANCE, _LENGTH_SMOOTHING = 0.03, 0.6, 5
_WIDE_CHARACTER_LENGTH = 2.5
_KEY_RECALL, _KEY_WEIGHT, _COGNATE_LETTERS = 0.6, 0.7, 4
_NEAR_OFFSETS, _VOTED_OFFSET_COUNT, _MAX_VOTING_FREQUENCY = (1, -1, 2, -2, 3, -3), 5, 5
_ASCII_WORD = re.compile("[a-z0-9]+")
_IDEOGRAPHIC_PUNCTUATION = str.maketrans("。、", ".,")


class _Span(NamedTuple):
    score: float
    start: int
    end: int


def validate_parallel(
    texts: Sequence[TokenizedCorpus],
    source: Text,
    target: Text,
    first_line: int,
    *,
    aligner: Aligner | None = None,
    span_lines: int = TRAINING_SPAN_LINES,
    min_unrelated_lines: int = 0,
) -> None:
    """Raise `InputError` if a span of lines is shifted, or unrelated to its source.

    `texts` holds the source and target lines from the 0-based `first_line`. `aligner` supplies a
    dictionary. A span counts if it has `span_lines` lines, or a tenth of all lines so far.
    An unrelated span also needs `min_unrelated_lines` lines.
    """
    line_count = len(texts[0])
    min_lines = max(
        _MIN_LINES, min(span_lines, int((first_line + line_count) * _MIN_SPAN_FRACTION))
    )
    if line_count < min_lines or not all(len(text.ids) for text in texts):
        return
    scorer = _PairScorer(texts[0], texts[1], aligner)
    scores = scorer.score_offset(0)
    unrelated = _find_best_span(-scores - _LINE_PENALTY, min_lines)
    # Among unrelated lines, some offset is always better than 0.
    min_shifted_score = _SHIFT_THRESHOLD if unrelated.score > _UNRELATED_THRESHOLD else 0
    shifted_spans = {}
    for offset in scorer.propose_offsets():
        shifted_scores = scorer.score_offset(offset)
        gains = np.where(scores == 0, 0, shifted_scores - scores)
        span = _find_best_span(gains - _LINE_PENALTY, min_lines)
        shifted_score = shifted_scores[span.start : span.end].sum()
        if span.score > _SHIFT_THRESHOLD and shifted_score > min_shifted_score:
            shifted_spans[offset] = span
    if shifted_spans:
        offset, span = max(shifted_spans.items(), key=lambda entry: entry[1].score)
        distance = f"{abs(offset)} {'later' if offset > 0 else 'earlier'}"
        message = f"match those of {target} that come {distance}; the files look shifted"
    elif unrelated.score > _UNRELATED_THRESHOLD and (
        unrelated.end - unrelated.start >= min_unrelated_lines
    ):
        span = unrelated
        message = f"differ in length and words from those of {target}; they must be parallel"
    else:
        return
    message = f"the lines from about here to line {first_line + span.end} {message}"
    raise create_text_error(message, source, first_line + span.start + 1)


def _find_best_span(scores: Array, min_lines: int) -> _Span:
    """Return the span of at least `min_lines` lines with the highest sum of `scores`."""
    totals = np.append(0, np.cumsum(scores))
    sums = totals[min_lines:] - np.minimum.accumulate(totals[:-min_lines])
    last_start = int(sums.argmax())
    start = int(totals[: last_start + 1].argmin())
    return _Span(float(sums[last_start]), start, last_start + min_lines)


class _PairScorer:
    """Score each source line against the target line at some offset."""

    def __init__(self, source: TokenizedCorpus, target: TokenizedCorpus, aligner: Aligner | None):
        self._has_words = source.lengths > 0, target.lengths > 0
        self._fit_lengths(source, target)
        self._fit_keys(source, target, aligner)

    def _fit_lengths(self, *texts: TokenizedCorpus) -> None:
        """Model the standardized log lengths as bivariate normal."""
        lengths = [_count_characters(text) + _LENGTH_SMOOTHING for text in texts]
        logs = [np.log(length) for length in lengths]
        samples = [log[mask] for log, mask in zip(logs, self._has_words, strict=True)]
        variances = [sample.var() + 1e-6 for sample in samples]
        self._standard_lengths = [
            (log - sample.mean()) / np.sqrt(variance)
            for log, sample, variance in zip(logs, samples, variances, strict=True)
        ]
        # Lengths that vary no more than translation makes them vary are uninformative.
        noise = _LENGTH_VARIANCE + _SHORT_LINE_VARIANCE / lengths[0]
        self._correlations = np.sqrt(np.maximum(1 - noise / min(variances), 0))

    def _fit_keys(
        self, source: TokenizedCorpus, target: TokenizedCorpus, aligner: Aligner | None
    ) -> None:
        key_indices = {"": 0}

        def index_keys(text: TokenizedCorpus, get_entry: Callable[[str], str | None]) -> Array:
            keys = (get_entry(word) or _get_cognate_key(word) for word in text.types)
            return np.array([key_indices.setdefault(key, len(key_indices)) for key in keys])

        lookups = aligner.dictionary_lookups if aligner else [lambda _: None] * 2
        type_keys = list(map(index_keys, (source, target), lookups, strict=True))
        source_keys, self._target_keys = (
            _build_key_matrix(text, keys, len(key_indices))
            for text, keys in zip((source, target), type_keys, strict=True)
        )
        source_counts, target_counts = source_keys.sum(0), self._target_keys.sum(0)
        larger_counts = np.maximum(np.maximum(source_counts, target_counts), 1)
        # A key of a source line is transferred to its translation, or else occurs there at random.
        transfer_rates = _KEY_RECALL * np.minimum(source_counts, target_counts) / larger_counts
        random_rates = np.maximum(target_counts, 1) / len(target)
        miss_scores = _KEY_WEIGHT * np.log1p(-transfer_rates)
        hit_scores = _KEY_WEIGHT * np.log1p(transfer_rates * (1 / random_rates - 1))
        self._miss_totals = source_keys @ miss_scores
        self._hit_gains = source_keys.multiply(hit_scores - miss_scores).tocsr()
        self._rare_keys = np.flatnonzero(
            (transfer_rates > 0) & (larger_counts <= _MAX_VOTING_FREQUENCY)
        )

    def propose_offsets(self) -> list[int]:
        """Return the small offsets, and those at which most rare keys recur."""
        rare_keys, line_count = self._rare_keys, len(self._miss_totals)
        matches = (self._hit_gains[:, rare_keys] @ self._target_keys[:, rare_keys].T).tocoo()
        votes = np.bincount(matches.col - matches.row + line_count, matches.data)
        voted = np.argsort(-votes, kind="stable")[:_VOTED_OFFSET_COUNT]
        offsets = [*_NEAR_OFFSETS, *(voted[votes[voted] > 0] - line_count).tolist()]
        return [offset for offset in dict.fromkeys(offsets) if offset]

    def score_offset(self, offset: int) -> Array:
        """Return (lines,) log-likelihood ratios, with 0 where a line is blank or unpaired."""
        indices = np.arange(len(self._miss_totals)) + offset
        target_indices = indices.clip(0, len(indices) - 1)
        source_lengths, target_lengths = self._standard_lengths
        target_lengths = target_lengths[target_indices]
        residual_variances = 1 - self._correlations**2
        residuals = target_lengths - self._correlations * source_lengths
        scores = (
            target_lengths**2 - residuals**2 / residual_variances - np.log(residual_variances)
        ) / 2
        scores += self._miss_totals + self._hit_gains.multiply(
            self._target_keys[target_indices]
        ).sum(1)
        scores = np.logaddexp(
            scores + np.log1p(-_OUTLIER_PROBABILITY), np.log(_OUTLIER_PROBABILITY)
        )
        is_pair = (
            (indices == target_indices) & self._has_words[0] & self._has_words[1][target_indices]
        )
        return np.where(is_pair, np.minimum(scores, _MAX_LINE_SCORE), 0)


@lru_cache(2**18)
def _get_cognate_key(word: str) -> str:
    """Return what `word` may share with its translation, or "" for a short word."""
    word = unicodedata.normalize("NFKD", word.lower()).translate(_IDEOGRAPHIC_PUNCTUATION)
    if not any(map(str.isalnum, word)):
        return word
    word = "".join(letter for letter in word if not unicodedata.combining(letter))
    # A script without spaces attaches Latin names and numbers to its own words.
    if not word[0].isascii() and (match := _ASCII_WORD.search(word)):
        word = match[0]
    return "" if word.isalpha() and len(word) < _COGNATE_LETTERS else word[:_COGNATE_LETTERS]


@lru_cache(2**18)
def _measure_word(word: str) -> float:
    if word.isascii():
        return len(word)
    wide_count = sum(unicodedata.east_asian_width(letter) == "W" for letter in word)
    return len(word) + wide_count * (_WIDE_CHARACTER_LENGTH - 1)


def _count_characters(text: TokenizedCorpus) -> Array:
    word_lengths = np.array([_measure_word(word) for word in text.types])[text.ids]
    return np.bincount(np.repeat(np.arange(len(text)), text.lengths), word_lengths, len(text))


def _build_key_matrix(text: TokenizedCorpus, type_keys: Array, key_count: int) -> csr_array:
    """Return the binary (lines, keys) matrix of occurrences. Key 0 stands for no key."""
    keys, line_ends = type_keys[text.ids], np.append(0, np.cumsum(text.lengths))
    matrix = csr_array(((keys > 0).astype(float), keys, line_ends), shape=(len(text), key_count))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix.sign()
