"""Detect a wrong dictionary from a checkpoint that does not record its own.

A test fails only if the weights contradict the dictionary, so uninformative weights, such as a
barely trained model's, pass. `benchmarks.wrong_dictionaries` measures both error rates.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import log2, sqrt
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from morphdata.errors import InputError
from morphoscope.models.fairseq.row_statistics import (
    RowStatistics,
    TrainingSummary,
    Values,
    compute_row_statistics,
    read_training_summary,
)
from morphoscope.models.fairseq.tasks import TaskSpec
from morphoscope.models.protocol import ModelAdapter

_MIN_ROW_COUNT, _MAX_ROW_COUNT = 300, 8_000
_Z_THRESHOLD = 3.0
# A statistic follows the row order if it orders this fraction of distant row pairs correctly,
# and is four standard errors above chance.
_MIN_ORDER_AGREEMENT = 0.58
_MIN_TOP_FRACTION = 0.25
_MIN_COUNT_RATIO, _MIN_PAIR_COUNT = 3, 30
_FREQUENT_ROW_COUNT, _PUNCTUATION_ROW_COUNT, _MIN_LENGTH_DEVIATION = 100, 20, 1.5
_PUNCTUATION = frozenset(".,。，、।،۔։።")
_MIN_RELATIVE_LOSS, _MAX_RELATIVE_LOSS = 0.1, 0.45  # Of a uniform distribution's loss.
_MIN_TOKENS_PER_ROW, _MIN_TRAINED_AGREEMENT = 30, 0.9
_STEM_LENGTH, _ENDING_LENGTH, _MIN_STEM_PAIR_COUNT = 5, 3, 150
_TERMINATOR_ROW_COUNT, _CONTEXT_LENGTH = 12, 8


def validate_dictionaries(
    model: ModelAdapter,
    network: torch.nn.Module,
    task: TaskSpec,
    checkpoint: Mapping[str, Any],
    data_directory: Path,
) -> None:
    """Raise if `checkpoint` contradicts a dictionary of `task`, read from `data_directory`."""
    for side, role, dictionary in (
        ("source", "encoder", task.source_dictionary),
        ("target", "decoder", task.target_dictionary),
    ):
        if min(len(task.source_dictionary), len(dictionary)) < _MIN_ROW_COUNT:
            continue
        rows = slice(dictionary.nspecial, dictionary.nspecial + _MAX_ROW_COUNT)
        statistics = compute_row_statistics(network, role, checkpoint, len(dictionary), rows)
        symbols, counts = dictionary.symbols[rows], dictionary.count[rows]
        conflict = find_frequency_conflict(symbols, counts, statistics)
        if side == "target":
            if _is_well_trained(read_training_summary(checkpoint), statistics, len(dictionary)):
                conflict = conflict or find_spelling_conflict(symbols, statistics)
            if model.metadata["untrained_seed"] is None:
                conflict = conflict or find_terminator_conflict(model, dictionary)
        if conflict:
            raise InputError(
                f"the {side} dictionary does not match the checkpoint: {conflict}; pass the "
                "training dictionaries as --data, or --trust-dictionaries to skip this check",
                data_directory,
            )


def find_frequency_conflict(
    symbols: Sequence[str], counts: Sequence[int], statistics: RowStatistics
) -> str | None:
    """Describe how the rows' frequencies in training contradict the entries, if they do."""
    words = [symbol.removeprefix("▁").removesuffix("@@") for symbol in symbols]
    lengths, count_array = np.array(list(map(len, words))), np.array(counts, float)
    ordered = _select_ordered_statistics(statistics)
    # Each ranking lists the rows that were most frequent in training first.
    moments = [values for values in statistics.second_moments if ordered or _is_skewed(values)]
    rankings = [np.argsort(-values, kind="stable") for values in moments]
    rankings += [np.arange(len(words))] * bool(ordered)
    if not rankings:
        return None
    brevity = max(_compute_brevity(lengths, ranking) for ranking in rankings)
    frequent_words = {words[row] for rows in rankings for row in rows[:_PUNCTUATION_ROW_COUNT]}
    if (
        lengths.std() > _MIN_LENGTH_DEVIATION
        and brevity < _Z_THRESHOLD
        and _PUNCTUATION.intersection(words)
        and _PUNCTUATION.isdisjoint(frequent_words)
    ):
        examples = ", ".join(repr(symbols[row]) for row in rankings[0][:3])
        return f"the rows that were most frequent in training would be {examples}"
    # If frequent rows have short symbols and high counts do not, only the counts are wrong.
    count_brevity = _compute_brevity(lengths, np.argsort(-count_array, kind="stable"))
    has_arbitrary_counts = count_brevity < _Z_THRESHOLD <= brevity
    if ordered and not has_arbitrary_counts and _contradicts_counts(ordered, count_array):
        return "the model was trained with rows in order of frequency, and these are not"
    return None


def _is_skewed(moments: Values) -> bool:
    """Whether the top 1% of the rows dominate, as in natural text and not in random tokens."""
    return bool(np.sort(moments)[-len(moments) // 100 :].sum() > _MIN_TOP_FRACTION * moments.sum())


def _select_ordered_statistics(statistics: RowStatistics) -> list[Values]:
    """Return the statistics that follow the row order, signed to increase with frequency."""
    signed = list(statistics.second_moments)
    for values in statistics.weights:
        # Frequent rows get the most updates, so they lie farthest from the typical row.
        head, tail = (
            np.mean(section - np.median(values))
            for section in (values[:_PUNCTUATION_ROW_COUNT], values[-_PUNCTUATION_ROW_COUNT:])
        )
        signed += [values * np.sign(head)] * bool(abs(head) > 2 * abs(tail))
    return [
        values
        for values in signed
        if _compute_order_agreement(values)
        > max(_MIN_ORDER_AGREEMENT, 0.5 + 2 / sqrt(len(values) / 3))
    ]


def _compute_order_agreement(values: Values) -> float:
    """Return how often a row of the first third exceeds its counterpart in the last third."""
    third = len(values) // 3
    return float(np.mean(values[:third] > values[-third:]))


def _compute_brevity(lengths: NDArray[Any], ranking: NDArray[Any]) -> float:
    """Return the z-score by which the first rows of `ranking` have below-average lengths."""
    first = lengths[ranking[: min(_FREQUENT_ROW_COUNT, len(lengths) // 10)]]
    return float((lengths.mean() - first.mean()) * sqrt(len(first)) / (lengths.std() or 1))


def _contradicts_counts(ordered: Sequence[Values], counts: Values) -> bool:
    """Whether adjacent rows with very different counts were no different in training."""
    low, high = np.minimum(counts[:-1], counts[1:]), np.maximum(counts[:-1], counts[1:])
    rows = np.flatnonzero((low > 0) & (high >= _MIN_COUNT_RATIO * low))
    directions = np.sign(counts[rows + 1] - counts[rows])
    if min((directions > 0).sum(), (directions < 0).sum()) < _MIN_PAIR_COUNT:
        return False
    standard_error = 0.5 / sqrt(len(rows))
    agreements = [
        0.5 + np.mean(np.sign(values[rows + 1] - values[rows]) * directions) / 2
        for values in ordered
    ]
    # Correct counts would predict a statistic at least about as well as the row order does.
    expected = max(map(_compute_order_agreement, ordered))
    return bool(
        max(agreements) < 0.5 + _Z_THRESHOLD * standard_error
        and max(agreements) < expected - _Z_THRESHOLD * standard_error
    )


def _is_well_trained(
    summary: TrainingSummary | None, statistics: RowStatistics, row_count: int
) -> bool:
    """Whether the decoder has had enough tokens per row to embed related words similarly.

    A decoder that memorized a small corpus, or saw few of its rows, may not do so.
    """
    agreements = map(_compute_order_agreement, _select_ordered_statistics(statistics))
    return (
        summary is not None
        and _MIN_RELATIVE_LOSS < summary.loss / log2(row_count) < _MAX_RELATIVE_LOSS
        and summary.epoch_token_count >= _MIN_TOKENS_PER_ROW * row_count
        and max(agreements, default=0) >= _MIN_TRAINED_AGREEMENT
    )


def find_spelling_conflict(symbols: Sequence[str], statistics: RowStatistics) -> str | None:
    """Describe a well-trained decoder in which related words have unrelated embeddings."""
    similarity = compute_spelling_similarity(symbols, statistics.embeddings)
    if similarity is not None and similarity < _Z_THRESHOLD:
        return "words with the same stem or ending would have unrelated embeddings"
    return None


def compute_spelling_similarity(
    symbols: Sequence[str], embeddings: Sequence[Values]
) -> float | None:
    """Return the highest z-score by which similar words have similar rows in any of `embeddings`.

    Return None if too few words share a stem. The most frequent rows are left out, because any
    two dictionaries of one language nearly agree on them.
    """
    words = {
        row: word
        for row, symbol in enumerate(symbols)
        if row >= _FREQUENT_ROW_COUNT and len(word := symbol.strip("▁@")) > 4 and word.isalpha()
    }
    stem_pairs = _pair_by_prefix(words, _STEM_LENGTH)
    if len(stem_pairs) < max(_MIN_STEM_PAIR_COUNT, len(words) / 10):
        return None
    ending_pairs = _pair_by_prefix({row: word[::-1] for row, word in words.items()}, _ENDING_LENGTH)
    scores = []
    for matrix in embeddings:
        centered = matrix - matrix.mean(0)
        vectors = centered / (np.linalg.norm(centered, axis=1, keepdims=True) + 1e-12)
        for first, second in (stem_pairs.T, ending_pairs.T):
            # A row 25 lines earlier has about the same frequency, and another spelling.
            differences = (vectors[first] * (vectors[second] - vectors[second - 25])).sum(1)
            scores.append(differences.mean() * sqrt(len(first)) / (differences.std() + 1e-12))
    return float(max(scores)) if scores else None


def _pair_by_prefix(words: Mapping[int, str], length: int) -> NDArray[np.intp]:
    """Return (pairs, 2) rows whose words are alphabetical neighbors and share `length` letters."""
    neighbors = pairwise(sorted(words, key=words.__getitem__))
    pairs = [
        (left, right) for left, right in neighbors if words[left][:length] == words[right][:length]
    ]
    return np.array(pairs, np.intp).reshape(-1, 2)


@torch.no_grad()
def find_terminator_conflict(model: ModelAdapter, dictionary: Any) -> str | None:
    """Describe a decoder that ends sentences after a word, and not after a frequent full stop."""
    first_row = dictionary.nspecial
    rows = list(range(first_row, first_row + _TERMINATOR_ROW_COUNT))
    words = [dictionary[row].removeprefix("▁") for row in rows]
    if "." not in words:
        return None
    try:
        seq2seq = model.seq2seq
    except InputError:  # The architecture can only be dumped.
        return None
    # The context ids are arbitrary, since only the decoder's last step is read.
    context = [rows[-1] + 7 * step for step in range(1, _CONTEXT_LENGTH + 1)]
    stop_indices = [index for index, word in enumerate(words) if word == "."]
    targets = [[*context, row] for row in rows] + [[rows[index]] for index in stop_indices]
    forced = seq2seq.force_targets(seq2seq.encode_sources([context]), [0] * len(targets), targets)
    probabilities = forced.token_logprobs[:, len(seq2seq.target.prefix) - 1 :].exp()
    if probabilities[len(rows) :, 0].max() > 0.1:  # A right-to-left model starts with it.
        return None
    end_probabilities = probabilities[: len(rows), _CONTEXT_LENGTH + 1]
    terminator = words[int(end_probabilities.argmax())]
    if (
        end_probabilities.max() > 0.5
        and end_probabilities[stop_indices].max() < 0.05
        and (terminator == "," or (terminator.isalpha() and terminator.islower()))
    ):
        return f"the model would end its sentences with {terminator!r}, and never with '.'"
    return None
