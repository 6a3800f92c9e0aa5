"""The scores in `evaluation.json` (docs/formats.md). All are fractions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ddag_morph.evaluation.evaluator import WordOutcomes
from ddag_morph.model.classifier import TaskClassifier
from ddag_morph.placeholders.candidates import Task
from morphdata.numeric.arrays import Array
from morphdata.statistics.bootstrap import GroupCounts


def _concatenate_correct(blocks: Sequence[WordOutcomes], method: str, metric: str) -> Array:
    return np.concatenate([block.is_correct[method][metric] for block in blocks])


def _compute_mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) else None


def _estimate_interval(blocks: Sequence[WordOutcomes], metric: str) -> list[float]:
    """Return the DDAG's 95% interval. Whole sentences are resampled."""
    line_indices = np.concatenate([block.line_indices for block in blocks])
    sentence_ids = np.unique(line_indices, return_inverse=True)[1]
    counts = GroupCounts.from_samples(_concatenate_correct(blocks, "ddag", metric), sentence_ids)
    estimate = counts.estimate(merge_equal_groups=True)
    return [estimate.low, estimate.high]


def _get_count_fields(word_count: int, is_verbal: bool) -> dict[str, int]:
    return dict.fromkeys(["words", "verbs"] if is_verbal else ["words"], word_count)


def score_words(blocks: Sequence[WordOutcomes], is_verbal: bool) -> dict[str, Any]:
    is_restored = _concatenate_correct(blocks, "ddag", "restored_exactly")
    return {
        **_get_count_fields(len(is_restored), is_verbal),
        "restored_exactly": _compute_mean(is_restored),
        "interval": _estimate_interval(blocks, "restored_exactly"),
        "majority": _compute_mean(_concatenate_correct(blocks, "majority", "restored_exactly")),
        "oracle": _compute_mean(np.concatenate([block.is_restorable for block in blocks])),
        "coverage": _compute_mean(np.concatenate([block.is_simplified for block in blocks])),
    }


def score_task(
    task: Task, blocks: Sequence[WordOutcomes], classifier: TaskClassifier | None
) -> dict[str, Any]:
    def compute_metrics(rows: Array | slice, method: str = "ddag") -> dict[str, float | None]:
        return {
            metric: _compute_mean(_concatenate_correct(blocks, method, metric)[rows])
            for metric in blocks[0].is_correct[method]
        }

    gold = np.concatenate([block.gold_classes for block in blocks])
    predicted = np.concatenate([block.predicted_classes for block in blocks])
    confusion = np.zeros((len(task.classes),) * 2, int)
    np.add.at(confusion, (gold[gold >= 0], predicted[gold >= 0]), 1)
    subsets = {}
    for name in blocks[0].subset_masks:
        mask = np.concatenate([block.subset_masks[name] for block in blocks])
        subsets[name] = _get_count_fields(int(mask.sum()), task.is_verbal) | compute_metrics(mask)
    ddag = classifier.ddag if classifier else None
    scores = {
        "title": task.title,
        **score_words(blocks, task.is_verbal),
        **compute_metrics(slice(None)),
        "subsets": subsets,
        "methods": {name: compute_metrics(slice(None), name) for name in blocks[0].is_correct},
        "classes": task.classes,
        "confusion": confusion.tolist(),
        "c": ddag and ddag.C_,
        "order": [task.classes[index] for index in (ddag.classes_[ddag.order_] if ddag else ())],
        "pairs": list(_score_pairwise_svms(task, blocks, classifier)) if classifier else [],
    }
    if task.paper_classes:
        scores["paper_interval"] = _estimate_interval(blocks, "paper_accuracy")
    return scores


def _score_pairwise_svms(
    task: Task, blocks: Sequence[WordOutcomes], classifier: TaskClassifier
) -> Iterator[dict[str, Any]]:
    counts = sum((block.pairwise_counts for block in blocks), Counter())
    for pair in classifier.ddag.pairs_:
        first, second = classifier.ddag.classes_[list(pair)].tolist()
        true_positives, true_negatives = (
            counts[first, second, flag, flag] for flag in (True, False)
        )
        positives = true_positives + counts[first, second, True, False]
        negatives = true_negatives + counts[first, second, False, True]
        total = positives + negatives
        yield {
            "positive": task.classes[first],
            "negative": task.classes[second],
            **_get_count_fields(total, task.is_verbal),
            "accuracy": (true_positives + true_negatives) / total if total else None,
            "true_positive_rate": true_positives / positives if positives else None,
            "true_negative_rate": true_negatives / negatives if negatives else None,
        }
