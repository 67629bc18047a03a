"""Fitting multinomial logistic regression with an L2 penalty.

The objective is scikit-learn's, over C: the weighted sum of the rows' losses plus `|W|² / 2C`. It is
minimised by L-BFGS on standardised columns, with the penalty rescaled to match, and preconditioned by
each class's own block of the Hessian. Those blocks whiten the rows that the class is unsure about.
"""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fewer.arrays import Array
from fewer.classify.layout import Layout, padded, readable
from fewer.classify.result import LogisticModel
from fewer.kernels import pool
from fewer.kernels.classify.logistic import COLUMN_STEP, GROUP, loss_and_gradient, loss_scratch
from fewer.kernels.classify.vectors import LOG2_E
from fewer.kernels.simd import LANES, aligned
from fewer.pca.fit import fit_pca
from fewer.pca.project import transform
from fewer.rows.choose import as_rows
from fewer.rows.dense import DenseRows

JOB_WORK = 2**23  # multiply-adds
MEMORY = 20  # steps that L-BFGS keeps, and over which slow progress is judged
REFRESH = 30  # the most steps between two preconditioners
# Above this, classes × columns², the blocks cost more than they save and only a diagonal is used.
BLOCK_VALUES = 2**25
SAMPLE_ROWS_A_COLUMN = 8
LEAST_SAMPLE = 1024
# A row's earlier residuals count, up to this many times the mean loss, and fade by this much a refresh.
WALL_HEIGHT, FADE = 10, 0.3
# Rounding in float32 can hide a relative fall of this much.
NOISE = 1e-8


class LogisticFit(NamedTuple):
    model: LogisticModel
    iterations: int
    converged: bool


class _Objective:
    """The rows in panels, the intercept's column of ones among them, and the loss on them."""

    def __init__(
        self, X: Array, labels: Array, weights: Array, n_classes: int, C: float, intercept: bool
    ) -> None:
        moments = DenseRows(X).moments()
        squares = moments.scatter / len(X) + (0 if intercept else moments.mean**2)
        columns = np.flatnonzero(squares)
        spare = COLUMN_STEP - len(columns) % COLUMN_STEP
        self.layout = Layout(
            columns, moments.mean[columns] * intercept, squares[columns] ** -0.5, np.float32, spare
        )
        self.X, self.tail = X, (np.arange(spare) < intercept).astype(np.float32)
        self.panels = self.layout.panels(X, np.arange(len(X)))
        self.panels[:, len(columns) :] = self.tail[:, None]
        self.norms = np.einsum("pjl,pjl->pl", self.panels, self.panels).ravel()
        self.penalty = np.concatenate([self.layout.factors**2 / C, 1 - self.tail])
        self.shape = (1 if n_classes == 2 else n_classes, len(self.penalty))
        self.labels = padded(1 - labels if n_classes == 2 else labels, np.int32)
        self.weights = padded(weights, np.float32)
        self.residuals = aligned((self.shape[0], len(self.weights)), np.float32)
        groups = 1 + JOB_WORK // ((self.shape[0] + 4) * (self.shape[1] + 8) * GROUP * LANES)
        self._spans = pool.spans(len(self.panels), max(groups, 8) * GROUP)

    def __call__(self, point: Array) -> tuple[float, Array]:
        """The value and gradient at `point`. It leaves each row's residuals behind."""
        coefficients = (point * LOG2_E).astype(np.float32)

        def part(span: slice) -> Array:
            sums = np.zeros(point.size + 1)
            rows = self.panels, span.start, span.stop, self.labels, self.weights
            outputs = self.residuals, sums[:-1].reshape(self.shape)
            sums[-1] = loss_and_gradient(*rows, coefficients, *outputs, loss_scratch(len(point)))
            return sums

        sums, pull = pool.fold(part, self._spans, point.nbytes), self.penalty * point
        return sums[-1] + np.vdot(pull, point) / 2, sums[:-1].reshape(self.shape) + pull

    def rows(self, picks: Array) -> Array:
        rows = self.layout.rows(self.X, picks)
        rows[:, len(self.layout.columns) :] = self.tail
        return rows

    def point_of(self, model: LogisticModel) -> Array:
        coefficients = model.coefficients[:, self.layout.columns]
        intercepts = model.intercepts + coefficients @ self.layout.center
        return np.hstack([coefficients / self.layout.factors, intercepts[:, None] * self.tail])

    def model_at(self, point: Array, classes: Array) -> LogisticModel:
        columns, coefficients = self.layout.columns, np.zeros((len(point), self.X.shape[1]))
        coefficients[:, columns] = point[:, : len(columns)] * self.layout.factors
        intercepts = point[:, len(columns)] - coefficients[:, columns] @ self.layout.center
        return LogisticModel(classes, coefficients, intercepts)


class _Preconditioner:
    """Roughly the inverse Hessian, without the coupling between classes."""

    def __init__(self, objective: _Objective, recent: Array, damping: float, alike: bool) -> None:
        """`recent` holds the largest residuals seen lately. `alike` says that one class stands for all."""
        self._objective, self._recent, self._damping = objective, recent, damping
        n_classes, width = objective.shape
        self._whole = n_classes * width**2 <= BLOCK_VALUES and width**2 <= BLOCK_VALUES / 8
        self._factors = np.array(pool.run(self._factor, range(1 if alike else n_classes)))

    def _factor(self, c: int) -> Array:
        objective = self._objective
        weights, sizes = objective.weights, np.abs(objective.residuals[c])
        curvatures = np.maximum(sizes - sizes * sizes / (weights + np.float32(1e-30)), 0)
        # A row that is safe now but was not a few steps ago is a wall, which the next step must not hit.
        curvatures += FADE * np.maximum(np.minimum(self._recent[c], weights / 4) - curvatures, 0)
        floor = objective.penalty + self._damping + 1e-12
        if not self._whole:
            return (floor + curvatures.sum()) ** -0.5
        wanted = max(LEAST_SAMPLE, SAMPLE_ROWS_A_COLUMN * len(floor))
        picks, chances = _sample(curvatures * objective.norms, wanted)
        rows = objective.rows(picks)
        rows *= np.sqrt(curvatures[picks] / chances)[:, None]
        block = (rows.T @ rows).astype(np.float64)
        diagonal = block.diagonal().copy()
        # Rounding can leave the block of collinear columns just short of positive.
        for ridge in 10.0 ** np.arange(-6, 1):
            np.fill_diagonal(block, diagonal * (1 + ridge) + floor)
            root, failed = lapack.dpotrf(block)
            if not failed:
                break
        return lapack.dtrtri(root)[0].astype(np.float32)

    def __call__(self, gradient: Array) -> Array:
        # Adding one vector to every class changes no probability, and at the optimum their sum is 0.
        shared = len(gradient) > 1
        gradient = gradient - gradient.mean(axis=0) if shared else gradient
        if self._whole:
            half = gradient.astype(np.float32)[:, None] @ self._factors
            step = (half @ self._factors.mT)[:, 0].astype(np.float64)
        else:
            step = gradient * self._factors**2
        return step - step.mean(axis=0) if shared else step


def _sample(importances: Array, count: int) -> tuple[Array, Array]:
    """About `count` rows, evenly spaced by importance, and the chance that each had."""
    chances = importances + np.float32(1e-30)
    for _ in range(3):  # a chance cannot pass 1, so its excess is shared out again
        chances = np.minimum(chances / chances.sum() * count, 1)
    ends = np.cumsum(chances.astype(np.float64))
    picks = np.searchsorted(ends, np.arange(0.5, ends[-1]))
    return picks, chances[picks]


def _direction(
    gradient: Array, steps: deque[tuple[Array, Array, float]], precondition: _Preconditioner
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


def _minimise(objective: _Objective, point: Array, tol: float, max_iter: int) -> tuple[Array, int, bool]:
    value, gradient = objective(point)
    values, recent = [value], np.zeros_like(objective.residuals)
    steps: deque[tuple[Array, Array, float]] = deque(maxlen=MEMORY)
    refreshed = due = 0
    for iteration in range(max_iter):
        # When a step gains a hundredth of the one before, a new preconditioner is not worth its cost.
        racing = iteration >= 2 and values[-2] - value < 0.01 * (values[-3] - values[-2])
        if iteration >= due and not racing:
            # Damping in step with progress bounds the move along directions that have almost no curvature.
            damping = max(values[refreshed] - value, 0) / max(iteration - refreshed, 1)
            precondition = _Preconditioner(objective, recent, damping, alike=not point.any())
            refreshed, due = iteration, iteration + min(max(iteration, 4), REFRESH)
            recent *= FADE
            steps.clear()
        direction = _direction(gradient, steps, precondition)
        fall = float(np.vdot(gradient, direction))
        if fall <= tol**2 * value or (iteration >= MEMORY and values[-MEMORY - 1] - value <= tol * value):
            return point, iteration, True
        for _ in range(30):
            new_value, new_gradient = objective(point - direction)
            ceiling = np.float32(WALL_HEIGHT * value / recent.shape[1])
            np.maximum(recent, np.minimum(np.abs(objective.residuals), ceiling), out=recent)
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
        objective = _Objective(readable(X), labels, weights / scale, len(classes), C * scale, intercept)
        point = np.zeros(objective.shape) if start is None else objective.point_of(start)
        point, iterations, converged = _minimise(objective, point, tol, max_iter)
        model = objective.model_at(point, classes)
        if axes is not None:
            coefficients = model.coefficients @ components
            model = replace(
                model, coefficients=coefficients, intercepts=model.intercepts - coefficients @ axes.mean
            )
    return LogisticFit(model, iterations, converged)
