"""Fitting RBF support vector machines, one for each pair of classes.

The problem is LIBSVM's, with signed duals: maximise `signs @ duals - duals @ K @ duals / 2` with each
dual between its bounds and all summing to 0. It is solved when no dual that may rise has a slope
more than the tolerance above that of one that may fall.

Each round picks the rows that look most wrong, solves for those alone in the same way, and brings
the other slopes up to date. So a set's kernel values are paid for only by the net change of its
duals, and the innermost set is small enough for SMO on a dense matrix.
"""

import threading
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.classify.layout import padded, readable
from fewer.classify.rbf import CachedKernel, Kernel, Points
from fewer.classify.result import SVMModel
from fewer.kernels import pool
from fewer.kernels.classify.svm import optimise_pairs
from fewer.kernels.simd import aligned

DENSE_ROWS = 2048
LEAST_WORKING_ROWS = 512
STEPS_A_CALL = 100_000
# An inner solve stops at this share of the outer gap, since the slopes outside it are about to change.
INNER_GAP = 0.05
LEAST_TOLERANCE = 1e-9


class SVMFit(NamedTuple):
    model: SVMModel
    support: Array
    """The row of X that each support vector is."""
    steps: Array
    """SMO steps for each pair of classes."""


@dataclass
class _Solver:
    points: Points
    abandoned: threading.Event
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    steps: int = 0

    def solve(
        self, members: Array, slopes: Array, duals: Array, bounds: Array, tol: float, room: Array
    ) -> Array:
        """Move `duals` in place to within `tol` of the optimum, and return the slopes there."""
        size, (lower, upper) = len(members), bounds
        own_room, inner_room = room[: len(room) * 3 // 4], room[len(room) * 3 // 4 :]
        wide = self.points.is_wide
        kernel = CachedKernel(self.points, members, own_room) if wide else Kernel(self.points, members)
        sums = padded(slopes, np.float64)
        slopes = sums[:size]
        while not self.abandoned.is_set():
            rising, falling = (
                np.where(duals < upper, slopes, -np.inf),
                np.where(duals > lower, slopes, np.inf),
            )
            gap = rising.max() - falling.min()
            if not gap >= tol:
                break
            level = _level(slopes, duals, bounds)
            chosen = self._choose(rising - level, level - falling, started=bool(duals.any()))
            moved = duals[chosen]
            inner_tol = tol / 2 if len(chosen) == size else max(tol / 2, gap * INNER_GAP)
            inner = members[chosen], slopes[chosen] - level, moved, bounds.take(chosen, axis=1), inner_tol
            if len(chosen) > DENSE_ROWS:
                self.solve(*inner, inner_room)
            else:
                self._solve_densely(*inner)
            changes = duals[chosen] - moved
            if not len(changed := np.flatnonzero(changes)):
                break  # what is left of the gap is below the precision of the duals
            duals[chosen] = moved
            kernel.add_rows(chosen[changed], changes[changed], sums)
        return slopes

    def _solve_densely(self, members: Array, slopes: Array, duals: Array, bounds: Array, tol: float) -> None:
        gram = Kernel(self.points, members).matrix()
        slopes, scratch = padded(slopes, np.float32), aligned((3, gram.shape[1]), np.float32)
        self.steps += optimise_pairs(gram, slopes, duals, *bounds, tol, STEPS_A_CALL, scratch)

    def _choose(self, too_high: Array, too_low: Array, started: bool) -> Array:
        """The next working set: the free rows, then the most wrong, then those nearest to being wrong."""
        size = len(too_high)
        if size <= 2 * LEAST_WORKING_ROWS:
            return np.arange(size)
        free = np.flatnonzero(np.isfinite(too_high) & np.isfinite(too_low))
        # Cached rows make a round cheap, and then the working set's own kernel is what costs.
        count = max(LEAST_WORKING_ROWS, size // (16 if self.points.is_wide else 4))
        count = min(max(count, min(2 * len(free), max(DENSE_ROWS, size // 3))), size // 2)
        # The worst rows lie together and would correct one another, so chance spreads the choice.
        priority = self.random.random(size)
        if started:
            wrongness = np.maximum(too_high, too_low)
            priority = np.where(wrongness > 0, wrongness * priority**2, wrongness)
            priority[free[np.argsort(-priority[free])[: count // 2]]] = np.inf
        priority[[too_high.argmax(), too_low.argmax()]] = np.inf
        return np.sort(np.argpartition(-priority, count)[:count])


def _level(slopes: Array, duals: Array, bounds: Array) -> float:
    """The slope that all free duals share at the optimum, which is the intercept."""
    may_fall, may_rise = duals > bounds[0], duals < bounds[1]
    if (free := may_fall & may_rise).any():
        return float(slopes[free].mean())
    if not (may_fall.any() and may_rise.any()):  # a class has no rows, and the other always wins
        return float(may_rise.any()) - float(may_fall.any())
    return float(slopes[may_rise].max() + slopes[may_fall].min()) / 2


def fit_svm(
    X: Array, classes: Array, labels: Array, costs: Array, gamma: float, *, tol: float, cache_bytes: int
) -> SVMFit:
    """Fit to rows whose `labels` index `classes`. A row's cost is C times its weight."""
    X = readable(X)
    points = Points.of(X, gamma, costs.max())
    by_class = [np.flatnonzero((labels == label) & (costs > 0)) for label in range(len(classes))]
    pairs = list(combinations(range(len(classes)), 2))
    # With many pairs each thread takes its own. With few, all threads work on one after another.
    side_by_side = len(pairs) >= 2 * pool.thread_count()
    room_size = min(cache_bytes // 4 // (pool.thread_count() if side_by_side else 1), 2 * len(X) ** 2)
    duals, abandoned, mine = np.zeros((len(classes) - 1, len(X))), threading.Event(), threading.local()

    def fit_pair(pair: tuple[int, int]) -> tuple[float, int]:
        first, second = (by_class[label] for label in pair)
        members = np.concatenate([first, second])
        if not len(members):
            return 0.0, 0
        if not hasattr(mine, "room"):
            mine.room = aligned((room_size * points.is_wide,), np.float32)
        signs = np.repeat([1.0, -1.0], [len(first), len(second)])
        bounds = np.array([signs < 0, signs > 0]) * signs * costs[members]
        solver, found = _Solver(points, abandoned), np.zeros(len(members))
        slopes = solver.solve(members, signs, found, bounds, max(tol, LEAST_TOLERANCE), mine.room)
        duals[pair[1] - 1, first], duals[pair[0], second] = found[: len(first)], found[len(first) :]
        return _level(slopes, found, bounds), solver.steps

    try:
        fits = pool.run(fit_pair, pairs) if side_by_side else [fit_pair(pair) for pair in pairs]
    finally:
        abandoned.set()  # after Ctrl-C, the other threads must not finish their pairs
    intercepts, steps = (np.array(values) for values in zip(*fits, strict=True))
    used = np.count_nonzero(duals, axis=0) > 0
    supports = [rows[used[rows]] for rows in by_class]
    support, counts = np.concatenate(supports), np.array([len(rows) for rows in supports])
    return SVMFit(SVMModel(classes, gamma, X[support], counts, duals[:, support], intercepts), support, steps)
