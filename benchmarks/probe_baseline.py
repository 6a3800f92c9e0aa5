"""The baseline of `morph-probe run`: a loop of scikit-learn fits on the same samples.

python -m benchmarks.probe_baseline DUMP TEST_DUMP LEXICON OUT.json SOLVER C|search SPLITS

It uses the package's samples, the splits and the folds.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from morphdata.annotation import Lexicon
from morphdata.dump import Dump
from probing.samples import LabelledDump, collect_samples
from probing.settings import C_GRID, DEFAULT_FEATURES, Settings
from probing.splits import FeatureSplits, Split, create_tasks
from probing.statistics.metrics import compute_type_weights

# At the default of 1e-4, fits stop up to 2% above the optimum.
TOLERANCE = 1e-6


def fit_with_fixed_c(vectors, task, solver, c):
    vectors, labels = vectors[task.train_mask], task.train_labels[task.train_mask]
    probe = LogisticRegression(alpha=1 / c, solver=solver, tol=TOLERANCE, max_iter=10_000).fit(
        vectors, labels
    )
    logits = probe.decision_function(vectors).astype(float)
    logits = logits if logits.ndim == 2 else np.column_stack([0 * logits, logits])
    log_probabilities = log_softmax(logits, axis=1)[
        np.arange(len(labels)), probe.classes_.searchsorted(labels)
    ]
    return probe, {
        "objective": float(-c * log_probabilities.sum() + np.square(probe.coef_).sum() / 2)
    }


def fit_with_search(vectors, task, solver, selected_alphas):
    """The balanced probe. A control takes the C that `selected_alphas` has for the real labels."""
    types, labels = task.samples.train.type_ids[task.train_mask], task.train_labels[task.train_mask]
    type_weights = compute_type_weights(types, labels, balance_classes=False)
    scaler = StandardScaler().fit(vectors[task.train_mask], sample_weight=type_weights)
    if task.control == "none":
        held_out = [fold[task.train_mask] for fold in task.generate_validation_masks()]
        folds = [(np.flatnonzero(~fold), np.flatnonzero(fold)) for fold in held_out]
        options = {"alphas": [1 / c for c in C_GRID], "cv": folds, "scoring": "balanced_accuracy"}
        probe = LogisticRegressionCV(solver=solver, max_iter=10_000, **options)
    else:
        probe = LogisticRegression(
            alpha=selected_alphas[task.split.index], solver=solver, max_iter=10_000
        )
    probe.fit(
        scaler.transform(vectors[task.train_mask]), labels, compute_type_weights(types, labels)
    )
    if task.control == "none":
        selected_alphas[task.split.index] = float(probe.alpha_)
    return make_pipeline(scaler, probe), {"c": 1 / selected_alphas[task.split.index]}


def main(dump, test, lexicon, output_path, solver, c, split_count):
    labels, rows, selected_alphas = Lexicon(Path(lexicon)), [], {}
    dumps = [LabelledDump(Dump(Path(directory)), labels) for directory in (dump, test)]
    for feature in DEFAULT_FEATURES:
        samples = collect_samples(*dumps, feature, "form")
        splits = [
            Split.from_samples(samples, Settings.seed, index) for index in range(int(split_count))
        ]
        for layer in dumps[0].dump.layer_names:
            train_layer, test_layer = (source.dump.open_layer(layer) for source in dumps)
            vectors = train_layer.read_rows(
                train_layer.get_row_indices(samples.train.token_indices)
            )
            test_vectors = test_layer.read_rows(
                test_layer.get_row_indices(samples.test.token_indices)
            )
            for task in create_tasks(FeatureSplits(samples, splits), Settings.controls):
                start = time.perf_counter()
                if c == "search":
                    probe, measurements = fit_with_search(vectors, task, solver, selected_alphas)
                else:
                    probe, measurements = fit_with_fixed_c(vectors, task, solver, float(c))
                measurements["seconds"] = time.perf_counter() - start
                measurements["accuracy"] = probe.score(
                    test_vectors[task.test_mask], task.test_labels[task.test_mask]
                )
                rows.append([[layer, feature, task.control, task.split.index], measurements])
    Path(output_path).write_text(json.dumps(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
