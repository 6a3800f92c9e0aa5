"""Each word's gold class and every method's prediction, for one block of text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ddag_morph.features.samples import Samples
from ddag_morph.model.classifier import FormClassMap
from ddag_morph.model.model import Model
from ddag_morph.pipeline.decoding import decode_forms
from ddag_morph.pipeline.simplify import LabelledBlock
from ddag_morph.placeholders.candidates import Task
from morphdata.corpus.treebank import TreebankWord
from morphdata.lexicon.feature_bundles import is_unifiable
from morphdata.numeric.arrays import Array

# By (first class, second class, whether the first is gold, whether the SVM predicted the first).
type PairwiseCounts = Counter[tuple[int, int, bool, bool]]


@dataclass(frozen=True)
class WordOutcomes:
    """One row for each scored word of a task. One that was not simplified is always incorrect."""

    line_indices: Array
    is_simplified: Array
    is_restorable: Array
    gold_classes: Array  # -1 unless the word has exactly one.
    predicted_classes: Array  # By the DDAG.
    is_correct: dict[str, dict[str, Array]]  # By method, and then by metric.
    subset_masks: dict[str, Array]
    pairwise_counts: PairwiseCounts


class BlockEvaluator:
    def __init__(
        self,
        model: Model,
        labelled: LabelledBlock,
        samples: Samples,
        gold_words: Sequence[TreebankWord] | None,
    ):
        self._model, self._labelled, self._samples = model, labelled, samples
        placeholders, text = labelled.placeholders, labelled.block.target
        self._columns, self._prior = model.features.compute_columns(samples)
        scores = model.score_forms(
            placeholders, self._columns, self._prior, use_margins=model.agreement_model is not None
        )
        self.predicted_forms = decode_forms(model, samples, scores)
        # For each token: the index of the task in which it is scored, or -1.
        self._task_indices, self._gold_mask = np.full(len(text.ids), -1), labelled.gold_mask
        self._task_indices[placeholders.token_indices] = placeholders.tasks
        if gold_words is not None:
            self._apply_gold_annotation(gold_words)
        is_in_training = model.training_lines.find_matches(labelled.block).repeat(text.lengths)
        self.excluded_count = int((self._task_indices[is_in_training] >= 0).sum())
        self._task_indices[is_in_training] = -1

    def _apply_gold_annotation(self, gold_words: Sequence[TreebankWord]) -> None:
        placeholders, analyses = self._labelled.placeholders, {word.analysis for word in gold_words}
        labels = {analysis: self._model.scheme.get_gold_label(analysis) for analysis in analyses}
        token_labels = [labels[word.analysis] for word in gold_words]
        self._task_indices = np.array([label[0] if label else -1 for label in token_labels], int)
        self._gold_mask = np.zeros_like(self._labelled.gold_mask)
        for row, token_index in enumerate(placeholders.token_indices.tolist()):
            if label := token_labels[token_index]:
                candidates = placeholders.get_candidate_set(row).candidates
                is_gold = [is_unifiable(candidate.bundles, label[1]) for candidate in candidates]
                self._gold_mask[row, : len(candidates)] = is_gold

    def evaluate_task(self, task_index: int) -> WordOutcomes:
        task, block = self._model.scheme.tasks[task_index], self._labelled.block
        placeholders, is_scored = self._labelled.placeholders, self._task_indices == task_index
        token_indices = np.flatnonzero(is_scored)
        rows = np.flatnonzero(
            (placeholders.tasks == task_index) & is_scored[placeholders.token_indices]
        )
        is_simplified = np.isin(token_indices, placeholders.token_indices[rows])

        def expand_to_words(values: Array, fill_value: object = False) -> Array:
            expanded = np.full(len(token_indices), fill_value, values.dtype)
            expanded[is_simplified] = values
            return expanded

        class_map = FormClassMap.from_task(task, placeholders, rows)
        is_reference_form = self._labelled.gold_mask[rows]
        is_gold_class = class_map.get_class_mask(self._gold_mask[rows])
        predictions, pairwise_counts = self._predict_forms(task, rows, class_map, is_gold_class)
        # By metric: whether each candidate form is correct.
        metrics = {"restored_exactly": is_reference_form}
        metrics["accuracy"] = np.take_along_axis(is_gold_class, class_map.classes, 1)
        if task.paper_classes:
            paper_task = Task("", "", task.inflections, task.paper_classes, True)
            paper_choices = FormClassMap.from_task(paper_task, placeholders, rows)
            is_paper_class = paper_choices.get_class_mask(self._gold_mask[rows])
            metrics["paper_accuracy"] = np.take_along_axis(is_paper_class, paper_choices.classes, 1)
        indices = np.arange(len(rows))
        is_correct = {
            method: {name: expand_to_words(mask[indices, forms]) for name, mask in metrics.items()}
            for method, forms in predictions.items()
        }
        is_ambiguous = expand_to_words(is_reference_form.sum(1) > 1)
        subset_masks = {"unambiguous": ~is_ambiguous, "ambiguous": is_ambiguous}
        if task_subsets := self._samples.sparse_features.subsets.get(task.name):
            first, second = task_subsets  # A word that was not simplified is in the second.
            subset_masks = {
                first: expand_to_words(task_subsets[first][rows]),
                second: expand_to_words(task_subsets[second][rows], True),
            }
        gold_classes = np.where(is_gold_class.sum(1) == 1, is_gold_class.argmax(1), -1)
        return WordOutcomes(
            block.first_line + block.target.get_line_indices(token_indices),
            is_simplified,
            expand_to_words((is_reference_form & class_map.is_predictable).any(1)),
            expand_to_words(gold_classes, -1),
            expand_to_words(class_map.classes[indices, self.predicted_forms[rows]], 0),
            is_correct,
            subset_masks,
            pairwise_counts,
        )

    def _predict_forms(
        self, task: Task, rows: Array, class_map: FormClassMap, is_gold_class: Array
    ) -> tuple[dict[str, Array], PairwiseCounts]:
        """Return each method's form indices, and the outcomes of the pairwise SVMs."""
        counts: PairwiseCounts = Counter()
        predictions = dict.fromkeys(["majority", "ddag"], self.predicted_forms[rows])
        if (classifier := self._model.classifiers.get(task.name)) is None:
            return predictions, counts
        batch = classifier.build_batch(self._columns[rows], class_map, self._prior[rows])
        ddag = classifier.ddag
        scores = {"majority": np.tile(classifier.class_counts, (len(rows), 1))}
        scores["voting"] = np.full((len(rows), class_map.class_count), -1e6)
        scores["voting"][:, ddag.classes_] = ddag.count_votes(batch)
        for name in ("one_vs_rest", "adaboost"):
            if baseline := getattr(classifier, name):
                scores[name] = baseline.score_classes(batch.X, class_map.class_count)
        for name, class_scores in scores.items():
            form_scores = np.take_along_axis(class_scores, class_map.classes, 1)
            predictions[name] = np.where(class_map.is_predictable, form_scores, -np.inf).argmax(1)
        for decision in ddag.iterate_pairwise_decisions(batch):
            first, second = ddag.classes_[[decision.first, decision.second]].tolist()
            is_first_gold = is_gold_class[decision.rows, first]
            mask = is_first_gold != is_gold_class[decision.rows, second]
            pairs = zip(
                is_first_gold[mask].tolist(), (decision.values[mask] > 0).tolist(), strict=True
            )
            counts.update((first, second, *pair) for pair in pairs)
        return predictions, counts
