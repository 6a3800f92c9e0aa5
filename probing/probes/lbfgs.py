"""Batched L-BFGS: many smooth convex problems share each evaluation of the objective."""

from collections.abc import Callable
from functools import partial

import numpy as np

from morphdata.numeric.arrays import Array

_HISTORY_SIZE, _STALL_CHECK_INTERVAL, _ARMIJO_CONSTANT = 16, 40, 1e-4
# Both take the indices of some problems, and an array of shape (those problems, parameters).
type Objective = Callable[[Array, Array], tuple[Array, Array]]
type Preconditioner = Callable[[Array, Array], Array]
type _History = list[tuple[Array, Array, Array]]  # Steps, gradient changes and rho.


def minimize(
    evaluate: Objective,
    precondition: Preconditioner,
    initial_points: Array,
    tolerance: float,
    max_evaluations: int,
) -> tuple[Array, Array, Array]:
    """Return the solutions, their losses, and the indices of the unconverged problems.

    A problem has converged when its estimated remaining decrease is at most `tolerance` times its
    loss. A rejected step is shortened at the next evaluation, while other problems advance.
    """
    solutions, final_losses = initial_points.copy(), np.full(len(initial_points), np.inf)
    active, points = np.arange(len(initial_points)), initial_points.copy()
    loss, gradient = evaluate(active, points)
    history: _History = []
    step_size, converged_steps = np.ones(len(active)), np.zeros(len(active), int)
    for evaluation in range(1, max_evaluations):
        direction = _compute_direction(gradient, history, partial(precondition, active))
        slope = np.vecdot(gradient, direction)
        # The estimate of the remaining decrease is noisy, so it must be small in consecutive steps.
        converged_steps = np.where(-slope <= tolerance * loss, converged_steps + 1, 0)
        is_done = (converged_steps >= 3) | (-slope <= tolerance * loss / 10)
        if evaluation % _STALL_CHECK_INTERVAL == 0:  # Rounding errors can prevent convergence.
            is_done |= final_losses[active] - loss <= tolerance * loss
            final_losses[active] = loss
        if is_done.any():
            solutions[active[is_done]], final_losses[active[is_done]] = (
                points[is_done],
                loss[is_done],
            )
            if is_done.all():
                return solutions, final_losses, active[:0]
            state = active, points, loss, gradient, direction, slope, step_size, converged_steps
            active, points, loss, gradient, direction, slope, step_size, converged_steps = (
                array[~is_done] for array in state
            )
            mask = ~is_done
            history = [(step[mask], change[mask], rho[mask]) for step, change, rho in history]
        step = direction * step_size[:, None].astype(direction.dtype)
        new_loss, new_gradient = evaluate(active, points + step)
        change = new_gradient - gradient
        curvature = np.vecdot(step, change)
        rho = np.divide(1, curvature, np.zeros_like(curvature), where=curvature > 1e-30)
        accepted = new_loss <= loss + _ARMIJO_CONSTANT * step_size * slope
        history = [*history[1 - _HISTORY_SIZE :], (step, change, rho * accepted)]
        points[accepted] += step[accepted]
        loss[accepted], gradient[accepted] = new_loss[accepted], new_gradient[accepted]
        # Backtrack to the secant estimate of the zero of the directional derivative.
        step_size = np.where(accepted, 1, step_size * np.clip(-slope * step_size * rho, 0.1, 0.5))
    solutions[active], final_losses[active] = points, loss
    return solutions, final_losses, active


def _compute_direction(
    gradient: Array, history: _History, precondition: Callable[..., Array]
) -> Array:
    """Apply the two-loop recursion."""
    direction, alphas = -gradient, []
    for step, change, rho in reversed(history):
        alphas.append(rho * np.vecdot(step, direction))
        direction -= alphas[-1][:, None] * change
    direction = precondition(direction)
    if history:
        _, change, rho = history[-1]
        scale = rho * np.vecdot(change, precondition(change))
        direction /= np.where(scale > 0, scale, 1)[:, None]
    for (step, change, rho), alpha in zip(history, reversed(alphas), strict=True):
        direction += (alpha - rho * np.vecdot(change, direction))[:, None] * step
    return direction
