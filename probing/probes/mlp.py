"""The paper's non-linear probe: one hidden layer of 100 ReLU units."""

from math import ceil
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier

from probing.probes.vectors import ChunkedVectors, UniqueSamples, invert_nonzero
from probing.splits import ProbeTask

_HIDDEN_SIZE, _BATCH_SIZE, _MIN_EPOCHS, _MIN_UPDATES, _ROWS_PER_CALL = 100, 200, 10, 1_000, 8_000


def fit_mlp(vectors: ChunkedVectors, samples: UniqueSamples, task: ProbeTask) -> Any:
    """Train on standardized vectors. The schedule is fixed, so nothing is tuned on data."""
    labels = samples.get_labels(task.feature, task.train_labels)
    counts = samples.count_tokens(task.feature, task.train_mask)
    (scales,) = invert_nonzero(vectors.compute_std(counts[None]))
    chunks = zip(vectors.spans, vectors, strict=True)
    mean = sum(counts[span] @ chunk for span, chunk in chunks) / np.float32(counts.sum())
    rng = np.random.default_rng(task.split.entropy)
    # With an integer seed, every call of `partial_fit` would shuffle in the same order.
    probe = MLPClassifier([_HIDDEN_SIZE], random_state=np.random.RandomState(rng.integers(2**31)))
    classes, updates_per_epoch = np.unique(labels[counts > 0]), ceil(counts.sum() / _BATCH_SIZE)
    for _ in range(max(_MIN_EPOCHS, ceil(_MIN_UPDATES / updates_per_epoch))):
        for index in rng.permutation(len(vectors.spans)).tolist():
            span, chunk = vectors.spans[index], vectors.get_chunk(index)
            order = rng.permutation(np.repeat(np.arange(len(chunk)), counts[span].astype(int)))
            for start in range(0, len(order), _ROWS_PER_CALL):
                rows = order[start : start + _ROWS_PER_CALL]
                probe.batch_size = min(_BATCH_SIZE, len(rows))
                probe.partial_fit(
                    (chunk[rows] - mean) * scales, labels[span][rows], classes=classes
                )
    # Fold the standardization into the first layer, so that the probe takes unscaled states.
    probe.coefs_[0] *= scales[:, None]
    probe.intercepts_[0] -= (mean + vectors.center) @ probe.coefs_[0]
    return probe
