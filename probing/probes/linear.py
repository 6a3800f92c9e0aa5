"""Linear probes: prediction, selection of C, online code length, and unit ranking."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from morphdata.numeric.arrays import Array
from probing.probes.solver import LinearProbe, Problem, Solver
from probing.probes.vectors import MAX_MEMORY_BYTES, ChunkedVectors, UniqueSamples, invert_nonzero
from probing.settings import C_GRID
from probing.splits import ProbeTask
from probing.statistics.metrics import compute_type_weights

_SEARCH_TOLERANCE = 1e-5
# The score is nearly flat around the best C, where noise alone would select a large value.
_MIN_IMPROVEMENT, _MAX_STALLS = 0.005, 3
# The online code's cumulative fractions of the training side (Voita and Titov, 2020; from step 3).
_BLOCK_FRACTIONS = np.array([0.004, 0.008, 0.016, 0.032, 0.0625, 0.125, 0.25, 0.5, 1])


def _compute_logits(
    probes: Sequence[LinearProbe], vectors: Array, center: Array | None
) -> list[Array]:
    """Return each probe's logits (classes, rows). `center` has been subtracted from `vectors`."""
    weights = np.concatenate([probe.weights for probe in probes])
    bias = np.concatenate([probe.bias for probe in probes])
    logits = weights @ vectors.T + (bias if center is None else bias + weights @ center)[:, None]
    return np.split(logits, np.cumsum([len(probe.classes) for probe in probes])[:-1])


def predict_labels(
    probes: Sequence[LinearProbe], chunks: Iterable[Array], center: Array | None
) -> Array:
    """Return labels of shape (probes, rows)."""
    labels = []
    for chunk in chunks:
        outputs = zip(probes, _compute_logits(probes, chunk, center), strict=True)
        labels.append(
            np.array([probe.classes[logits.argmax(0)] for probe, logits in outputs], "i2")
        )
    return np.hstack(labels)


@dataclass(frozen=True)
class LinearFit:
    probe: LinearProbe
    c: float


@dataclass
class _Fold:
    task_index: int
    problem: Problem
    validation_weights: Array  # (rows,)
    probe: LinearProbe | None = None


def _get_training_set_key(task: ProbeTask) -> tuple[str, int, bool]:
    """Return a key that a task shares with its random-label controls."""
    return task.feature, task.split.index, "overlap" in task.control


class LinearProbeTrainer:
    """Fits one layer's probes: plain ones if `c` is given, and otherwise balanced ones."""

    def __init__(self, solver: Solver, samples: UniqueSamples, c: float | None):
        self.solver, self.vectors, self.samples, self.c = solver, solver.vectors, samples, c
        self._scales: dict[tuple[str, int, bool], Array] = {}

    def _create_problem(
        self, task: ProbeTask, mask: Array, c: float, balance_classes: bool = True
    ) -> Problem:
        labels = self.samples.get_labels(task.feature, task.train_labels)
        if self.c is not None:
            return Problem(labels, self.samples.count_tokens(task.feature, mask), c)
        weights = self._compute_weights(task, mask, balance_classes)
        return Problem(labels, weights, c, self._scales[_get_training_set_key(task)])

    def _compute_weights(self, task: ProbeTask, mask: Array, balance_classes: bool = True) -> Array:
        type_ids, labels = task.samples.train.type_ids[mask], task.train_labels[mask]
        weights = compute_type_weights(type_ids, labels, balance_classes)
        return self.samples.sum_weights(task.feature, mask, weights)

    def fit(self, tasks: Sequence[ProbeTask]) -> list[LinearFit]:
        """A random-label control uses the C of the real labels, so that it has equal capacity."""
        if self.c is not None:
            problems = [self._create_problem(task, task.train_mask, self.c) for task in tasks]
            return [LinearFit(probe, self.c) for probe in self.solver.fit(problems)]
        real_tasks = [task for task in tasks if task.control in ("none", "overlap")]
        keys = list(map(_get_training_set_key, real_tasks))
        weights = [
            self._compute_weights(task, task.train_mask, balance_classes=False)
            for task in real_tasks
        ]
        scales = invert_nonzero(self.vectors.compute_std(np.array(weights)))
        self._scales.update(zip(keys, scales, strict=True))
        best_fits = dict(zip(keys, self._select_c(real_tasks), strict=True))
        problems, warm_starts = [], []
        for task in tasks:
            best_fit = best_fits[_get_training_set_key(task)]
            problems.append(self._create_problem(task, task.train_mask, best_fit.c))
            warm_starts.append(best_fit.probe if task in real_tasks else None)
        probes = self.solver.fit(problems, warm_starts)
        return [
            LinearFit(probe, problem.c) for probe, problem in zip(probes, problems, strict=True)
        ]

    def _select_c(self, tasks: Sequence[ProbeTask]) -> list[LinearFit]:
        """Increase C until the validation score stalls. A near tie selects the smaller value."""
        folds = [
            _Fold(
                index,
                self._create_problem(task, task.train_mask & ~validation_mask, 1),
                self._compute_weights(task, validation_mask),
            )
            for index, task in enumerate(tasks)
            for validation_mask in task.generate_validation_masks()
        ]
        total_weights = np.bincount(
            [fold.task_index for fold in folds], [fold.validation_weights.sum() for fold in folds]
        )
        best_fits: dict[int, LinearFit] = {}
        best_scores, previous_scores = np.full((2, len(tasks)), -1.0)
        stall_counts = np.zeros(len(tasks), int)
        for c in C_GRID:
            problems = [replace(fold.problem, c=c) for fold in folds]
            probes = self.solver.fit(problems, [fold.probe for fold in folds], _SEARCH_TOLERANCE)
            predictions = predict_labels(probes, self.vectors, self.vectors.center)
            scores = np.zeros(len(tasks))
            for fold, predicted in zip(folds, predictions, strict=True):
                correct_weights = fold.validation_weights[predicted == fold.problem.labels]
                scores[fold.task_index] += correct_weights.sum(dtype=float)
            scores /= total_weights
            for fold, probe in zip(folds, probes, strict=True):
                fold.probe, index = probe, fold.task_index
                if scores[index] > best_scores[index] + _MIN_IMPROVEMENT:
                    best_fits[index], best_scores[index] = LinearFit(probe, c), scores[index]
            stall_counts = np.where(
                scores > previous_scores + _MIN_IMPROVEMENT, 0, stall_counts + 1
            )
            previous_scores = scores
            if not (
                folds := [fold for fold in folds if stall_counts[fold.task_index] < _MAX_STALLS]
            ):
                break
        return [best_fits[index] for index in range(len(tasks))]

    def compute_code_lengths(self, task: ProbeTask, c: float) -> tuple[float, float]:
        """Return the bits of the training labels under the online code and under a uniform code.

        All tokens of a word type are in one block, so memorizing a word saves no bits.
        """
        ranks, mask = task.split.ranks[task.samples.train.type_ids], task.train_mask
        block_ends = np.unique(np.ceil(_BLOCK_FRACTIONS * (ranks.max() + 1)))
        block_ids, blocks = np.searchsorted(block_ends, ranks, "right"), range(1, len(block_ends))
        class_count = len(np.unique(task.train_labels[mask]))
        bits = (mask & (block_ids == 0)).sum() * np.log2(class_count)
        probes = self.solver.fit(
            [
                self._create_problem(task, mask & (block_ids < block), c, balance_classes=False)
                for block in blocks
            ]
        )
        block_counts = [
            self.samples.count_tokens(task.feature, mask & (block_ids == block)) for block in blocks
        ]
        labels = self.samples.get_labels(task.feature, task.train_labels)
        for span, chunk in zip(self.vectors.spans, self.vectors, strict=True) if probes else ():
            outputs = _compute_logits(probes, chunk, self.vectors.center)
            for probe, logits, counts, seen_types in zip(
                probes, outputs, block_counts, block_ends, strict=False
            ):
                exponentials = np.exp(logits - logits.max(0))
                is_gold = probe.classes[:, None] == labels[span]
                probabilities = (exponentials * is_gold).sum(0) / exponentials.sum(0)
                # Smoothing by a pseudo-count of one type covers the classes that are still unseen.
                smoothed = (seen_types * probabilities + 1 / class_count) / (seen_types + 1)
                bits -= np.log2(smoothed) @ counts[span]
        return float(bits), float(mask.sum() * np.log2(class_count))

    def score_units(self, task: ProbeTask, probe: LinearProbe) -> Array:
        """Return each unit's weight norm times its standard deviation on the training side."""
        counts = self.samples.count_tokens(task.feature, task.train_mask)
        (std,) = self.vectors.compute_std(counts[None])
        return np.linalg.norm(probe.weights - probe.weights.mean(0), axis=0) * std

    def fit_on_units(
        self, task: ProbeTask, c: float, units: Array, scratch_directory: Path | None
    ) -> LinearProbe:
        chunks = (chunk.take(units, axis=1) + self.vectors.center[units] for chunk in self.vectors)
        problem = self._create_problem(task, task.train_mask, c)
        problem = replace(problem, scales=self.solver.get_scales(problem)[units])
        row_count = self.vectors.row_count
        device = self.vectors.device
        max_bytes = MAX_MEMORY_BYTES // 4
        with ChunkedVectors(chunks, row_count, scratch_directory, max_bytes, device) as vectors:
            (probe,) = Solver(vectors, self.solver.executor).fit([problem])
        weights = np.zeros((len(probe.classes), self.vectors.width), np.float32)
        weights[:, units] = probe.weights
        return replace(probe, weights=weights)
