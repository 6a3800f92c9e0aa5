"""Classification metrics, and the sample weights that they use."""

import numpy as np

from morphdata.numeric.arrays import Array


def compute_macro_accuracy(is_correct: Array, group_ids: Array) -> float:
    """Average each group's accuracy. With gold labels as groups, this is balanced accuracy."""
    sizes = np.bincount(group_ids)
    return float(np.mean(np.bincount(group_ids, is_correct)[sizes > 0] / sizes[sizes > 0]))


def compute_type_weights(type_ids: Array, labels: Array, balance_classes: bool = True) -> Array:
    """Weight each token so that the types of a class weigh the same and, optionally, the classes.

    A type with several labels counts once for each. The weights sum to the number of types.
    """
    pair_ids = type_ids.astype(np.int64) * (int(labels.max(initial=0)) + 1) + labels
    weights = 1 / np.bincount(pair_ids)[pair_ids]
    if balance_classes and len(labels):
        class_totals = np.bincount(labels, weights)
        weights *= class_totals.sum() / np.count_nonzero(class_totals) / class_totals[labels]
    return weights


def compute_balanced_type_accuracy(is_correct: Array, type_ids: Array, gold: Array) -> float:
    """Compute the primary score, which no frequent word and no large class can dominate."""
    return float(np.average(is_correct, weights=compute_type_weights(type_ids, gold)))


def compute_confusion_matrix(gold: Array, predicted: Array, class_count: int) -> Array:
    """Return counts of shape (gold class, predicted class)."""
    counts = np.bincount(gold.astype(np.int64) * class_count + predicted, minlength=class_count**2)
    return counts.reshape(class_count, class_count)
