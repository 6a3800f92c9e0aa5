"""Sum the scores of blocks in bounded memory, and derive intervals and paired tests."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from morphdata.numeric.arrays import Array
from morphdata.statistics.bootstrap import Estimate, GroupCounts, run_paired_ratio_test
from morphdata.statistics.significance import apply_holm_correction
from morphoscope.evaluation.overlap import OverlapMetric, compute_bootstrap_p_value
from morphoscope.evaluation.records import (
    ACCURACY,
    AGREEMENT,
    AGREEMENT_WORD_COUNT,
    ALL,
    Confusion,
    Measure,
    Measurement,
    PairedTest,
    WordError,
)
from morphoscope.evaluation.scoring import COUNT, COVERED, TOTAL, BlockScores

# Line i is in resampling group i modulo this, so a shorter text is resampled by sentence. Sums of
# independent sentences are independent too, so the intervals of a longer text have the same width.
MAX_GROUP_COUNT = 4_096
_EXAMPLE_COUNT = 3  # For each system, and each feature or relation.
_FEATURE_ORDER = ALL, "gender", "number", "case", "person", "tense", "mood"

type _Difference = tuple[Estimate, float]  # With its p-value.


class ScoreAccumulator:
    """Statistics by resampling group, confusion matrices, and a sample of the errors."""

    def __init__(self, systems: Sequence[str], line_count: int):
        self.systems, self.added_line_count = systems, 0
        self.group_count = min(line_count, MAX_GROUP_COUNT)
        self._counts: dict[Measure, Array] = {}  # (systems, groups, statistics)
        self._confusions = Counter[tuple[str, str, str, str]]()
        self._examples = defaultdict[tuple[str, ...], list[WordError]](list)

    def add_block(self, scores: BlockScores) -> None:
        group_ids = (scores.first_line + np.arange(scores.line_count)) % self.group_count
        for measure, counts in scores.counts.items():
            if measure not in self._counts:
                shape = len(self.systems), self.group_count, counts.shape[2]
                self._counts[measure] = np.zeros(shape, counts.dtype)
            np.add.at(self._counts[measure].swapaxes(0, 1), group_ids, counts.swapaxes(0, 1))
        self._confusions += scores.confusions
        for error in scores.errors:
            name = error.feature if error.metric == ACCURACY else error.category
            self._examples[error.system, error.metric, name].append(error)
        for examples in self._examples.values():
            if len(examples) > _EXAMPLE_COUNT:
                # The lowest hashes are a uniform sample of the lines, whatever the block size.
                by_line = {error.line_number: error for error in reversed(examples)}
                line_numbers = sorted(by_line, key=lambda number: zlib.crc32(b"%d" % number))
                examples[:] = [by_line[number] for number in line_numbers[:_EXAMPLE_COUNT]]
        self.added_line_count += scores.line_count

    def list_confusions(self) -> list[Confusion]:
        keys = sorted(self._confusions, key=lambda key: (self.systems.index(key[0]), key[1:]))
        return [Confusion(*key, self._confusions[key]) for key in keys]

    def list_examples(self) -> list[WordError]:
        examples = (error for errors in self._examples.values() for error in errors)
        return sorted(examples, key=lambda error: (error.line_number, error.start, error.feature))

    def summarize(
        self, overlap_metrics: Sequence[OverlapMetric], signatures: Mapping[str, str]
    ) -> tuple[list[Measurement], list[PairedTest]]:
        """Return all figures and tests. `signatures` is by metric."""
        metrics = {metric.name: metric for metric in overlap_metrics}
        pairs = list(combinations(range(len(self.systems)), 2))
        rows = [list[Measurement]() for _ in self.systems]
        differences: dict[tuple[int, int], dict[Measure, _Difference]] = defaultdict(dict)
        for measure, counts in self._iterate_measures():
            tested_pairs = pairs if measure.word_class == ALL else []
            if metric := metrics.get(measure.metric):
                values, tests = _summarize_overlap(metric, counts, tested_pairs)
            else:
                values, tests = _summarize_ratios(measure, counts, tested_pairs)
            for index, system in enumerate(self.systems):
                fields: tuple[Any, ...] = (*values[index], signatures[measure.metric])
                rows[index].append(Measurement(system, *measure, *fields))
            for pair, difference in tests.items():
                differences[pair][measure] = difference
        paired_tests = [test for pair in pairs for test in self._correct(pair, differences[pair])]
        return [row for system_rows in rows for row in system_rows], paired_tests

    def _iterate_measures(self) -> Iterator[tuple[Measure, Array]]:
        """Yield the counts of each measure, and their sums over features, classes and relations."""
        components = defaultdict[Measure, list[Array]](list)
        for measure, counts in self._counts.items():
            keys = {measure}
            if measure.metric == ACCURACY:
                keys |= {measure._replace(word_class=ALL), measure._replace(feature=ALL)}
            if measure.metric in (ACCURACY, AGREEMENT):
                keys.add(Measure(measure.metric))
            for key in keys:
                components[key].append(counts)

        def get_sort_key(measure: Measure) -> tuple[object, ...]:
            if measure.metric != ACCURACY:
                return 1, measure != Measure(AGREEMENT)
            rank = (*_FEATURE_ORDER, measure.feature).index(measure.feature)
            return 0, rank, measure.feature, measure.word_class != ALL, measure.word_class

        for measure in sorted(components, key=get_sort_key):
            counts = np.sum(components[measure], axis=0)
            if measure == Measure(AGREEMENT):  # Every relation has all words as its denominators.
                counts[..., 1::2] = components[measure][0][..., 1::2]
            yield measure, counts

    def _correct(
        self, pair: tuple[int, int], differences: Mapping[Measure, _Difference]
    ) -> Iterator[PairedTest]:
        corrected = apply_holm_correction([p_value for _, p_value in differences.values()])
        for (measure, (estimate, p_value)), corrected_p_value in zip(
            differences.items(), corrected, strict=True
        ):
            names = self.systems[pair[1]], self.systems[pair[0]], measure.metric, measure.feature
            values = estimate.value, estimate.low, estimate.high
            yield PairedTest(*names, *values, p_value, corrected_p_value)


def _summarize_overlap(
    metric: OverlapMetric, counts: Array, pairs: Sequence[tuple[int, int]]
) -> tuple[list[tuple], dict[tuple[int, int], _Difference]]:
    """Return each system's numeric fields of `Measurement`, and each pair's difference."""
    scores, draws = metric.resample_scores(counts)
    estimates = map(Estimate.from_draws, scores.tolist(), draws, strict=True)
    differences = {}
    for first, second in pairs:
        difference = float(scores[second] - scores[first]), draws[second] - draws[first]
        differences[first, second] = (
            Estimate.from_draws(*difference),
            compute_bootstrap_p_value(*difference),
        )
    return [(item.value, item.low, item.high, *[None] * 4) for item in estimates], differences


def _summarize_ratios(
    measure: Measure, counts: Array, pairs: Sequence[tuple[int, int]]
) -> tuple[list[tuple], dict[tuple[int, int], _Difference]]:
    """Like `_summarize_overlap`. A system with nothing scored has no value and no test."""
    is_rate = measure.metric == AGREEMENT
    scale = AGREEMENT_WORD_COUNT if is_rate else 1
    rows, scored_systems = list[tuple](), dict[int, GroupCounts]()
    for index, statistics in enumerate(counts):
        count, total, covered, coverable = statistics.sum(0).tolist()
        values: Sequence[float | None] = [None] * 3
        if statistics[:, COVERED if is_rate else TOTAL].any():
            groups = GroupCounts(statistics[None, None, :, COUNT], statistics[None, :, TOTAL])
            scored_systems[index] = groups
            estimate = groups.estimate_rare_proportion()
            values = [scale * value for value in (estimate.value, estimate.low, estimate.high)]
        rows.append((*values, covered / coverable if coverable else 0.0, count, total, covered))
    differences = {}
    for first, second in pairs:
        if first in scored_systems and second in scored_systems:
            estimate, p_value = run_paired_ratio_test(scored_systems[second], scored_systems[first])
            scaled = Estimate(scale * estimate.value, scale * estimate.low, scale * estimate.high)
            differences[first, second] = scaled, p_value
    return rows, differences
