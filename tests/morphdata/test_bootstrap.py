"""Bootstrap intervals, paired tests and their corrections, against closed-form results."""

import numpy as np
import pytest
from scipy.stats import binomtest, ttest_ind

from morphdata.statistics import bootstrap
from morphdata.statistics.bootstrap import GroupCounts, GroupedSamples, run_paired_test
from morphdata.statistics.significance import apply_holm_correction, run_one_tailed_t_test


def test_t_test_is_one_tailed_and_independent():
    high, low = [0.8, 0.7, 0.75], [0.7, 0.72, 0.6]
    assert run_one_tailed_t_test(high, low) == pytest.approx(ttest_ind(high, low).pvalue / 2)
    assert run_one_tailed_t_test(low, high) > 0.5
    assert run_one_tailed_t_test([1, 1], [0.5, 0.5]) is run_one_tailed_t_test([1], [0.5]) is None


def test_holm_correction_is_monotonic_in_the_sorted_p_values():
    assert apply_holm_correction([0.04, 0.01, 0.5, 0.03]) == pytest.approx([0.09, 0.04, 0.5, 0.09])


@pytest.mark.parametrize(("wins", "losses"), [(9, 2), (220, 180), (3, 3)])
def test_paired_test_is_the_sign_test_with_one_sample_per_group(wins, losses):
    is_win = np.repeat([1.0, 0.0], [wins, losses])
    _, p_value = GroupedSamples(range(wins + losses)).compare(is_win, 1 - is_win, is_win >= 0)
    assert p_value == pytest.approx(binomtest(wins, wins + losses).pvalue, abs=0.007)


def test_duplicated_samples_and_splits_change_no_interval_or_p_value():
    is_correct = (np.random.default_rng(0).random((2, 1, 1, 300)) < 0.7).astype(float)
    systems = [GroupCounts(correct, np.ones((1, 300))) for correct in is_correct]
    duplicated = [
        GroupCounts(50 * counts.correct.repeat(5, 1), 50 * counts.total.repeat(5, 0))
        for counts in systems
    ]
    assert run_paired_test(*duplicated)[1] == pytest.approx(run_paired_test(*systems)[1], abs=1e-3)
    estimate = systems[0].estimate()
    assert vars(duplicated[0].estimate()) == pytest.approx(vars(estimate))
    assert estimate.high - estimate.low == pytest.approx(0.104, abs=0.015)


def test_variance_between_seeds_increases_the_p_value():
    def create_counts(accuracies):
        is_correct = np.arange(5000) < 5000 * np.array(accuracies)[:, None, None]
        return GroupCounts(is_correct.astype(float), np.ones((1, 5000)))

    baseline = create_counts([0.7, 0.7, 0.7])
    assert run_paired_test(create_counts([0.75, 0.751, 0.749]), baseline)[1] < 0.001
    assert run_paired_test(create_counts([0.65, 0.75, 0.85]), baseline)[1] > 0.2


def test_memory_saving_paths_give_the_same_interval(monkeypatch):
    rng = np.random.default_rng(0)
    is_correct, mask = rng.random((2, 3000)) < 0.7
    counts = GroupCounts.from_samples(is_correct, rng.integers(701, size=3000), mask)
    expected = vars(counts.estimate())
    assert vars(counts.estimate(merge_equal_groups=True)) == pytest.approx(expected, abs=0.003)
    monkeypatch.setattr(bootstrap, "_MAX_FLOAT_GROUPS", 0)
    monkeypatch.setattr(bootstrap, "_BLOCK_SIZE", 100)
    monkeypatch.setattr(
        bootstrap, "_get_resample_matrix", bootstrap._get_resample_matrix.__wrapped__
    )
    assert vars(counts.estimate()) == expected


def test_a_constant_outcome_has_the_exact_binomial_interval():
    estimate = GroupedSamples("aabbcdef").estimate_proportion(np.ones(8), np.ones(8, bool))
    assert (estimate.low, estimate.high) == pytest.approx(binomtest(6, 6).proportion_ci())
