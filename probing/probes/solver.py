"""Many logistic regressions over the same vectors, with one pass over them per iteration.

The objective is scikit-learn's: C times the summed log-loss, plus half the squared weights. The
bias is not penalized. Two classes have one weight vector, and more have one each.
"""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import NamedTuple

import numpy as np

from morphdata.errors import InputError
from morphdata.numeric.arrays import Array
from probing.probes.devices import matmul
from probing.probes.lbfgs import minimize
from probing.probes.vectors import ChunkedVectors, invert_nonzero

_PCA_SAMPLE_SIZE, _MAX_BATCH_OUTPUTS, _WARMUP_PASSES, _MAX_PASSES = 6_000, 128, 14, 5_000
# A small dataset has a stricter tolerance: a pass is cheap, and one row may have a large weight.
_TOLERANCE, _SMALL_DATASET_TOLERANCE, _SMALL_DATASET_ROWS = 1e-6, 1e-7, 20_000


@dataclass(frozen=True)
class Problem:
    labels: Array  # (rows,)
    sample_weights: Array  # (rows,)
    c: float
    scales: Array | None = None  # (width,): applied to the inputs, so they affect the penalty.


@dataclass(frozen=True)
class LinearProbe:
    classes: Array
    weights: Array  # (classes, width), for uncentered and unscaled vectors.
    bias: Array
    objective: float = 0.0


class _PrincipalAxes:
    """The optimizer's coordinates, in which a diagonal matrix is a good preconditioner."""

    def __init__(self, vectors: ChunkedVectors, row_weights: Array, scales: Array):
        totals = np.cumsum(row_weights, dtype=float)
        quantiles = np.linspace(0, totals[-1], min(vectors.row_count, _PCA_SAMPLE_SIZE) + 2)[1:-1]
        sample = vectors.take_rows(np.searchsorted(totals, quantiles))
        self.mean = sample.mean(0)
        sample -= self.mean
        sample *= scales
        variances, self.directions = np.linalg.eigh(sample.T @ sample / len(sample))
        self.variances = np.append(np.maximum(variances, 0), np.float32(1))  # 1 is for the bias.


class Solver:
    def __init__(self, vectors: ChunkedVectors, executor: Executor):
        self.vectors, self.executor = vectors, executor
        self._is_small = vectors.row_count <= _SMALL_DATASET_ROWS
        self._axes: _PrincipalAxes | None = None

    def fit(
        self,
        problems: Sequence[Problem],
        warm_starts: Sequence[LinearProbe | None] = (),
        tolerance: float | None = None,
    ) -> list[LinearProbe]:
        tolerance = tolerance or (_SMALL_DATASET_TOLERANCE if self._is_small else _TOLERANCE)
        probes = [self._create_prior_probe(problem) for problem in problems]
        for index, warm_start in enumerate(warm_starts):
            if warm_start and np.array_equal(warm_start.classes, probes[index].classes):
                probes[index] = warm_start
        indices_by_class_count = defaultdict(list)
        for index, probe in enumerate(probes):
            indices_by_class_count[len(probe.classes)].append(index)
        indices_by_class_count.pop(1, None)  # With one class, the prior is the solution.
        for class_count, indices in indices_by_class_count.items():
            for batch in batched(indices, max(1, _MAX_BATCH_OUTPUTS // class_count), strict=False):
                self._solve_batch({index: problems[index] for index in batch}, probes, tolerance)
        return probes

    def get_scales(self, problem: Problem) -> Array:
        return np.ones(self.vectors.width, np.float32) if problem.scales is None else problem.scales

    def _create_prior_probe(self, problem: Problem) -> LinearProbe:
        counts = np.bincount(problem.labels, problem.sample_weights)
        classes = np.flatnonzero(counts) if counts.any() else np.zeros(1, int)
        log_counts = np.log(np.maximum(counts[classes], 1e-9), dtype=np.float32)
        bias = log_counts - (log_counts[0] if len(classes) == 2 else log_counts.mean())
        return LinearProbe(classes, np.zeros((len(classes), self.vectors.width), np.float32), bias)

    def _solve_batch(
        self, problems: dict[int, Problem], probes: list[LinearProbe], tolerance: float
    ) -> None:
        """Update `probes` at the keys of `problems`.

        The curvature of a slowly converging problem comes from a few samples, so after the warm-up
        it continues on the principal axes of those samples.
        """
        # The problems have similar scales, and the axes need only be approximate.
        scales = np.median([self.get_scales(problem) for problem in problems.values()], axis=0)
        if self._axes is None:
            weights = np.sum([problem.sample_weights for problem in problems.values()], 0, float)
            self._axes = _PrincipalAxes(self.vectors, weights + weights.mean() / 10, scales)
        axes = self._axes
        for max_passes in [_MAX_PASSES] if self._is_small else [_WARMUP_PASSES, _MAX_PASSES]:
            indices = list(problems)
            batch = _Batch(self, axes, [*problems.values()], [probes[index] for index in indices])
            solutions, unconverged = batch.solve(tolerance, max_passes)
            for index, probe in zip(indices, solutions, strict=True):
                probes[index] = probe
            if not (problems := {indices[row]: problems[indices[row]] for row in unconverged}):
                return
            axes = _PrincipalAxes(self.vectors, batch.row_curvatures + np.float32(1e-30), scales)
        c = max(problem.c for problem in problems.values())
        message = f"a probe did not converge in {_MAX_PASSES:,} passes with C = {c:g}"
        raise InputError(f"{message}; use a smaller --c")


class _Batch:
    """Problems with equally many classes. A point is (outputs, width + 1), flattened."""

    def __init__(
        self,
        solver: Solver,
        axes: _PrincipalAxes,
        problems: list[Problem],
        initial_probes: list[LinearProbe],
    ):
        self.vectors, self.executor, self.axes = solver.vectors, solver.executor, axes
        self.initial_probes, self.class_count = initial_probes, len(initial_probes[0].classes)
        self.output_size = size = 1 if self.class_count == 2 else self.class_count
        self.c = np.array([problem.c for problem in problems])
        self.sample_weights = np.stack([problem.sample_weights for problem in problems])
        self.scales = np.stack([solver.get_scales(problem) for problem in problems])
        self.labels = np.empty(self.sample_weights.shape, np.uint8)
        for labels, problem, probe in zip(self.labels, problems, initial_probes, strict=True):
            indices = np.searchsorted(probe.classes, np.arange(int(problem.labels.max()) + 1))
            labels[:] = np.minimum(indices, self.class_count - 1)[problem.labels]
        # Of the Hessian of the loss with respect to the logits, summed over the samples.
        self.eigenvalues = np.ones((len(problems), size), np.float32)
        self.eigenvectors = np.zeros((len(problems), size, size), np.float32)
        # Each row's contribution to the trace of that Hessian.
        self.row_curvatures = np.zeros(self.vectors.row_count, np.float32)

    def solve(self, tolerance: float, max_passes: int) -> tuple[list[LinearProbe], Array]:
        """Return the probes, and the indices of those that did not converge."""
        directions, origin = self.axes.directions, self.vectors.center + self.axes.mean
        size, problem_count = self.output_size, len(self.c)
        weights = np.concatenate([probe.weights[-size:] for probe in self.initial_probes])
        bias = np.concatenate([probe.bias[-size:] for probe in self.initial_probes])
        scales = self.scales.repeat(size, axis=0)
        points = np.column_stack(
            [(weights * invert_nonzero(scales)) @ directions, bias + weights @ origin]
        )
        solutions, losses, unconverged = minimize(
            self._evaluate,
            self._precondition,
            points.reshape(problem_count, -1),
            tolerance,
            max_passes,
        )
        points = solutions.reshape(problem_count * size, -1)
        weights = points[:, :-1] @ directions.T * scales
        parameters = np.zeros((problem_count, self.class_count, len(origin) + 1), np.float32)
        outputs = np.column_stack([weights, points[:, -1] - weights @ origin])
        parameters[:, -size:] = outputs.reshape(problem_count, size, -1)
        probes = [
            LinearProbe(probe.classes, matrix[:, :-1], matrix[:, -1], loss)
            for probe, matrix, loss in zip(
                self.initial_probes, parameters, losses.tolist(), strict=True
            )
        ]
        return probes, unconverged

    def _evaluate(self, active: Array, flat_points: Array) -> tuple[Array, Array]:
        directions, mean = self.axes.directions, self.axes.mean
        points = flat_points.reshape(len(active) * self.output_size, -1)
        scales = self.scales[active].repeat(self.output_size, axis=0)
        weights = points[:, :-1] @ directions.T * scales
        evaluate = partial(self._evaluate_chunk, active, weights, points[:, -1] - weights @ mean)
        chunks = range(len(self.vectors.spans))
        # Summed in a fixed order, so that the result does not depend on the number of threads.
        totals: list[Array] = [np.zeros(())] * 4
        for terms in self.executor.map(evaluate, chunks) if chunks[1:] else map(evaluate, chunks):
            totals = [total + term for total, term in zip(totals, terms, strict=True)]
        loss, weight_gradient, bias_gradient, hessian = totals
        eigenvalues = hessian[:, 0]
        if self.class_count > 2:
            eigenvalues, self.eigenvectors[active] = np.linalg.eigh(hessian)
        self.eigenvalues[active] = np.maximum(eigenvalues, 0)
        c = np.repeat(self.c[active], self.output_size)[:, None]
        centered_gradient = (weight_gradient - bias_gradient[:, None] * mean).astype(np.float32)
        axis_gradient = centered_gradient * scales @ directions
        gradient = np.hstack([c * axis_gradient + points[:, :-1], c * bias_gradient[:, None]])
        penalty = np.square(points[:, :-1], dtype=float).reshape(len(active), -1).sum(1) / 2
        return self.c[active] * loss + penalty, gradient.astype("f4").reshape(flat_points.shape)

    def _evaluate_chunk(
        self, active: Array, weights: Array, bias: Array, index: int
    ) -> list[Array]:
        vectors, span = self.vectors.get_device_chunk(index), self.vectors.spans[index]
        sample_weights = self.sample_weights[active, span].astype(np.float32)
        logits = matmul(weights, vectors.T)
        logits += bias[:, None]
        compute_loss = _compute_binary_loss if self.class_count == 2 else _compute_softmax_loss
        losses, errors, hessian, traces = compute_loss(
            logits, self.labels[active, span], sample_weights
        )
        self.row_curvatures[span] = (1 / (self.eigenvalues[active].sum(1) + 1e-6)) @ traces
        return [losses.sum(1, float), matmul(errors, vectors), errors.sum(1), hessian]

    def _precondition(self, active: Array, flat_points: Array) -> Array:
        """Multiply by the inverse Hessian, approximated with the mean curvature of the samples."""
        c, basis = self.c[active, None, None].astype(np.float32), self.eigenvectors[active]
        diagonal = c * self.eigenvalues[active][:, :, None] * self.axes.variances
        diagonal[:, :, :-1] += 1
        diagonal[:, :, -1:] += c / 10
        points = flat_points.reshape(diagonal.shape)
        points = (
            points / diagonal if self.class_count == 2 else basis @ (basis.mT @ points / diagonal)
        )
        return points.reshape(flat_points.shape)


class _LossTerms(NamedTuple):
    """Each term includes the sample weights. Derivatives are with respect to the logits."""

    losses: Array  # (problems, rows)
    gradients: Array  # (problems * outputs, rows)
    hessian: Array  # (problems, outputs, outputs), summed over the rows.
    traces: Array  # (problems, rows): of each row's Hessian.


def _compute_binary_loss(logits: Array, labels: Array, weights: Array) -> _LossTerms:
    """Overwrites `logits` and `weights`, since allocation would take as long as the arithmetic."""
    signs = (1 - 2 * labels.view(np.int8)).astype(np.float32)
    logits *= signs  # They are now those of the incorrect class.
    decay = np.abs(logits)
    np.exp(np.negative(np.minimum(decay, 40, out=decay), out=decay), out=decay)
    totals = decay + 1
    # This is `np.log1p(decay)`, which NumPy vectorizes only with AVX-512.
    losses = np.log(totals)
    losses += decay - (totals - 1)
    gradients = np.maximum(decay, (logits > 0).astype(np.float32))
    losses += np.maximum(logits, 0, out=logits)
    losses *= weights
    weights /= totals
    gradients *= weights
    gradients *= signs
    traces = np.multiply(decay, np.divide(weights, totals, out=weights), out=decay)
    return _LossTerms(losses, gradients, traces.sum(1)[:, None, None], traces)


def _compute_softmax_loss(logits: Array, labels: Array, weights: Array) -> _LossTerms:
    logits = logits.reshape(len(labels), -1, labels.shape[1])
    one_hot = labels[:, None] == np.arange(logits.shape[1], dtype=np.uint8)[:, None]
    logits -= logits.max(1, keepdims=True)
    exponentials = np.exp(np.maximum(logits, -40))
    total = exponentials.sum(1, float)  # float32 would round 1 plus a tiny loss to 1.
    errors = (exponentials / total[:, None] - one_hot).astype(np.float32)
    probabilities = errors + one_hot
    weighted = probabilities * weights[:, None]
    return _LossTerms(
        (np.log(total) - (logits * one_hot).sum(1)) * weights,
        (errors * weights[:, None]).reshape(-1, labels.shape[1]),
        weighted.sum(2)[:, None] * np.eye(logits.shape[1]) - weighted @ probabilities.mT,
        (weighted * (1 - probabilities)).sum(1),
    )
