"""Cluster bootstrap intervals and paired tests.

Whole groups (word types, lemmas or sentences) are resampled, because the samples of one group are
not independent. All seeds are fixed, so equal counts give equal intervals and p-values.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from math import erfc, sqrt

import numpy as np

from morphdata.numeric.arrays import Array

SIGNIFICANCE_LEVEL = 0.05
RESAMPLE_COUNT = 1_000
_PERMUTATION_COUNT, _PERMUTED_GROUP_COUNT = 50_000, 96
_MAX_FLOAT_GROUPS, _BLOCK_SIZE = 8_192, 2_048  # These bound the memory of the resample matrix.


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def from_draws(cls, value: float, draws: Array) -> Estimate:
        """Take the percentile interval of bootstrap `draws`, ignoring those that are NaN."""
        low, high = np.nanquantile(draws, [SIGNIFICANCE_LEVEL / 2, 1 - SIGNIFICANCE_LEVEL / 2])
        return cls(value, float(low), float(high))


@dataclass(frozen=True)
class GroupCounts:
    """The number of tested and of correct samples in each group, split and training seed."""

    correct: Array  # (seeds, splits, groups)
    total: Array  # (splits, groups)
    has_training_variance: bool = False  # Whether each split also samples a probe's training set.

    @classmethod
    def from_splits(cls, is_correct: Array, weights: Array, group_ids: Array) -> GroupCounts:
        """`is_correct` is (seeds, splits, samples), and `weights` is (splits, samples)."""
        group_count = int(group_ids.max()) + 1

        def sum_by_group(rows: Array) -> list[Array]:
            return [np.bincount(group_ids, row, group_count) for row in rows]

        correct = np.array([sum_by_group(seed_rows * weights) for seed_rows in is_correct])
        return cls(correct, np.array(sum_by_group(weights)), has_training_variance=True)

    @classmethod
    def from_samples(
        cls, values: Array, group_ids: Array, mask: Array | bool = True
    ) -> GroupCounts:
        """Sum the `values` that `mask` selects, as one seed and one split."""
        mask = np.broadcast_to(mask, group_ids.shape)
        sums = np.bincount(group_ids, np.where(mask, values, 0))
        return cls(sums[None, None], np.bincount(group_ids, mask)[None])

    @classmethod
    def average(cls, systems: Sequence[GroupCounts]) -> GroupCounts:
        """Average systems on the same samples. Seeds are kept if their counts are equal."""
        correct = [counts.correct for counts in systems]
        if len(set(map(len, correct))) > 1:
            correct = [array.mean(0, keepdims=True) for array in correct]
        return replace(systems[0], correct=np.mean(correct, axis=0))

    def pool_splits(self) -> GroupCounts:
        """Sum over the splits, for a subset of the samples that is empty in some splits."""
        correct, total = self.correct.sum(1, keepdims=True), self.total.sum(0, keepdims=True)
        return replace(self, correct=correct, total=total)

    @property
    def accuracies(self) -> Array:
        """Shape (seeds, splits)."""
        return self.correct.sum(2) / self.total.sum(1)

    @property
    def mean_accuracy(self) -> float:
        return float(self.accuracies.mean())

    @property
    def seed_std(self) -> float | None:
        return float(self.accuracies.mean(1).std(ddof=1)) if len(self.correct) > 1 else None

    def estimate(self, merge_equal_groups: bool = False) -> Estimate:
        """Return the mean accuracy and its interval.

        `merge_equal_groups` draws from the same distribution, in time and memory proportional to
        the number of distinct counts. It suits a large corpus; its random draws differ.
        """
        estimate = _bootstrap_mean(self.correct.mean(0), [self], merge_equal_groups)
        return Estimate(estimate.value, max(estimate.low, 0.0), min(estimate.high, 1.0))

    def estimate_rare_proportion(self) -> Estimate:
        """Like `estimate` for one seed and one split, widened to the Clopper-Pearson interval.

        The bootstrap alone is too narrow if one of the two outcomes occurs only a few times.
        """
        from scipy.special import betaincinv  # Slow to import.

        estimate, count, total = self.estimate(), self.correct.sum(), self.total.sum()
        tail = SIGNIFICANCE_LEVEL / 2
        low = betaincinv(count, total - count + 1, tail) if count else 0
        high = betaincinv(count + 1, total - count, 1 - tail) if count < total else 1
        return Estimate(
            estimate.value, min(estimate.low, float(low)), max(estimate.high, float(high))
        )

    @cached_property
    def resampled_accuracies(self) -> Array:
        """Shape (resamples,), for one seed and one split. NaN where no tested group is drawn."""
        correct, total = _sum_resamples(self.correct[0], self.total)
        return correct[0] / np.where(total[0], total[0], np.nan).astype(float)


class GroupedSamples:
    """Statistics of one value per sample, for the samples that a boolean `mask` selects."""

    def __init__(self, group_keys: Iterable[Hashable]):
        ids: dict[Hashable, int] = {}
        self._group_ids = np.array([ids.setdefault(key, len(ids)) for key in group_keys])

    def estimate_proportion(self, values: Array, mask: Array) -> Estimate:
        estimate = GroupCounts.from_samples(values, self._group_ids, mask).estimate()
        if estimate.low < estimate.high:
            return estimate
        # The bootstrap is degenerate if all outcomes are equal, so use the exact binomial bound.
        bound = (SIGNIFICANCE_LEVEL / 2) ** (1 / len(np.unique(self._group_ids[mask])))
        return Estimate(estimate.value, estimate.value * bound, 1 - (1 - estimate.value) * bound)

    def compare(self, first: Array, second: Array, mask: Array) -> tuple[Estimate, float]:
        """Return the mean of `first - second`, and its two-sided p-value."""
        return run_paired_test(
            GroupCounts.from_samples(first, self._group_ids, mask),
            GroupCounts.from_samples(second, self._group_ids, mask),
        )


def run_paired_test(first: GroupCounts, second: GroupCounts) -> tuple[Estimate, float]:
    """Return the difference in accuracy on the same samples, and its two-sided p-value.

    Under the null hypothesis, each group's contribution to the difference has a random sign. The
    signs of the largest are permuted, and the sum of the others is approximated by a normal.
    """
    differences = first.correct.mean(0) - second.correct.mean(0)
    contributions = (differences / first.total.sum(1, keepdims=True)).mean(0)
    magnitudes = np.sort(np.pad(np.abs(contributions), (0, _PERMUTED_GROUP_COUNT)))
    signs, normal_draws = _draw_permutations()
    null_draws = signs @ magnitudes[-_PERMUTED_GROUP_COUNT:].astype(np.float32)
    null_draws = null_draws + normal_draws * np.linalg.norm(magnitudes[:-_PERMUTED_GROUP_COUNT])
    null_draws += _draw_noise(differences, [first, second], _PERMUTATION_COUNT)
    extreme_count = (np.abs(null_draws) >= abs(contributions.sum()) - 1e-7).sum()
    p_value = float(extreme_count + 1) / (_PERMUTATION_COUNT + 1)
    return _bootstrap_mean(differences, [first, second]), p_value


def run_paired_ratio_test(first: GroupCounts, second: GroupCounts) -> tuple[Estimate, float]:
    """Like `run_paired_test`, for one seed and one split in which the systems differ in `total`.

    This is a score test on each group's difference in residuals from the pooled accuracy. With one
    sample a group and equal totals, it is McNemar's test with a continuity correction. Permuting
    would also test whether the totals are equal, and reject for one or two rare errors.
    """
    estimate = Estimate.from_draws(
        first.mean_accuracy - second.mean_accuracy,
        first.resampled_accuracies - second.resampled_accuracies,
    )
    pooled_accuracy = (first.correct + second.correct).sum() / (first.total + second.total).sum()
    residuals = first.correct - second.correct - pooled_accuracy * (first.total - second.total)
    if not (variance := np.square(residuals).sum()):
        return estimate, 1.0
    correction = (np.abs(residuals) ** 3).sum() / variance  # The size of a typical residual.
    return estimate, erfc(max(abs(residuals.sum()) - correction, 0) / sqrt(2 * variance))


def generate_resamples(group_count: int, seed: int = 0) -> Iterator[Array]:
    """Yield, for each bootstrap resample, the number of times that it draws each group."""
    rng = np.random.default_rng(seed)
    for _ in range(RESAMPLE_COUNT):
        yield np.bincount(rng.integers(group_count, size=group_count), minlength=group_count)


@lru_cache(3)
def _get_resample_matrix(group_count: int) -> Array:
    """Shape (groups, resamples). A large matrix has one byte a count, and contiguous rows."""
    if group_count <= _MAX_FLOAT_GROUPS:
        matrix = np.empty((group_count, RESAMPLE_COUNT), np.float32, "F")
    else:
        matrix = np.empty((group_count, RESAMPLE_COUNT), np.uint8)
    for index, counts in enumerate(generate_resamples(group_count)):
        matrix[:, index] = counts
    return matrix


def _sum_resamples(correct: Array, total: Array) -> list[Array]:
    """Return the sums of both (splits, groups) arrays in each resample: (splits, resamples)."""
    weights = _get_resample_matrix(total.shape[1])
    if weights.dtype == np.float32:
        return [counts.astype(np.float32) @ weights for counts in (correct, total)]
    tested_groups, counts = np.flatnonzero(total.any(0)), np.vstack([correct, total], dtype="f4")
    blocks = np.array_split(tested_groups, 1 + len(tested_groups) // _BLOCK_SIZE)
    return np.split(sum(counts[:, block] @ weights[block].astype("f4") for block in blocks), 2)


def _bootstrap_mean(
    correct: Array, systems: Sequence[GroupCounts], merge_equal_groups: bool = False
) -> Estimate:
    """Estimate the mean over splits of `correct` (splits, groups) per tested sample."""
    total = systems[0].total
    if merge_equal_groups:
        columns, repeats = np.unique(np.vstack([correct, total]), axis=1, return_counts=True)
        rng, group_count = np.random.default_rng(0), total.shape[1]
        weights = rng.multinomial(group_count, repeats / group_count, RESAMPLE_COUNT).T
        numerators, denominators = np.split(columns @ weights, 2)
    else:
        numerators, denominators = _sum_resamples(correct, total)
    ratios = np.divide(numerators, denominators, np.zeros_like(numerators), where=denominators > 0)
    split_counts = (denominators > 0).sum(0)
    draws = ratios.sum(0) / np.where(split_counts, split_counts, np.nan)
    draws += _draw_noise(correct, systems, RESAMPLE_COUNT)
    return Estimate.from_draws(float(np.mean(correct.sum(1) / total.sum(1))), draws)


def _draw_noise(correct: Array, systems: Sequence[GroupCounts], draw_count: int) -> Array:
    """Draw the error that resampling test groups omits: that of the training set and seeds."""
    noise = np.zeros(draw_count)
    if systems[0].has_training_variance:
        variance = _estimate_training_variance(correct, systems[0].total)
        noise += np.random.default_rng(1).standard_normal(draw_count) * np.sqrt(variance)
    # The error of each system's mean over its seeds, combined as in Welch's t-test.
    terms = [
        (counts.seed_std**2 / len(counts.correct), len(counts.correct) - 1)
        for counts in systems
        if counts.seed_std
    ]
    if terms:
        variance = sum(term for term, _ in terms)
        degrees_of_freedom = variance**2 / sum(term**2 / degrees for term, degrees in terms)
        t_draws = np.random.default_rng(2).standard_t(degrees_of_freedom, draw_count)
        noise += t_draws * np.sqrt(variance)
    return noise


def _estimate_training_variance(correct: Array, total: Array) -> float:
    """Halves of one vocabulary overlap, so averaging removes little (Nadeau and Bengio, 2003)."""
    test_sizes, split_count = total.sum(1, keepdims=True), len(total)
    scores = correct.sum(1, keepdims=True) / test_sizes
    residuals = (correct - scores * total) / test_sizes
    if split_count == 1:  # It cannot be estimated, so assume that it equals the test variance.
        return np.square(residuals).sum()
    # It is the variance between splits that their test samples do not explain. Few splits often
    # underestimate that, so part of the test variance is added: see benchmarks/false_positives.py.
    test_variance = residuals.var(0, ddof=1).sum()
    return max(scores.var(ddof=1) - test_variance, 0) * (1 + 1 / split_count) + 0.4 * test_variance


@cache
def _draw_permutations() -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    signs = rng.integers(2, size=(_PERMUTATION_COUNT, _PERMUTED_GROUP_COUNT), dtype=np.int8) * 2 - 1
    return signs.astype(np.float32), rng.standard_normal(_PERMUTATION_COUNT)
