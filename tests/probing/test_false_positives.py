import numpy as np
import pytest

from benchmarks.false_positives import simulate_null_study


@pytest.mark.slow
def test_p_values_are_calibrated_under_the_null_hypothesis(tmp_path_factory):
    studies = (
        simulate_null_study(tmp_path_factory.mktemp("null"), np.random.default_rng(seed), 1, c=1)
        for seed in range(40)
    )
    p_values = np.array([p_value for p_value, _ in studies])
    assert (p_values < 0.05).sum() <= 4 and 0.4 < p_values.mean() < 0.7
