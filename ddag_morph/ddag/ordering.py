"""The class order of a DDAG: accurate and balanced class pairs go to the upper levels."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from morphdata.numeric.arrays import Array


class PairwiseDecision(NamedTuple):
    """One SVM's decision values, on the samples for which both of its classes are candidates."""

    first: int
    second: int
    rows: Array
    values: Array  # Positive for the class `first`.


def order_classes(decisions: Iterable[PairwiseDecision], gold_mask: Array) -> Array:
    """Return a class order from held-out samples. `gold_mask` is (samples, classes)."""
    class_count = gold_mask.shape[1]
    costs = np.where(np.eye(class_count), np.inf, 1.0)
    for first, second, rows, values in decisions:
        is_decidable = gold_mask[rows, first] != gold_mask[rows, second]
        is_first = gold_mask[rows[is_decidable], first]
        # Errors per sample of the minority class: the pair's error rate divided by its balance.
        error_count = ((values[is_decidable] > 0) != is_first).sum()
        minority_count = min(is_first.sum(), (~is_first).sum())
        costs[first, second] = costs[second, first] = (error_count + 1) / (minority_count + 1)
    left, right = ([int(label)] for label in np.unravel_index(costs.argmin(), costs.shape))
    while remaining := [label for label in range(class_count) if label not in left + right]:
        # The next class at one end is first compared with the classes at the other end.
        side, opposite = (left, right) if len(left) == len(right) else (right, left)
        side.append(remaining[costs[np.ix_(remaining, opposite)].sum(1).argmin()])
    return np.array(left + right[::-1])
