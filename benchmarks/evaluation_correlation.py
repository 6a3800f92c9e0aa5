"""Correlate morph-eval's figures with MQM raters' grammar errors, over WMT22's German systems.

python benchmarks/evaluation_correlation.py wmt22.en-de.jsonl.gz deu.tsv.gz [TREEBANK.conllu]

Each line of the first file has `reference` and `systems`, and each system a `target` and `errors`
as [category, severity, start, end]. The reference is refA, so refA is scored against refB.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
from markdown import print_markdown_table
from scipy.stats import bootstrap, kendalltau, pearsonr

import morphoscope as ms
from morphdata.files.text import read_lines
from morphoscope.evaluation.records import Measure

HUMAN_SYSTEMS, GRAMMAR_CATEGORY = ("refA", "refB"), "Fluency/Grammar"
# Each sign makes a higher value mean more errors, so a good metric has a positive correlation.
MEASURES = {
    "Accuracy, all features": (Measure("accuracy"), -1),
    "Gender accuracy": (Measure("accuracy", "gender"), -1),
    "Number accuracy": (Measure("accuracy", "number"), -1),
    "Case accuracy": (Measure("accuracy", "case"), -1),
    "Agreement errors": (Measure("agreement"), 1),
    "BLEU": (Measure("BLEU"), -1),
    "chrF": (Measure("chrF"), -1),
}


def compute_error_rates(segments, systems):
    """Return (systems,) grammar errors per 1,000 words."""
    rates = []
    for system in systems:
        outputs = [segment["systems"][system] for segment in segments]
        categories = [error[0] for output in outputs for error in output["errors"]]
        word_count = sum(len(output["target"].split()) for output in outputs)
        rates.append(1_000 * categories.count(GRAMMAR_CATEGORY) / word_count)
    return np.array(rates)


def format_correlations(scores, error_rates, baseline_scores):
    """Pearson's interval is Fisher's. That of the difference from chrF resamples systems."""
    pearson = pearsonr(scores, error_rates)
    low, high = pearson.confidence_interval()
    cells = [
        f"{pearson.statistic:.2f} ({low:.2f} to {high:.2f})",
        f"{kendalltau(scores, error_rates).statistic:.2f}",
    ]
    if np.array_equal(scores, baseline_scores):
        return [*cells, ""]

    def compute_difference(scores, baseline_scores, error_rates, axis=-1):
        first, second = (pearsonr(row, error_rates, axis=axis) for row in (scores, baseline_scores))
        return first.statistic - second.statistic

    samples = scores, baseline_scores, error_rates
    with warnings.catch_warnings(action="ignore"):  # A resample of tied systems has no correlation.
        result = bootstrap(samples, compute_difference, paired=True, method="percentile", rng=0)
    low, high = np.nanquantile(result.bootstrap_distribution, [0.025, 0.975])
    return [*cells, f"{compute_difference(*samples):+.2f} ({low:+.2f} to {high:+.2f})"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", type=Path)
    parser.add_argument("lexicons", type=Path, nargs="+")
    arguments = parser.parse_args()
    segments = list(map(json.loads, read_lines(arguments.ratings)))
    outputs = {
        system: [segment["systems"][system]["target"] for segment in segments]
        for system in segments[0]["systems"]
    }
    values = {}
    for hypotheses, reference in [
        (outputs, [segment["reference"] for segment in segments]),
        ({"refA": outputs["refA"]}, outputs["refB"]),
    ]:
        evaluation = ms.evaluate(
            hypotheses, reference=reference, language="de", lexicon=arguments.lexicons
        )
        values |= {(item.system, item.measure): item.value for item in evaluation.measurements}

    machine_systems = [system for system in outputs if system not in HUMAN_SYSTEMS]
    for systems in (list(outputs), machine_systems):
        error_rates = compute_error_rates(segments, systems)
        scores = {
            name: np.array([sign * values[system, measure] for system in systems])
            for name, (measure, sign) in MEASURES.items()
        }
        print_markdown_table(
            [f"{len(systems)} systems", "Pearson's r", "Kendall's τ", "r minus chrF's"],
            (
                [name, *format_correlations(row, error_rates, scores["chrF"])]
                for name, row in scores.items()
            ),
        )
        worst_system = systems[error_rates.argmax()]
        print(f"\nMost errors: {worst_system}, {error_rates.max():.1f} per 1,000 words")
        print(f"Median: {np.median(error_rates):.1f}")
        halves = (compute_error_rates(segments[start::2], systems) for start in (0, 1))
        print(f"The raters' odd lines against their even ones: r = {pearsonr(*halves)[0]:.2f}")


if __name__ == "__main__":
    main()
