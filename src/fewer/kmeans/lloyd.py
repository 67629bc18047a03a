"""Lloyd's iteration: plain, to compare with other libraries step for step, and with momentum."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.rows.base import Rows, Totals, Tracker

EPSILON = float(np.finfo(np.float64).eps)
MOMENTUM = 0.75


@dataclass
class Clustering:
    """Centres on some rows, whose labels are those of the last `move_to`."""

    rows: Rows
    spherical: bool
    tracker: Tracker
    centers: Array
    totals: Totals
    all_rows_placed: bool = False
    """Every row lies on a centre, so that empty clusters cannot be mended."""

    @classmethod
    def start(cls, rows: Rows, centers: Array, spherical: bool, tracker: Tracker | None = None) -> Clustering:
        tracker, centers = tracker or rows.tracker(len(centers)), _storable(centers, rows, spherical)
        return cls(rows, spherical, tracker, centers, tracker.update(centers))

    @classmethod
    def from_labels(cls, rows: Rows, labels: Array, n_clusters: int, spherical: bool) -> Clustering:
        """Start from the means of clusters that were found elsewhere."""
        tracker = rows.tracker(n_clusters)
        sums, weights, _ = tracker.start_from(labels)
        centers = _storable(sums / np.where(weights > 0, weights, 1)[:, None], rows, spherical)
        return cls(rows, spherical, tracker, centers, tracker.update(centers))

    def move_to(self, centers: Array) -> None:
        self.centers = _storable(centers, self.rows, self.spherical)
        self.totals = self.tracker.update(self.centers)

    @property
    def inertia(self) -> float:
        return float(self.tracker.errors().sum())

    def means(self) -> Array:
        """Where each centre should be for its rows. Empty ones go to the rows that are worst served."""
        weights = self.totals.weights
        if self.is_filled:
            return self.totals.sums / weights[:, None]
        means = np.divide(self.totals.sums, weights[:, None], self.centers.copy(), where=weights[:, None] > 0)
        farthest, reach, pure = self._farthest()
        means[pure] = farthest[pure]
        donors = np.argsort(-reach, kind="stable")
        # Rows of one direction still differ by the rounding of their scaling, which no centre can follow.
        least = self._rounding**2 * self.spherical
        donors = donors[((reach > least) & ~pure)[donors]]
        self.all_rows_placed = not len(donors)
        for empty, donor in zip(np.flatnonzero(weights == 0), donors, strict=False):
            means[empty] = farthest[donor]
        return means

    def sure_gain(self, means: Array) -> float:
        """What moving the centres to `means` would take from the inertia, before any row follows."""
        strides = (_storable(means, self.rows, True) if self.spherical else means) - self.centers
        return float(self.totals.weights @ np.vecdot(strides, strides))

    @property
    def _rounding(self) -> float:
        """The relative error of a mean, and on a sphere of the scaling."""
        scaling = 4 * float(np.finfo(self.rows.dtype).eps) * self.spherical
        return max(EPSILON * min(self.rows.shape[0], 2**18), scaling)

    def _farthest(self) -> tuple[Array, Array, Array]:
        """Also which clusters are copies of one row, missed only by the rounding of their mean."""
        farthest, reach = self.tracker.farthest()
        close = (np.abs(farthest - self.centers) <= self._rounding * np.abs(self.centers)).all(axis=1)
        level = np.isclose(self.tracker.errors(), reach * self.totals.weights, rtol=1e-6, atol=0)
        return farthest, reach, close & level & (reach >= 0)

    @property
    def is_filled(self) -> bool:
        return np.count_nonzero(self.totals.weights) == len(self.centers)

    @property
    def has_mendable_gaps(self) -> bool:
        return not (self.all_rows_placed or self.is_filled)

    def finish(self) -> None:
        """Leave no cluster empty that need not be, and put centres exactly on duplicated rows."""
        for _ in range(len(self.centers)):
            if not self.has_mendable_gaps:
                break
            self.move_to(self.means())
        errors = self.tracker.errors()
        slight = 1e-19 * self.totals.weights * np.vecdot(self.centers, self.centers)
        if np.any((errors > 0) & (errors < slight)):
            farthest, _, pure = self._farthest()
            self.move_to(np.where(pure[:, None], farthest, self.centers))


def _storable(centers: Array, rows: Rows, spherical: bool) -> Array:
    """The centres as the result will hold them, so that the labels are true for that result."""
    if spherical:
        lengths = np.sqrt(np.vecdot(centers, centers))
        centers = centers / np.where(lengths > 0, lengths, 1)[:, None]
    return centers.astype(rows.dtype, copy=False).astype(np.float64, copy=False)


def plain(
    state: Clustering, max_iter: int, least_shift: float, on_step: Callable[[], object] | None = None
) -> tuple[int, bool]:
    """Iterate until no row moves or the centres barely do. Steps are counted as scikit-learn does."""
    for step in range(1, max_iter + 1):
        before = state.centers
        state.move_to(state.means())
        if on_step:
            on_step()
        if not state.has_mendable_gaps:
            if least_shift and np.sum((state.centers - before) ** 2) <= least_shift:
                return step, True
            if not state.totals.moved:
                return min(step + (not np.array_equal(state.centers, before)), max_iter), True
    return max_iter, False


def accelerated(
    state: Clustering, max_iter: int, least_gain: float, on_step: Callable[[int], object] | None = None
) -> tuple[int, bool]:
    """Iterate with momentum, until a step takes no more than `least_gain` from the inertia.

    Lloyd's centres creep the same way for many steps, so each is sent on past its mean. A step
    that does harm drops the momentum, and the last step has none.
    """
    means, momentum = state.means(), 0.0
    stride, weights = means, state.totals.weights
    origin = 0.0 if state.spherical else weights @ means / weights.sum()
    last = 8 * state.sure_gain(means) < least_gain  # centres that are all but still need only the last step
    for step in range(1, max_iter + 1):
        before = state.totals.weights.copy()
        last = last or step == max_iter
        if last:
            momentum = 0.0
        state.move_to(means + momentum * stride if momentum else means)
        if on_step:
            on_step(step)
        if not (momentum or state.has_mendable_gaps) and (last or not state.totals.moved):
            return step, step < max_iter or not state.totals.moved
        previous, means = means, state.means()
        stride, gaps = means - previous, state.has_mendable_gaps
        gain = _gain(state, before, previous - origin, stride) if state.totals.moved else 0.0
        if gain < 0 or gaps:
            last, momentum = bool(least_gain) and not (momentum or gaps), 0.0
        elif gain <= least_gain:
            last, momentum = bool(least_gain), 0.0
        else:
            # The first strides are long and soon over, so the momentum builds up.
            momentum = min(MOMENTUM, momentum + 0.3)
    return max_iter, False


def _gain(state: Clustering, before: Array, offsets: Array, stride: Array) -> float:
    """How much the inertia about the means fell, from the clusters' weights and their means' stride.

    `offsets` lead to the earlier means from the mean of all rows, or on a sphere from its centre.
    """
    weights, moved, squares = state.totals.weights, offsets + stride, np.vecdot(offsets, offsets)
    if state.spherical:
        return 2 * float(weights @ np.sqrt(np.vecdot(moved, moved)) - before @ np.sqrt(squares))
    # The spread between the clusters rises by as much as the inertia falls.
    moved += offsets
    gain = float(weights.dot(np.vecdot(stride, moved)) + squares.dot(weights - before))
    return gain if math.isfinite(gain) else 0.0
