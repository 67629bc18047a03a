"""Roughly the inverse Hessian of logistic regression, in as much detail as the fit can afford.

The best is a block for each class, which whitens the rows that the class is unsure about. One block
shared by all is cheaper, and a diagonal is free. The coupling between classes is left to L-BFGS.
"""

import numpy as np
from scipy.linalg import lapack

from fewer.arrays import Array
from fewer.classify.softmax import Objective
from fewer.kernels import pool

SAMPLE_ROWS_A_COLUMN = 8
LEAST_SAMPLE = 1024
MOST_BLOCK_VALUES = 2**27
# Blocks may cost as much as the steps so far and this many more.
CREDIT = 30
STEP_OVERHEAD = 5e7  # the arithmetic that a step's Python is worth
LONGEST_USE = 30  # steps, unless the blocks cost more than that
# A row's earlier residuals count, up to this many times the mean loss, and fade by this much a refresh.
WALL_HEIGHT, FADE = 10, 0.3


class Preconditioner:
    """Multiplies gradients by the estimate. What it can afford is counted in arithmetic, never timed."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._recent = objective, np.zeros_like(objective.residuals)
        (n_classes, width), n_rows = objective.shape, len(objective.X)
        self._sample_size = min(n_rows, max(LEAST_SAMPLE, SAMPLE_ROWS_A_COLUMN * width))
        step = 4 * n_classes * width * (n_rows + 1000) + STEP_OVERHEAD
        self._steps_a_block = width**2 * (self._sample_size + 6 * width) / step
        self.due = 0

    def observe(self, value: float) -> None:
        """Remember the residuals of the latest evaluation, even if its step is refused."""
        ceiling = np.float32(WALL_HEIGHT * value / self._recent.shape[1])
        np.maximum(self._recent, np.minimum(np.abs(self._objective.residuals), ceiling), out=self._recent)

    def refresh(self, iteration: int, damping: float, alike: bool) -> None:
        """Estimate anew from the latest residuals. `alike` says that the classes do not differ yet."""
        n_classes, width = self._objective.shape
        affordable = min((iteration + CREDIT) / self._steps_a_block, MOST_BLOCK_VALUES / width**2)
        count = n_classes if affordable >= n_classes and not alike else int(affordable >= 1)
        floor = self._objective.penalty + damping + 1e-12
        if count == n_classes:
            self._roots = np.array(pool.run(lambda c: self._root(self._curvatures(c), floor), range(count)))
        else:
            curvatures = np.mean([self._curvatures(c) for c in range(n_classes)], axis=0)
            self._roots = self._root(curvatures, floor) if count else (floor + curvatures.sum()) ** -0.5
        self._recent *= FADE
        self.due = iteration + int(max(min(iteration, LONGEST_USE), 4, count * self._steps_a_block / 2))

    @property
    def has_blocks(self) -> bool:
        return self._roots.ndim > 1

    def _curvatures(self, c: int) -> Array:
        weights, sizes = self._objective.weights, np.abs(self._objective.residuals[c])
        now = np.maximum(sizes - sizes * sizes / (weights + np.float32(1e-30)), 0)
        # A row that is safe now but was not a few steps ago is a wall, which the next step must not hit.
        return now + FADE * np.maximum(np.minimum(self._recent[c], weights / 4) - now, 0)

    def _root(self, curvatures: Array, floor: Array) -> Array:
        """The triangle R for which `R @ R.T` inverts one block."""
        picks, chances = _sample(curvatures * self._objective.norms, self._sample_size)
        rows = self._objective.rows(picks)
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
        several, roots = len(gradient) > 1, self._roots
        gradient = gradient - gradient.mean(axis=0) if several else gradient
        if not self.has_blocks:
            step = gradient * roots**2
        else:
            rows = gradient.astype(np.float32).reshape(*roots.shape[:-2], -1, gradient.shape[1])
            step = (rows @ roots @ roots.mT).reshape(gradient.shape).astype(np.float64)
        return step - step.mean(axis=0) if several else step


def _sample(importances: Array, count: int) -> tuple[Array, Array]:
    """About `count` rows, evenly spaced by importance, and the chance that each had."""
    chances = importances + np.float32(1e-30)
    for _ in range(3):  # a chance cannot pass 1, so its excess is shared out again
        chances = chances / chances.sum() * count
        if chances.max() <= 1:
            break
        np.minimum(chances, 1, out=chances)
    ends = np.cumsum(chances.astype(np.float64))
    picks = np.searchsorted(ends, np.arange(0.5, ends[-1]))
    return picks, chances[picks]
