"""`DDAGClassifier`, against scikit-learn and a naive traversal of the DAG."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import make_blobs, make_circles
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from ddag_morph.ddag import DDAGClassifier
from ddag_morph.ddag.classifier import CandidateBatch
from ddag_morph.ddag.ordering import PairwiseDecision, order_classes

SAMPLES, LABELS = make_blobs(600, 5, centers=5, cluster_std=4, random_state=0)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"C": [0.1, 1]}, {"kernel": "rbf"}])
def test_scikit_learn_estimator_checks_pass(options):
    results = check_estimator(DDAGClassifier(**options), on_fail=None, on_skip=None)
    assert len(results) > 40
    failures = [result for result in results if result["status"] == "failed"]
    assert [(result["check_name"], result["exception"]) for result in failures] == []


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_node_weights_match_liblinear(convert):
    ddag = DDAGClassifier(0.1, tol=1e-9).fit(convert(SAMPLES), LABELS)
    assert len(ddag.pairs_) == 10
    for pair, weights, bias in zip(ddag.pairs_, ddag.coef_.toarray(), ddag.intercept_, strict=True):
        rows = np.isin(LABELS, pair)
        svm = LinearSVC(C=0.1, tol=1e-9).fit(SAMPLES[rows], LABELS[rows] == pair[0])
        np.testing.assert_allclose([*weights, bias], [*svm.coef_[0], *svm.intercept_], atol=1e-3)


def test_prediction_evaluates_one_node_per_level(monkeypatch):
    ddag = DDAGClassifier(order=[3, 0, 4, 1, 2]).fit(SAMPLES, LABELS)
    expected = []
    for values in SAMPLES @ ddag.coef_.T + ddag.intercept_:
        remaining = [3, 0, 4, 1, 2]
        while len(remaining) > 1:
            first, second = sorted([remaining[0], remaining[-1]])
            remaining.remove(second if values[ddag.pairs_.index((first, second))] > 0 else first)
        expected += remaining
    evaluate_node, sample_counts = ddag._evaluate_node, []

    def record_evaluation(node, samples):
        sample_counts.append(len(samples))
        return evaluate_node(node, samples)

    monkeypatch.setattr(ddag, "_evaluate_node", record_evaluation)
    assert ddag.predict(SAMPLES).tolist() == expected
    assert sum(sample_counts) == 4 * len(SAMPLES)


def test_the_root_compares_the_most_separable_pair():
    samples, labels = make_blobs(3000, centers=[[1], [0], [3], [2]], random_state=0)
    order = DDAGClassifier(validation_fraction=0.5).fit(samples, labels).order_
    assert {order[0], order[-1]} == {1, 2}


def test_class_balance_breaks_ties_for_the_root():
    labels = np.repeat([0, 1, 2], [10, 100, 100])
    decisions = [
        PairwiseDecision(first, second, np.arange(len(labels)), (labels == first) - 0.5)
        for first, second in [(0, 1), (0, 2), (1, 2)]
    ]
    assert order_classes(decisions, labels[:, None] == np.arange(3))[1] == 0


def test_an_rbf_kernel_with_selected_c_separates_circles():
    samples, labels = make_circles(400, noise=0.05, factor=0.5, random_state=0)
    assert DDAGClassifier().fit(samples, labels).score(samples, labels) < 0.7
    ddag = DDAGClassifier([1e-6, 10], kernel="rbf").fit(samples, labels)
    assert ddag.C_ == 10 and ddag.score(samples, labels) == 1


def test_an_ambiguous_sample_trains_only_the_pairs_that_it_separates():
    gold_mask = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1]], bool).repeat(20, 0)
    batch = CandidateBatch(
        np.eye(4).repeat(20, 0), np.ones_like(gold_mask), np.zeros(gold_mask.shape)
    )
    ddag = DDAGClassifier().fit_label_sets(batch, gold_mask)
    assert ddag.coef_[0, 2] == 0 and ddag.coef_[1, 2] > 0.1 and ddag.coef_[2, 2] > 0.1


def test_only_classes_that_are_candidates_together_get_an_svm():
    labels = np.arange(2000) % 100
    candidate_mask = labels[:, None] // 4 == np.arange(100) // 4
    batch = CandidateBatch(np.eye(4)[labels % 4], candidate_mask, np.zeros(candidate_mask.shape))
    ddag = DDAGClassifier().fit_label_sets(batch, labels[:, None] == np.arange(100))
    assert len(ddag.pairs_) == 25 * 6
    assert np.array_equal(ddag.predict_indices(batch), labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": [0, 1]}, r"C cannot be \[0, 1\]; it must be positive"),
        ({"kernel": "cubic"}, "kernel cannot be 'cubic'; it must be one of"),
        ({"order": [0, 1]}, r"order cannot be \[0, 1\]; it must list each"),
    ],
)
def test_an_invalid_parameter_is_named_with_its_value(options, message):
    with pytest.raises(ValueError, match=message):
        DDAGClassifier(**options).fit(SAMPLES, LABELS)
