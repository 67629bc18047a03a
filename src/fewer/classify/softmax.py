"""The objective of logistic regression, on standardised columns with the penalty rescaled to match."""

import numpy as np

from fewer.arrays import Array
from fewer.classify.layout import Layout, padded
from fewer.classify.result import LogisticModel
from fewer.kernels import pool
from fewer.kernels.classify.logistic import COLUMN_STEP, GROUP, loss_and_gradient, loss_scratch
from fewer.kernels.classify.vectors import LOG2_E
from fewer.kernels.simd import LANES, aligned
from fewer.rows.dense import FEW_COLUMNS, DenseRows

JOB_WORK = 2**23  # multiply-adds


class Objective:
    """The rows in panels, the intercept's column of ones among them, and the loss on them."""

    def __init__(
        self, X: Array, labels: Array, weights: Array, n_classes: int, C: float, intercept: bool
    ) -> None:
        # With few columns, the compiled pass for the whole scatter matrix is the quicker one.
        moments = DenseRows(X).scatter() if X.shape[1] <= FEW_COLUMNS else DenseRows(X).moments()
        squares = moments.variances + (0 if intercept else moments.mean**2)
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
