"""The probability that a correction is right, and the default threshold for applying it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from ddag_morph.corrector.features import Line
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array

_MAX_HELD_OUT_WORDS, _MAX_HELD_OUT_FRACTION, _RUN_COUNT_FACTOR = 12_000, 0.1, 12
_MIN_CORRECTION_COUNT = 10
# Pseudo-samples, so that the fit is defined for a network that makes no mistakes.
_PRIOR_SCORES, _PRIOR_LABELS = (-3.0, 3.0), (False, True)
# By the number of scores. The network alone is overconfident outside its training domains.
_MIN_THRESHOLDS = {1: 0.93, 2: 0.7}
# Of the held-out words without synthetic errors. Some of those changes correct real errors.
_MAX_CLEAN_CHANGE_RATE = 0.001


@stored_keys("weights", "intercept", "threshold")
@dataclass(frozen=True)
class Calibration:
    """A logistic regression on a correction's scores: its log-odds, and any log-ratio."""

    weights: Sequence[float] = (1.0,)
    intercept: float = 0.0
    threshold: float = 1.0  # 1 means that there was too little text for calibration.

    @property
    def is_fitted(self) -> bool:
        return self.threshold < 1

    def compute_confidences(self, scores: Array) -> Array:
        """`scores` is (corrections, weights)."""
        return np.tanh((scores @ self.weights + self.intercept) / 2) / 2 + 0.5

    @classmethod
    def fit(
        cls, scores: Array, is_correct: Array, is_clean: Array, clean_word_count: int
    ) -> Calibration:
        """The arrays have a row for each correction. `is_clean` marks intact lines."""
        from sklearn.linear_model import LogisticRegression  # Only training needs it.

        if is_correct.sum() < _MIN_CORRECTION_COUNT:
            return cls()
        prior_scores = np.outer(_PRIOR_SCORES, np.ones(scores.shape[1]))
        regression = LogisticRegression().fit(
            np.concatenate([scores, prior_scores]), np.append(is_correct, _PRIOR_LABELS)
        )
        weights, intercept = regression.coef_[0].tolist(), regression.intercept_.item()
        if min(weights) <= 0:
            return cls()
        clean = np.sort(cls(weights, intercept).compute_confidences(scores[is_clean]))[::-1]
        threshold = clean[int(_MAX_CLEAN_CHANGE_RATE * clean_word_count) :].max(initial=0)
        threshold = np.clip(threshold, _MIN_THRESHOLDS[len(weights)], 0.999)
        return cls(weights, intercept, float(threshold))


def split_by_domain(lines: Sequence[Line]) -> tuple[list[Line], list[Line]]:
    """Return the training lines, and the runs of lines that resemble the rest least.

    A run's distance is the fraction of its words that no other run has. No held-out line is also
    a training line.
    """
    word_count = sum(len(line.words) for line in lines)
    budget = min(_MAX_HELD_OUT_WORDS, _MAX_HELD_OUT_FRACTION * word_count)
    run_length = max(1, int(budget / _RUN_COUNT_FACTOR * len(lines) / word_count))
    runs = list(batched(lines, run_length, strict=False))
    # Words with capitals or digits are left out, or lists of names would be selected.
    run_counts = [
        Counter(
            word for line in run for word in line.words if word.isalpha() and not word.istitle()
        )
        for run in runs
    ]
    frequencies = Counter(word for counts in run_counts for word in counts)
    distances = [
        sum(frequencies[word] == 1 for word in counts) / (counts.total() + 1)
        for counts in run_counts
    ]
    held_out: dict[tuple[str, ...], Line] = {}
    for index in np.argsort(distances, kind="stable")[::-1].tolist():
        for line in runs[index]:
            if (budget := budget - len(line.words)) >= 0:
                held_out[tuple(line.words)] = line
    return [line for line in lines if tuple(line.words) not in held_out], list(held_out.values())
