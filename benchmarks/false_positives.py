"""The false positive rate of each test, between two systems from the same distribution.

python -m benchmarks.false_positives [TRIALS]

Word frequencies follow Zipf's law. A word's vector is the sum of its class's signal, a component
that both systems share, a component of each system, and noise per token. Both systems are probed
by `run_study` and compared as in a report.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from morphdata.annotation.labels import LabelTable
from morphdata.files.text import write_lines
from morphdata.statistics.bootstrap import SIGNIFICANCE_LEVEL
from probing.settings import Settings
from probing.statistics.findings import compute_findings
from probing.statistics.systems import pool_seeds
from probing.study import run_study

TYPE_COUNT, TOKEN_COUNT, HIDDEN_SIZE = 1_000, 8_000, 8


def simulate_null_study(directory, rng, seed_count, **options):
    """Return the p-values of the default test and of the paper's. Seeds vary in signal strength."""
    frequencies = 1 / (np.arange(TYPE_COUNT) + 10)
    type_ids = rng.choice(TYPE_COUNT, TOKEN_COUNT, p=frequencies / frequencies.sum())
    labels = rng.integers(2, size=TYPE_COUNT)
    rows = (f"w{type_id},{label}" for type_id, label in enumerate(labels))
    write_lines(directory / "labels", ["word,x", *rows])
    shared_vectors, results = rng.normal(size=(TYPE_COUNT, HIDDEN_SIZE)), {}
    settings = Settings(features=["x"], controls=[], **options)
    for name in (f"{system}{seed}" for system in "ab" for seed in range(seed_count)):
        (dump := directory / name).mkdir()
        write_lines(dump / "words.txt", [" ".join(f"w{type_id}" for type_id in type_ids)])
        vectors = shared_vectors + rng.normal(size=shared_vectors.shape)
        vectors[:, 0] += labels * rng.normal(2, 0.2 * (seed_count > 1))
        np.save(dump / "layer.npy", vectors[type_ids] + rng.normal(size=(TOKEN_COUNT, HIDDEN_SIZE)))
        table = LabelTable(directory / "labels")
        results[name] = run_study(dump, table, None, settings, system=name[0], jobs=1)
    (finding,) = (item for item in compute_findings(pool_seeds(results)) if not item.is_baseline)
    (comparison,) = finding.comparisons
    return comparison.p_value, 2 * (comparison.t_test_p_value or 1)


def measure_false_positive_rates(trial_count, seed_count, options):
    p_values = []
    for trial in range(trial_count):
        rng = np.random.default_rng([seed_count, trial])
        with tempfile.TemporaryDirectory() as directory:
            p_values.append(simulate_null_study(Path(directory), rng, seed_count, **options))
    return (np.array(p_values) < SIGNIFICANCE_LEVEL).mean(0)


if __name__ == "__main__":
    trial_count = int(sys.argv[1]) if sys.argv[1:] else 400
    for seed_count, options in ((1, {}), (1, {"c": 1}), (1, {"splits": 1}), (3, {"c": 1})):
        default_rate, t_test_rate = measure_false_positive_rates(trial_count, seed_count, options)
        rates = f"default test {default_rate:.1%}; the paper's, two-sided, {t_test_rate:.1%}"
        print(f"{seed_count} seeds, {options}: {rates}")
