"""A decision DAG of pairwise support vector machines (Platt et al., 2000)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from ddag_morph.ddag.ordering import PairwiseDecision, order_classes
from ddag_morph.ddag.svm import drop_empty_columns, fit_linear_svm
from morphdata.numeric.arrays import Array

type Matrix = ArrayLike | sparse.sparray | sparse.spmatrix
Kernel = Literal["linear", "rbf", "poly", "sigmoid"]
KERNELS = get_args(Kernel)
_MIN_ORDERING_SAMPLES = 50_000
_VALIDATION_OPTIONS = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


@dataclass(frozen=True)
class CandidateBatch:
    """Samples, each with its own set of candidate classes."""

    X: Any  # (samples, features)
    candidate_mask: Array  # (samples, classes)
    prior: Array  # (samples, classes). A linear SVM adds its value to the difference of two.

    def __getitem__(self, rows: Array) -> CandidateBatch:
        return CandidateBatch(self.X[rows], self.candidate_mask[rows], self.prior[rows])

    def find_class_pairs(self) -> list[tuple[int, int]]:
        """Return the pairs of classes that are both candidates for some sample."""
        mask = self.candidate_mask.astype(np.float32)
        return [
            (first, second) for first, second in np.argwhere(np.triu(mask.T @ mask, 1)).tolist()
        ]


class DDAGClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier with one SVM for each pair of N classes.

    A prediction evaluates N - 1 of them. The root compares the first and the last class of
    `order_`, and each node eliminates its losing class. `C` and `order` are selected on held-out
    samples, unless they are fixed; the SVMs are then refitted on all samples.

    Args:
        C: The inverse regularization strength, or several values to select from.
        kernel: The SVMs' kernel.
        gamma: The kernel coefficient. By default it is scaled by the features' count and variance.
        degree: The degree of the `poly` kernel.
        coef0: The constant term of the `poly` and `sigmoid` kernels.
        order: Every class label once. By default, pairs of classes with few held-out errors go to
            the upper levels.
        validation_fraction: The fraction of the groups that is held out.
        tol: The relative improvement of the objective at which a linear SVM's solver stops.
        n_jobs: The number of threads that fit SVMs.
        random_state: The seed of the held-out split.

    Attributes:
        classes_: (classes,) labels.
        order_: (classes,) indices into `classes_`.
        C_: The selected value of `C`.
        pairs_: The two class indices of each SVM.
        coef_: Sparse (pairs, features) weights, or (pairs, support vectors) with a kernel. A
            positive decision value selects the first class of the pair.
        intercept_: (pairs,) biases.
        support_vectors_: (support vectors, features), with a kernel only.
    """

    coef_: Any
    pairs_: list[tuple[int, int]]

    def __init__(
        self,
        C: float | Sequence[float] = 1.0,
        *,
        kernel: Kernel = "linear",
        gamma: float | None = None,
        degree: int = 2,
        coef0: float = 1.0,
        order: Sequence[Any] | None = None,
        validation_fraction: float = 0.1,
        tol: float = 1e-2,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ):
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.order = order
        self.validation_fraction = validation_fraction
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Matrix, y: ArrayLike, groups: ArrayLike | None = None) -> DDAGClassifier:
        """Fit the SVMs.

        Args:
            X: Dense or sparse (samples, features).
            y: (samples,) class labels.
            groups: (samples,) group labels, such as sentence ids. A group is held out as a whole.

        Returns:
            This estimator.
        """
        X, y = validate_data(self, X, y, **_VALIDATION_OPTIONS)
        check_classification_targets(y)
        self.classes_, class_indices = np.unique(y, return_inverse=True)
        gold_mask = class_indices[:, None] == np.arange(len(self.classes_))
        return self._fit_batch(self._create_batch(X), gold_mask, groups)

    def fit_label_sets(
        self, batch: CandidateBatch, gold_mask: Array, groups: ArrayLike | None = None
    ) -> DDAGClassifier:
        """Fit the SVMs on ambiguous labels.

        An SVM is trained on the samples for which both of its classes are candidates and exactly
        one is correct. A pair of classes that are never candidates together has no SVM.

        Args:
            batch: The samples and their candidate classes.
            gold_mask: (samples, classes), true for each correct class. `classes_` becomes the
                indices of its nonempty columns.
            groups: As in `fit`.

        Returns:
            This estimator.
        """
        X = validate_data(self, batch.X, **_VALIDATION_OPTIONS)
        self.classes_ = classes = np.flatnonzero(gold_mask.any(0))
        batch = CandidateBatch(X, batch.candidate_mask[:, classes], batch.prior[:, classes])
        return self._fit_batch(batch, gold_mask[:, classes], groups)

    def predict(self, X: Matrix) -> Array:
        """Classify samples.

        Args:
            X: Dense or sparse (samples, features).

        Returns:
            (samples,) class labels.
        """
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_VALIDATION_OPTIONS)
        return self.classes_[self.predict_indices(self._create_batch(X))]

    def predict_indices(self, batch: CandidateBatch) -> Array:
        """Return (samples,) indices into `classes_`. Only a sample's candidates are compared."""
        ordered_mask = batch.candidate_mask[:, self.order_]
        # A sample without candidates gets one, so that every span of `queue` is nonempty.
        ordered_mask[~ordered_mask.any(1), 0] = True
        queue, counts = self.order_[np.nonzero(ordered_mask)[1]], ordered_mask.sum(1)
        right = np.cumsum(counts) - 1
        left = right - counts + 1
        while len(rows := np.flatnonzero(left < right)):
            left_wins = self.compute_margins(batch, rows, queue[left[rows]], queue[right[rows]]) > 0
            right[rows] -= left_wins
            left[rows] += ~left_wins
        return queue[left]

    def compute_margins(
        self, batch: CandidateBatch, rows: Array, left_classes: Array, right_classes: Array
    ) -> Array:
        """Return the margin of `left_classes` over `right_classes`. All arrays are (rows,)."""
        node_by_pair = {pair: node for node, pair in enumerate(self.pairs_)}
        first = np.minimum(left_classes, right_classes)
        second = np.maximum(left_classes, right_classes)
        values = (batch.prior[rows, first] - batch.prior[rows, second]).astype(float)
        keys = first * len(self.classes_) + second
        order = np.argsort(keys, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(rows) else ():
            if (node := node_by_pair.get((first[group[0]], second[group[0]]))) is not None:
                values[group] *= self.kernel == "linear"
                values[group] += self._evaluate_node(node, batch.X[rows[group]])
        # A tie goes to the class with the higher index.
        return np.where(left_classes < right_classes, values, -values + np.finfo(float).tiny)

    def iterate_pairwise_decisions(self, batch: CandidateBatch) -> Iterator[PairwiseDecision]:
        """Yield the decision values of every SVM, including those that the DAG skips."""
        mask = batch.candidate_mask
        for first, second in batch.find_class_pairs():
            rows = np.flatnonzero(mask[:, first] & mask[:, second])
            classes = np.full(len(rows), first), np.full(len(rows), second)
            yield PairwiseDecision(first, second, rows, self.compute_margins(batch, rows, *classes))

    def count_votes(self, batch: CandidateBatch) -> Array:
        """Return (samples, classes) wins minus losses. The summed decision values break ties."""
        votes = np.zeros(batch.candidate_mask.shape)
        for first, second, rows, values in self.iterate_pairwise_decisions(batch):
            vote = np.where(values > 0, 1, -1) + np.tanh(values) / (2 * len(self.classes_))
            votes[rows, first] += vote
            votes[rows, second] -= vote
        return votes

    def _create_batch(self, X: Any) -> CandidateBatch:
        """Every class is a candidate for every sample."""
        shape = X.shape[0], len(self.classes_)
        return CandidateBatch(X, np.ones(shape, bool), np.zeros(shape, np.float32))

    def _fit_batch(self, batch: CandidateBatch, gold_mask: Array, groups: Any) -> DDAGClassifier:
        X, c_values = batch.X, sorted(np.atleast_1d(np.asarray(self.C, float)).tolist())
        if self.kernel not in KERNELS:
            raise ValueError(f"kernel cannot be {self.kernel!r}; it must be one of {KERNELS}")
        if not c_values or not 0 < c_values[0] <= c_values[-1] < np.inf:
            raise ValueError(f"C cannot be {self.C!r}; it must be positive and finite")
        fixed_order = None if self.order is None else self._resolve_order()
        self.C_, self.order_ = c_values[len(c_values) // 2], np.arange(len(self.classes_))
        self.pairs_ = batch.find_class_pairs()
        if self.kernel != "linear":
            self.support_vectors_ = X
            variance = X.multiply(X).mean() if sparse.issparse(X) else X.var()
            self.gamma_ = float(self.gamma or 1 / (X.shape[1] * variance or 1))
        warm_starts: Any = [None] * len(self.pairs_)
        is_held_out = self._sample_held_out_mask(X.shape[0], groups)
        needs_selection = fixed_order is None or len(c_values) > 1
        if needs_selection and len(self.pairs_) and 0 < is_held_out.mean() < 1:
            # The best C depends on the sample count. The order alone needs only a subsample.
            stride = 1 if len(c_values) > 1 else np.clip(X.shape[0] // _MIN_ORDERING_SAMPLES, 1, 8)
            is_training = ~is_held_out & (np.arange(X.shape[0]) % stride == 0)
            solutions = self._fit_pairs(
                batch, gold_mask & is_training[:, None], c_values, warm_starts
            )
            warm_starts = self._select_c_and_order(
                batch[is_held_out], gold_mask[is_held_out], c_values, solutions, fixed_order
            )
        self.order_ = self.order_ if fixed_order is None else fixed_order
        self._set_weights(self._fit_pairs(batch, gold_mask, [self.C_], warm_starts)[0], X)
        if self.kernel != "linear":
            support = np.unique(self.coef_.indices)
            self.support_vectors_, self.coef_ = X[support], self.coef_[:, support]
        return self

    def _resolve_order(self) -> Array:
        index_by_label = {label: index for index, label in enumerate(self.classes_.tolist())}
        labels = np.asarray(self.order).tolist()
        order = [index_by_label[label] for label in labels if label in index_by_label]
        if sorted(order) != list(range(len(index_by_label))):
            expected = f"each of these classes once: {list(index_by_label)}"
            raise ValueError(f"order cannot be {labels}; it must list {expected}")
        return np.array(order)

    def _sample_held_out_mask(self, sample_count: int, groups: Any) -> Array:
        groups = np.arange(sample_count) if groups is None else groups
        labels, group_indices = np.unique(groups, return_inverse=True)
        ranks = check_random_state(self.random_state).permutation(len(labels))
        return (ranks < round(len(labels) * self.validation_fraction))[group_indices]

    def _fit_pairs(
        self, batch: CandidateBatch, gold_mask: Array, c_values: list[float], warm_starts: Any
    ) -> list[list[Any]]:
        """Return, for each C and each class pair, a sparse row of the weights and the bias."""
        is_candidate, is_gold = map(np.asfortranarray, (batch.candidate_mask, gold_mask))

        def fit_pair(first: int, second: int, warm_start: Any) -> list[Any]:
            has_both = is_candidate[:, first] & is_candidate[:, second]
            rows = np.flatnonzero(has_both & (is_gold[:, first] != is_gold[:, second]))
            signs = np.where(is_gold[rows, first], 1, -1)
            if self.kernel != "linear":
                return [self._fit_kernel_svm(batch.X, rows, signs, c) for c in c_values]
            offsets = batch.prior[rows, first] - batch.prior[rows, second]
            return self._fit_linear_path(batch.X, rows, signs, offsets, c_values, warm_start)

        arguments = zip(self.pairs_, warm_starts, strict=True)
        jobs = (delayed(fit_pair)(*pair, warm_start) for pair, warm_start in arguments)
        with threadpool_limits(None if self.n_jobs in (None, 1) else 1):
            paths = Parallel(self.n_jobs, prefer="threads")(jobs)
        return [[path[index] for path in paths] for index in range(len(c_values))]

    def _fit_linear_path(
        self,
        X: Any,
        rows: Array,
        signs: Array,
        offsets: Array,
        c_values: list[float],
        warm_start: Any,
    ) -> list[Any]:
        """Each C starts from the previous one's solution."""
        active, samples = drop_empty_columns(X[rows])
        columns, path = np.arange(X.shape[1] + 1, dtype=np.int32)[active], []
        weights = None if warm_start is None else warm_start.toarray()[0, active]
        for c in c_values:
            weights = fit_linear_svm(samples, signs, offsets, c, self.tol, weights)
            path.append(_build_sparse_row(weights, columns, X.shape[1] + 1))
        return path

    def _fit_kernel_svm(self, X: Any, rows: Array, signs: Array, c: float) -> Any:
        from sklearn.svm import SVC  # Slow to import, and a linear DDAG does not need it.

        weights = np.append(np.zeros(len(rows)), np.sign(signs.sum()))
        if len(set(signs)) == 2:
            svm = SVC(C=c, kernel=self.kernel, **self._get_kernel_options()).fit(X[rows], signs)
            weights[svm.support_] = sparse.csr_array(svm.dual_coef_).toarray()[0]
            weights[-1] = svm.intercept_[0]
        return _build_sparse_row(
            weights.astype(X.dtype), np.append(rows, X.shape[0]), X.shape[0] + 1
        )

    def _get_kernel_options(self) -> dict[str, float]:
        return {"gamma": self.gamma_, "degree": self.degree, "coef0": self.coef0}

    def _set_weights(self, solutions: list[Any], X: Any) -> None:
        empty = sparse.csr_array((0, X.shape[self.kernel == "linear"] + 1), dtype=X.dtype)
        stacked = sparse.vstack([empty, *solutions], format="csr")
        self.coef_, self.intercept_ = stacked[:, :-1], stacked[:, -1:].toarray()[:, 0]

    def _select_c_and_order(
        self,
        held_out: CandidateBatch,
        gold_mask: Array,
        c_values: list[float],
        solutions_by_c: list[list[Any]],
        fixed_order: Array | None,
    ) -> list[Any]:
        """Set `C_` and `order_` by held-out accuracy, and return the solutions for that C."""
        accuracies, orders = [], []
        for solutions in solutions_by_c:
            self._set_weights(solutions, getattr(self, "support_vectors_", held_out.X))
            self.order_ = (
                order_classes(self.iterate_pairwise_decisions(held_out), gold_mask)
                if fixed_order is None
                else fixed_order
            )
            predictions = self.predict_indices(held_out)
            accuracies.append(gold_mask[np.arange(len(gold_mask)), predictions].mean())
            orders.append(self.order_)
        best_index = int(np.argmax(accuracies))
        self.C_, self.order_ = c_values[best_index], orders[best_index]
        return solutions_by_c[best_index]

    def _evaluate_node(self, node: int, X: Any) -> Array:
        span = slice(*self.coef_.indptr[node : node + 2])
        indices, weights = self.coef_.indices[span], self.coef_.data[span]
        if self.kernel == "linear":
            dense_weights = np.zeros(X.shape[1], weights.dtype)
            dense_weights[indices] = weights
            return X @ dense_weights + self.intercept_[node]
        from sklearn.metrics.pairwise import pairwise_kernels

        values = np.full(X.shape[0], self.intercept_[node], float)
        for rows in gen_batches(X.shape[0], 512) if len(indices) else ():
            vectors, options = self.support_vectors_[indices], self._get_kernel_options()
            gram = pairwise_kernels(X[rows], vectors, self.kernel, filter_params=True, **options)
            values[rows] += gram @ weights.astype(float)
        return values


def _build_sparse_row(values: Array, columns: Array, column_count: int) -> Any:
    nonzero = np.flatnonzero(values)
    return sparse.csr_array(
        (values[nonzero], columns[nonzero], [0, len(nonzero)]), (1, column_count)
    )
