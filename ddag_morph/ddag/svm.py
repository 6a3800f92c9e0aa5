"""A linear support vector machine, solved by Newton's method on its support vectors alone.

The objective is `LinearSVC`'s: half the squared norm of the weights and the bias, plus C times the
squared hinge losses. Unlike liblinear, this solver supports warm starts and float32, and is
deterministic when several threads call it at once.
"""

from typing import Any

import numpy as np
from scipy import sparse

from morphdata.numeric.arrays import Array

_MAX_NEWTON_STEPS, _MAX_CG_STEPS, _CG_TOLERANCE = 100, 200, 0.35


def fit_linear_svm(
    samples: Any,
    signs: Array,
    offsets: Array,
    c: float,
    tolerance: float,
    initial_weights: Array | None,
) -> Array:
    """Return the weights, then the bias. Stops at a relative improvement below `tolerance`.

    `offsets` (samples,) is added to the decision values, so the SVM learns only the residual.
    """
    weights = initial_weights
    if weights is None and len(signs) > 20_000:
        weights = fit_linear_svm(samples[::8], signs[::8], offsets[::8], c, 0.05, None)
    weights = np.zeros(samples.shape[1] + 1, samples.dtype) if weights is None else weights.copy()
    signs = signs.astype(samples.dtype)
    slack = 1 - signs * (_apply_weights(samples, weights) + offsets.astype(samples.dtype))
    objective = _compute_objective(weights, slack, c)
    for _ in range(_MAX_NEWTON_STEPS):
        support = np.flatnonzero(slack > 0)
        active, vectors = drop_empty_columns(samples[support])
        direction = -weights  # Only the regularizer acts on the inactive weights.
        direction[active] = _solve_newton_system(
            vectors, (signs * slack)[support], weights[active], c
        )
        margin_change = signs * _apply_weights(samples, direction)
        step = _search_step_size(weights, direction, slack, margin_change, c)
        weights += step * direction
        slack -= step * margin_change
        previous_objective, objective = objective, _compute_objective(weights, slack, c)
        if previous_objective - objective <= tolerance * objective:
            break
    return weights


def drop_empty_columns(matrix: Any) -> tuple[Array | slice, Any]:
    """Return the indices of the active weights, bias included, and those columns of `matrix`."""
    if not sparse.issparse(matrix):
        return slice(None), matrix
    is_active = np.zeros(matrix.shape[1] + 1, bool)
    is_active[matrix.indices] = is_active[-1] = True
    active = np.flatnonzero(is_active)
    indices = (np.cumsum(is_active, dtype=matrix.indices.dtype) - 1).take(matrix.indices)
    shape = matrix.shape[0], len(active) - 1
    return active, sparse.csr_array((matrix.data, indices, matrix.indptr), shape)


def _apply_weights(samples: Any, weights: Array) -> Array:
    return samples @ weights[:-1] + weights[-1]


def _compute_objective(weights: Array, slack: Array, c: float) -> float:
    return float(weights @ weights) / 2 + c * float(np.square(slack[slack > 0]).sum(dtype=float))


def _solve_newton_system(support_vectors: Any, errors: Array, weights: Array, c: float) -> Array:
    """Return the Newton direction, by conjugate gradients with a Jacobi preconditioner."""
    transposed = support_vectors.T

    def multiply_transposed(values: Array) -> Array:
        return np.append(transposed @ values, values.sum()) * (2 * c)

    squares = _square_entries(support_vectors)
    diagonal = np.append(squares.T @ np.ones_like(errors), errors.dtype.type(len(errors)))
    preconditioner = 1 / (1 + 2 * c * diagonal)
    residual = multiply_transposed(errors) - weights
    solution, direction = np.zeros_like(weights), preconditioner * residual
    squared_norm = initial_squared_norm = float(residual @ direction)
    for _ in range(_MAX_CG_STEPS):
        if squared_norm <= _CG_TOLERANCE**2 * initial_squared_norm:
            break
        hessian_product = direction + multiply_transposed(
            _apply_weights(support_vectors, direction)
        )
        step = squared_norm / float(direction @ hessian_product)
        solution += step * direction
        residual -= step * hessian_product
        preconditioned = preconditioner * residual
        squared_norm, previous_squared_norm = float(residual @ preconditioned), squared_norm
        direction = preconditioned + squared_norm / previous_squared_norm * direction
    return solution


def _square_entries(matrix: Any) -> Any:
    if not sparse.issparse(matrix):
        return np.square(matrix)
    return sparse.csr_array((np.square(matrix.data), matrix.indices, matrix.indptr), matrix.shape)


def _search_step_size(
    weights: Array, direction: Array, slack: Array, margin_change: Array, c: float
) -> float:
    """The objective is piecewise quadratic along `direction`, so Newton's method converges fast."""
    initial_slope, curvature, step = float(weights @ direction), float(direction @ direction), 1.0
    if not curvature:
        return 0.0
    for _ in range(10):
        new_slack = slack - step * margin_change
        active_change = margin_change * (new_slack > 0)
        slope = initial_slope + step * curvature - 2 * c * float(active_change @ new_slack)
        update = slope / (curvature + 2 * c * float(active_change @ active_change))
        step -= update
        if abs(update) < 1e-2 * abs(step):
            break
    return step
