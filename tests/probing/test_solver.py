from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from probing.probes.linear import predict_labels
from probing.probes.solver import Problem, Solver
from probing.probes.vectors import ChunkedVectors

RNG = np.random.default_rng(0)
# Uneven scales and a large offset, as in a transformer's states.
VECTORS = (RNG.normal(size=(900, 20)) * np.geomspace(0.01, 30, 20) + 50).astype(np.float32)
SCORES = (VECTORS - 50) / VECTORS.std(0) @ RNG.normal(size=(20, 4)) + RNG.normal(size=(900, 4))
WEIGHTS = RNG.integers(0, 4, (3, 900)).astype(np.uint8)
LABELS = [SCORES.argmax(1), SCORES[:, :2].argmax(1), SCORES[:, 1:].argmax(1) + 1]


def solve_problems(problems, tmp_path, max_bytes=10**9, thread_count=2):
    chunks = iter(np.array_split(VECTORS.copy(), 4))
    with (
        ChunkedVectors(chunks, len(VECTORS), tmp_path, max_bytes) as vectors,
        ThreadPoolExecutor(thread_count) as pool,
    ):
        return Solver(vectors, pool).fit(problems)


@pytest.mark.parametrize("small_dataset_rows", [0, 1000])
@pytest.mark.parametrize("c", [1e-4, 1, 100])
def test_every_problem_reaches_scikit_learns_optimum(tmp_path, monkeypatch, c, small_dataset_rows):
    monkeypatch.setattr("probing.probes.solver._SMALL_DATASET_ROWS", small_dataset_rows)
    problems = [Problem(labels, weights, c) for labels in LABELS for weights in WEIGHTS]
    for problem, probe in zip(problems, solve_problems(problems, tmp_path), strict=True):
        data = VECTORS.astype(float), problem.labels, problem.sample_weights
        exact = LogisticRegression(alpha=1 / c, solver="newton-cholesky", tol=1e-10).fit(*data)
        loss = log_loss(
            data[1], exact.predict_proba(data[0]), sample_weight=data[2], normalize=False
        )
        assert probe.objective == pytest.approx(c * loss + (exact.coef_**2).sum() / 2, rel=2e-4)
        assert (predict_labels([probe], [VECTORS], None)[0] != exact.predict(VECTORS)).sum() <= 2


def test_weights_are_bit_identical_for_any_memory_limit_and_thread_count(tmp_path):
    problems = [Problem(labels, WEIGHTS[0], 1) for labels in LABELS]
    expected_probes = solve_problems(problems, tmp_path)
    for options in ({"max_bytes": 0}, {"thread_count": 1}):
        for expected, actual in zip(
            expected_probes, solve_problems(problems, tmp_path, **options), strict=True
        ):
            assert np.array_equal(expected.weights, actual.weights)


def test_one_class_is_always_predicted(tmp_path):
    probes = solve_problems([Problem(LABELS[0], (LABELS[0] == 2).astype(np.uint8), 1)], tmp_path)
    assert set(predict_labels(probes, [VECTORS], None)[0]) == {2}
