"""Synthetic dumps with a known signal."""

import csv

import numpy as np

from morphdata.annotation.labels import LabelTable
from probing.settings import Settings
from probing.study import run_study
from tests.helpers.commands import write_minimal_dump, write_text_file

TYPE_COUNT, HIDDEN_SIZE = 600, 24


def write_label_table(path):
    """Write the labels of the words `w0` to `w599`."""
    rows = [
        f"w{index}\t{'fm'[index % 4 > 0]}\t{'abc'[index % 3]}\tsame\tl{index // 2}"
        for index in range(TYPE_COUNT)
    ]
    return write_text_file(path, ["word\tgender\ttense\tconstant\tlemma", *rows])


def create_synthetic_dump(directory, seed=0, strength=5, noise_seed=0):
    """The layer `planted` encodes gender and tense; `memorable` is one random vector per type."""
    rng = np.random.default_rng(seed)
    type_ids = rng.integers(TYPE_COUNT, size=4000)
    words = [f"{'wW'[rng.integers(2)]}{type_id}" for type_id in type_ids]
    states = np.random.default_rng([seed, noise_seed]).normal(size=(len(words), HIDDEN_SIZE))
    states[:, 0] += strength * (type_ids % 4 > 0)
    states[np.arange(len(words)), 1 + type_ids % 3] += strength
    type_vectors = np.random.default_rng(9).normal(size=(TYPE_COUNT, 8 * HIDDEN_SIZE))
    starts = range(0, len(words), 10)
    lines = [line for start in starts for line in (" ".join(words[start : start + 10]), "")]
    write_minimal_dump(directory, lines, planted=states, memorable=type_vectors)
    np.save(directory / "memorable.index.npy", type_ids)
    return directory


def probe_dump(dump, table, output_directory, test=None, system=None, **options):
    """By default, probe gender with C = 1 and no controls."""
    settings = Settings(**{"features": ["gender"], "c": 1, "controls": [], **options})
    return run_study(dump, LabelTable(table), output_directory, settings, test=test, system=system)


def average_fits(results, layer, control="none", column="accuracy", feature="gender"):
    return np.mean([getattr(fit, column) for fit in results.select(feature, layer, control)])


def read_csv_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
