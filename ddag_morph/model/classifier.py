"""One task's DDAG, and the mapping between (placeholders, forms) arrays and its classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ddag_morph.ddag import DDAGClassifier
from ddag_morph.ddag.baselines import BoostedTrees, OneVsRest
from ddag_morph.ddag.classifier import CandidateBatch
from ddag_morph.features.encoding import FeatureEncoding
from ddag_morph.features.samples import FeatureColumns
from ddag_morph.placeholders.batch import PlaceholderBatch
from ddag_morph.placeholders.candidates import Task
from morphdata.numeric.arrays import Array

UNSEEN_CLASS_SCORE = -10.0  # For a form whose class does not occur in the training data.


class FormClassMap(NamedTuple):
    """The class of each form of some placeholders of one task."""

    classes: Array  # (placeholders, forms)
    is_predictable: (
        Array  # (placeholders, forms). Of merged classes, only one form can be predicted.
    )
    class_count: int  # The task's class count.

    @classmethod
    def from_task(cls, task: Task, placeholders: PlaceholderBatch, rows: Array) -> FormClassMap:
        inflections = placeholders.inflections[rows]
        is_predictable = placeholders.form_mask[rows] & task.is_restored[inflections]
        return cls(task.class_by_inflection[inflections], is_predictable, len(task.classes))

    def scatter_to_classes(self, values: Array, mask: Array) -> Array:
        """Map the masked entries of (placeholders, forms) `values` to (placeholders, classes)."""
        class_values, (rows, forms) = (
            np.zeros((len(mask), self.class_count), values.dtype),
            mask.nonzero(),
        )
        class_values[rows, self.classes[rows, forms]] = values[rows, forms]
        return class_values

    def get_class_mask(self, form_mask: Array) -> Array:
        """Map a (placeholders, forms) mask to a (placeholders, classes) mask."""
        return self.scatter_to_classes(form_mask, form_mask)


@dataclass(frozen=True)
class TaskClassifier:
    """The labels of `ddag` are indices into the task's classes."""

    encoding: FeatureEncoding
    ddag: DDAGClassifier
    class_counts: Array  # (classes,) training samples.
    one_vs_rest: OneVsRest | None = None
    adaboost: BoostedTrees | None = None

    def build_batch(
        self, columns: FeatureColumns, class_map: FormClassMap, prior: Array
    ) -> CandidateBatch:
        """Build the DDAG's input. `prior` is (placeholders, forms)."""
        seen_classes, is_predictable = self.ddag.classes_, class_map.is_predictable
        return CandidateBatch(
            self.encoding.build_matrix(columns),
            class_map.get_class_mask(is_predictable)[:, seen_classes],
            class_map.scatter_to_classes(prior, is_predictable)[:, seen_classes],
        )

    def score_classes(self, batch: CandidateBatch, class_count: int, use_margins: bool) -> Array:
        """Return (placeholders, classes): 0 for the prediction, and -1 for the other candidates.

        With `use_margins`, those have their clipped margin to the prediction instead.
        """
        predictions, seen_classes = self.ddag.predict_indices(batch), self.ddag.classes_
        scores = np.full((len(predictions), class_count), UNSEEN_CLASS_SCORE)
        rows, candidates = np.nonzero(batch.candidate_mask)
        scores[rows, seen_classes[candidates]] = -1
        if use_margins:
            margins = self.ddag.compute_margins(batch, rows, candidates, predictions[rows])
            scores[rows, seen_classes[candidates]] = np.clip(margins, UNSEEN_CLASS_SCORE / 2, -0.01)
        scores[np.arange(len(predictions)), seen_classes[predictions]] = 0
        return scores
