"""Fitting multinomial logistic regression with an L2 penalty, by preconditioned L-BFGS.

The objective is scikit-learn's, over C: the weighted sum of the rows' losses plus `|W|² / 2C`.
"""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.classify.layout import readable
from fewer.classify.precondition import Preconditioner
from fewer.classify.result import LogisticModel
from fewer.classify.softmax import Objective
from fewer.kernels import pool
from fewer.pca.fit import fit_pca
from fewer.pca.project import transform
from fewer.rows.choose import as_rows

MEMORY = 20  # steps that L-BFGS keeps, and over which slow progress is judged
NOISE = 1e-8  # rounding in float32 can hide a relative fall of this much


class LogisticFit(NamedTuple):
    model: LogisticModel
    iterations: int
    converged: bool


def _direction(
    gradient: Array, steps: deque[tuple[Array, Array, float]], precondition: Preconditioner
) -> Array:
    """L-BFGS's two loops: the estimated inverse Hessian times the gradient."""
    direction, shares = gradient.copy(), []
    for step, change, product in reversed(steps):
        shares.append(np.vdot(step, direction) / product)
        direction -= shares[-1] * change
    direction = precondition(direction)
    if steps:
        _, change, product = steps[-1]
        direction *= product / np.vdot(change, precondition(change))
    for (step, change, product), share in zip(steps, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / product) * step
    return direction


def _minimise(objective: Objective, point: Array, tol: float, max_iter: int) -> tuple[Array, int, bool]:
    value, gradient = objective(point)
    values, precondition, refreshed = [value], Preconditioner(objective), 0
    steps: deque[tuple[Array, Array, float]] = deque(maxlen=MEMORY)
    for iteration in range(max_iter):
        # When a step gains under a tenth of the one before, a new preconditioner is not worth its cost.
        racing = iteration >= 2 and values[-2] - value < 0.1 * (values[-3] - values[-2])
        if iteration >= precondition.due and not racing:
            # Damping in step with progress bounds the move along directions that have almost no curvature.
            damping = max(values[refreshed] - value, 0) / max(iteration - refreshed, 1)
            precondition.refresh(iteration, damping, alike=not point.any())
            refreshed = iteration
            if precondition.has_blocks:  # they know more than the old steps do, and a diagonal does not
                steps.clear()
        direction = _direction(gradient, steps, precondition)
        fall = float(np.vdot(gradient, direction))
        if fall <= tol**2 * value or (iteration >= MEMORY and values[-MEMORY - 1] - value <= tol * value):
            return point, iteration, True
        for _ in range(30):
            new_value, new_gradient = objective(point - direction)
            precondition.observe(value)
            if new_value <= value - 1e-4 * fall + NOISE * value:
                break
            shrink = min(0.5, max(0.1, fall / (2 * (new_value - value + fall))))  # to the foot of a parabola
            direction, fall = direction * shrink, fall * shrink
        else:
            return point, iteration, False
        change = new_gradient - gradient
        if (product := -np.vdot(direction, change)) > 0:
            steps.append((-direction, change, product))
        point, value, gradient = point - direction, new_value, new_gradient
        values.append(value)
    return point, max_iter, False


def fit_logistic(
    X: Array, classes: Array, labels: Array, weights: Array, *,
    C: float, intercept: bool, tol: float, max_iter: int, start: LogisticModel | None = None,
) -> LogisticFit:  # fmt: skip
    """Fit to rows whose `labels` index `classes`, from zero or from an earlier model."""
    axes = None
    if intercept and X.shape[1] > 2 * len(X):
        # The answer lies in the span of the rows, and turning the axes leaves the penalty as it is.
        axes = fit_pca(as_rows(X))
        X = transform(axes, as_rows(X))[:, : max(1, np.count_nonzero(axes.variances))]
        components, start = axes.components[: X.shape[1]], None
    scale = weights.mean()  # float32 sums want weights near 1
    with pool.serial_blas:
        objective = Objective(readable(X), labels, weights / scale, len(classes), C * scale, intercept)
        point = np.zeros(objective.shape) if start is None else objective.point_of(start)
        point, iterations, converged = _minimise(objective, point, tol, max_iter)
        model = objective.model_at(point, classes)
        if axes is not None:
            coefficients = model.coefficients @ components
            model = replace(
                model, coefficients=coefficients, intercepts=model.intercepts - coefficients @ axes.mean
            )
    return LogisticFit(model, iterations, converged)
