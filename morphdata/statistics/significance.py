"""Holm's correction for multiple tests, and a t-test."""

from collections.abc import Sequence

import numpy as np


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    scaled = np.array(p_values)[order] * np.arange(len(p_values), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()


def run_one_tailed_t_test(higher: Sequence[float], lower: Sequence[float]) -> float | None:
    """Return the p-value for independent means, or None if the samples have no variance."""
    from scipy.stats import ttest_ind_from_stats  # Slow to import, and only reports need it.

    if min(len(higher), len(lower)) < 2 or not (np.ptp(higher) or np.ptp(lower)):
        return None
    moments = [
        moment
        for sample in (higher, lower)
        for moment in (np.mean(sample), np.std(sample, ddof=1), len(sample))
    ]
    return float(ttest_ind_from_stats(*moments, alternative="greater").pvalue)
