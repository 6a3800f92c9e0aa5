"""The speed of the morph-ddag commands, and of the DDAG against scikit-learn's one-vs-one.

python -m benchmarks.ddag_speed TOKENIZED.en TOKENIZED.es LEXICON [--samples 500000] [--no-networks]
"""

import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from joblib import cpu_count
from scipy.sparse import vstack
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import LinearSVC

from benchmarks.measure import measure_command
from ddag_morph.ddag import DDAGClassifier
from ddag_morph.evaluation.export import generate_labelled_samples
from ddag_morph.model.model import Model
from ddag_morph.source import Source
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.files.text import read_lines

TASK = "person_number"


def time_commands(arguments, directory):
    model, simplified = directory / "model", directory / "simplified"
    source, target = ["--source", arguments.source], arguments.target
    word_count = sum(len(line.split()) for line in read_lines(target))
    # None of these commands uses the corrector, so its training is minimal.
    options = ["--corrector-words", 1000, *["--no-networks"] * arguments.no_networks]
    for command in (
        [
            "train",
            *source,
            "--target",
            target,
            "--lexicon",
            arguments.lexicon,
            "--out",
            model,
            *options,
        ],
        ["simplify", model, "--input", target, "--out", simplified],
        ["restore", model, *source, "--input", simplified, "--out", directory / "restored"],
    ):
        result = measure_command(["morph-ddag", *command])
        speed, memory = word_count / result.seconds, f"{result.gigabytes:.2f} GB"
        print(
            f"{command[0]}: {result.seconds:.1f} s, {speed:,.0f} Spanish words/s, {memory}",
            flush=True,
        )


def time_classifiers(arguments, model):
    """Fit on finite verbs, with the model's C. A random 5% of the samples is held out."""
    samples = generate_labelled_samples(
        model, Source(arguments.source), arguments.target, TaggerConfig()
    )
    shards = [(matrix, labels) for task, matrix, labels in samples if task.name == TASK]
    matrices, label_arrays = zip(*shards, strict=True)
    matrix, labels = vstack(matrices).tocsr(), np.concatenate(label_arrays)
    order = np.random.default_rng(0).permutation(len(labels))
    train_rows, test_rows = np.split(order, [len(order) * 19 // 20])
    train_rows = np.resize(train_rows, arguments.samples)  # Repeats rows if there are too few.
    training_data, c = (matrix[train_rows], labels[train_rows]), model.classifiers[TASK].ddag.C_
    classifiers = {"DDAG": DDAGClassifier(c, n_jobs=cpu_count())}
    for tolerance in (1, 0.1):  # The primal solver, and the default tolerance, are slower.
        svm = LinearSVC(C=c, dual=True, tol=tolerance)
        classifiers[f"one-vs-one, {tolerance=}"] = OneVsOneClassifier(svm, n_jobs=cpu_count())
    for name, classifier in classifiers.items():
        start = time.perf_counter()
        classifier.fit(*training_data)
        timing = f"{len(train_rows):,} samples in {time.perf_counter() - start:.1f} s"
        accuracy = classifier.score(matrix[test_rows], labels[test_rows])
        print(f"{name}: {timing}, accuracy {accuracy:.4f}", flush=True)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    for argument in ("source", "target", "lexicon"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--samples", type=int, default=500_000)
    parser.add_argument("--no-networks", action="store_true")
    with tempfile.TemporaryDirectory() as directory:
        time_commands(parser.parse_args(), Path(directory))
        time_classifiers(parser.parse_args(), Model.load(Path(directory) / "model"))
