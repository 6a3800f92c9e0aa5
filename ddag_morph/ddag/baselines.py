"""The baseline classifiers that the DDAG is compared with, stored as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ddag_morph.ddag.svm import fit_linear_svm
from morphdata.files.records import stored_keys
from morphdata.numeric.arrays import Array

_TREE_COUNT, _MAX_DEPTH, _MAX_TREE_SAMPLES, _MAX_TREE_FEATURES = 200, 5, 50_000, 1_000


@stored_keys("weights")
@dataclass(frozen=True)
class OneVsRest:
    weights: Array  # (classes, features + 1). The last column is the bias.

    @classmethod
    def fit(cls, matrix: Any, candidate_mask: Array, gold_mask: Array, c: float) -> OneVsRest:
        """Both masks are (samples, classes)."""
        weights = []
        for is_candidate, is_gold in zip(candidate_mask.T, gold_mask.T, strict=True):
            signs = 2 * is_gold[is_candidate] - 1
            offsets = np.zeros(len(signs))
            weights.append(fit_linear_svm(matrix[is_candidate], signs, offsets, c, 1e-2, None))
        return cls(np.array(weights))

    def score_classes(self, matrix: Any, class_count: int) -> Array:
        return matrix @ self.weights[:class_count, :-1].T + self.weights[:class_count, -1]


@stored_keys("columns", "roots", "votes", "feature", "threshold", "children", "winner")
@dataclass(frozen=True)
class BoostedTrees:
    """AdaBoost over decision trees, as in de Gispert and Mariño (2008), after feature selection."""

    columns: Array  # The selected features.
    roots: Array  # (trees,)
    tree_weights: Array  # (trees,). The remaining fields are per node, over all trees.
    features: Array
    thresholds: Array
    children: Array  # (nodes, 2). A leaf is its own child.
    node_classes: Array

    @classmethod
    def fit(cls, matrix: Any, gold_mask: Array, seed: int) -> BoostedTrees:
        # These are slow to import, and prediction does not need them.
        from sklearn.ensemble import AdaBoostClassifier
        from sklearn.feature_selection import f_classif
        from sklearn.tree import DecisionTreeClassifier

        rows = np.random.default_rng(seed).permutation(len(gold_mask))[:_MAX_TREE_SAMPLES]
        # An ambiguous form is labelled with the most frequent of its classes.
        samples, labels = matrix[rows], (gold_mask[rows] * gold_mask.sum(0)).argmax(1)
        with np.errstate(all="ignore"):
            columns = np.flatnonzero(np.bincount(samples.indices) > 1)
            ranges = samples[:, columns].max(0) - samples[:, columns].min(0)
            columns = columns[ranges.toarray().ravel() > 0]
            f_values = f_classif(samples[:, columns], labels)[0] if len(columns) else np.empty(0)
        columns = np.append(columns[np.argsort(np.nan_to_num(f_values))[-_MAX_TREE_FEATURES:]], 0)
        model = AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=_MAX_DEPTH, max_features=0.1),
            n_estimators=_TREE_COUNT,
            learning_rate=0.5,
            random_state=seed,
        ).fit(samples[:, columns].toarray(), labels)
        trees = [estimator.tree_ for estimator in model.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        children = []
        for root, tree in zip(roots, trees, strict=True):
            pairs = np.stack([tree.children_left, tree.children_right], 1)
            children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
        return cls(
            columns,
            roots,
            model.estimator_weights_[: len(trees)],
            np.concatenate([np.maximum(tree.feature, 0) for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate(children),
            np.concatenate([model.classes_[tree.value[:, 0].argmax(1)] for tree in trees]),
        )

    def score_classes(self, matrix: Any, class_count: int) -> Array:
        values = matrix[:, self.columns].toarray()
        rows = np.arange(len(values))[:, None]
        nodes = np.tile(self.roots, (len(values), 1))
        for _ in range(_MAX_DEPTH):
            goes_right = values[rows, self.features[nodes]] > self.thresholds[nodes]
            nodes = self.children[nodes, goes_right.astype(int)]
        predictions = self.node_classes[nodes]
        votes = [(predictions == label) @ self.tree_weights for label in range(class_count)]
        return np.transpose(votes)
