"""Rescore the tagger's predictions with a masked language model, which has seen far more text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ddag_morph.corrector.analyzer import Candidate, CorrectorAnalyzer
from ddag_morph.corrector.encoder import TextComparer
from ddag_morph.corrector.features import Line
from morphdata.numeric.arrays import Array

MAX_LOG_RATIO = 10.0
_LEFT_CONTEXT_WORDS, _RIGHT_CONTEXT_WORDS = 12, 7
_MAX_GROUP_DISTANCE = 3  # Between two successive words of a group.
# The spaces that tokenization has added before punctuation and clitics, and after elisions.
_ADDED_SPACE = re.compile(r" (?=[.,)]|-\w)|(?<=\w') |(?<=\() ")


class Prediction(NamedTuple):
    """A replacement for a word, with the tagger's log-odds that it is the correct form."""

    line_index: int
    word_index: int
    candidate: Candidate
    log_odds: float


def is_rescorable(prediction: Prediction, lines: Sequence[Line]) -> bool:
    """A pronoun may depend on the source alone, which the language model does not read."""
    is_pronoun = prediction.candidate.word_class == "pronouns"
    return not (is_pronoun and lines[prediction.line_index].source_words)


def compute_log_ratios(
    analyzer: CorrectorAnalyzer,
    compare_texts: TextComparer,
    lines: Sequence[Line],
    predictions: Sequence[Prediction],
) -> Array:
    """Return how much each prediction raises the log-probability of its line.

    In `un nouveau fenêtre`, no single change helps. So a member of a group of likely predictions
    gets the gain of the whole group, if that is larger.
    """
    groups = [[index] for index in range(len(predictions))] + list(_find_groups(predictions))
    pairs: list[tuple[str, str]] = []
    for group in groups:
        words = lines[predictions[group[0]].line_index].words
        for _, word_index, candidate, _ in (predictions[index] for index in group):
            old_words, words = words, analyzer.replace_word(words, word_index, candidate)
            pairs.append((_format_window(old_words, word_index), _format_window(words, word_index)))
    steps, log_ratios = iter(compare_texts(pairs)), np.full(len(predictions), -MAX_LOG_RATIO)
    for group in groups:
        log_ratios[group] = np.maximum(log_ratios[group], sum(next(steps) for _ in group))
    return log_ratios.clip(max=MAX_LOG_RATIO)


def _find_groups(predictions: Sequence[Prediction]) -> Iterator[list[int]]:
    """Yield the indices of each run of nearby predictions that are more likely than not."""
    likely = [(item[:2], index) for index, item in enumerate(predictions) if item.log_odds > 0]
    groups: list[list[int]] = []
    previous_line = previous_word = -1
    for (line_index, word_index), index in sorted(likely):
        if line_index != previous_line or word_index - previous_word > _MAX_GROUP_DISTANCE:
            groups.append([])
        groups[-1].append(index)
        previous_line, previous_word = line_index, word_index
    return (group for group in groups if len(group) > 1)


def _format_window(words: Sequence[str], index: int) -> str:
    window = words[max(0, index - _LEFT_CONTEXT_WORDS) : index + _RIGHT_CONTEXT_WORDS + 1]
    return _ADDED_SPACE.sub("", " ".join(filter(None, window)))
