"""Intervals and paired tests from bounded statistics, against sacreBLEU and SciPy."""

import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest
from scipy.stats import binomtest, chi2

from morphdata.files.text import read_lines
from morphdata.statistics.bootstrap import GroupCounts, run_paired_ratio_test
from morphoscope.evaluation.aggregation import MAX_GROUP_COUNT, ScoreAccumulator
from morphoscope.evaluation.overlap import OverlapMetric
from morphoscope.evaluation.records import Measure
from morphoscope.evaluation.scoring import BlockScores
from tests.helpers.commands import SAMPLE_DIRECTORY


def summarize_counts(measure, counts, metrics=()):
    """`counts` is (systems, lines, statistics), and is added in blocks of 70 lines."""
    accumulator = ScoreAccumulator(list(map(str, range(len(counts)))), counts.shape[1])
    for start in range(0, counts.shape[1], 70):
        block = counts[:, start : start + 70]
        accumulator.add_block(BlockScores(start, block.shape[1], {measure: block}))
    assert accumulator.group_count <= MAX_GROUP_COUNT
    return accumulator.summarize(metrics, {measure.metric: ""})


@pytest.mark.parametrize(("name", "metric_class"), [("BLEU", BLEU), ("chrF", CHRF)])
def test_scores_and_p_values_equal_sacrebleus(name, metric_class):
    lines = list(read_lines(SAMPLE_DIRECTORY / "europarl.it.gz"))[:101]
    rng = np.random.default_rng(0)
    *systems, other_reference = (
        [" ".join(word for word in line.split() if rng.random() > rate) for line in lines]
        for rate in (0.2, 0.2, 0.21, 0.3)
    )
    references, metric = [lines, other_reference], OverlapMetric(name)
    metrics = {name: metric_class(references=references)}
    named_systems = [(str(index), system) for index, system in enumerate(systems)]
    signatures, results = PairedTest(named_systems, metrics, None, test_type="bs")()
    (key,) = signatures
    counts = metric.count_matches([*systems, systems[0]], references)
    measurements, tests = summarize_counts(Measure(name), counts, [metric])
    assert [item.value for item in measurements[:3]] == [item.score for item in results[key]]
    expected_p_values = [item.p_value for item in results[key][1:]]
    assert [test.p_value for test in tests[:3]] == pytest.approx([*expected_p_values, 1])
    assert metric.get_signature(2) == f"{name}|{signatures[key]}"


def test_grouping_many_lines_keeps_the_width_of_the_interval():
    line_count = 5 * MAX_GROUP_COUNT
    counts = np.ones((1, line_count, 4), int)
    counts[0, :, 0] = np.random.default_rng(0).random(line_count) < 0.8
    (item,), _ = summarize_counts(Measure("MT-GenEval"), counts)
    expected = binomtest(item.count, line_count).proportion_ci()
    assert (item.count, item.total) == (counts[..., 0].sum(), line_count)
    assert item.high - item.low == pytest.approx(expected.high - expected.low, rel=0.1)


def test_the_error_rate_of_all_relations_counts_each_word_once():
    accumulator = ScoreAccumulator(["a"], 2)
    counts = {
        Measure("agreement", "determiner-noun"): np.array([[[1, 10, 3, 10], [1, 10, 2, 10]]]),
        Measure("agreement", "adjective-noun"): np.array([[[0, 10, 1, 10], [0, 10, 0, 10]]]),
        Measure("agreement", "subject-verb"): np.array([[[0, 10, 0, 10], [0, 10, 0, 10]]]),
    }
    accumulator.add_block(BlockScores(0, 2, counts))
    measurements, _ = accumulator.summarize([], {"agreement": ""})
    assert [(item.feature, item.value, item.coverage) for item in measurements] == [
        ("all", 100, 0.3),
        ("determiner-noun", 100, 0.25),
        ("adjective-noun", 0, 0.05),
        ("subject-verb", None, 0),  # Nothing was checked, which is not the same as no errors.
    ]
    assert measurements[2].high == pytest.approx(1_000 * binomtest(0, 20).proportion_ci().high)


def create_counts(correct, total):
    return GroupCounts(np.array(correct)[None, None], np.array(total)[None])


def test_the_ratio_test_is_mcnemars_if_totals_are_equal():
    first, second = create_counts([1] * 50, [1] * 50), create_counts([0] * 4 + [1] * 46, [1] * 50)
    difference, p_value = run_paired_ratio_test(first, second)
    assert (difference.value, p_value) == pytest.approx((0.08, chi2.sf((4 - 1) ** 2 / 4, 1)))
    assert run_paired_ratio_test(first, first)[1] == 1


@pytest.mark.parametrize("accuracy", [0.5, 0.9, 0.998])
def test_unequal_coverage_is_not_a_difference_in_accuracy(accuracy):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(100):
        totals = rng.poisson([[8], [2]], (2, 200))
        systems = (create_counts(rng.binomial(total, accuracy), total) for total in totals)
        p_values.append(run_paired_ratio_test(*systems)[1])
    assert np.mean(np.array(p_values) < 0.05) <= 0.08
