"""The RBF kernel between rows, computed as needed or kept in a bounded cache."""

import math
from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.classify.layout import Layout, padded, panel_count, readable
from fewer.classify.result import SVMModel
from fewer.kernels import pool
from fewer.kernels.classify import svm
from fewer.kernels.classify.vectors import LOG2_E
from fewer.kernels.simd import LANES, aligned, read_only
from fewer.rows.dense import DenseRows

# Multiply-adds in one job: about a millisecond's worth.
JOB_WORK = 2**27
# An exponential costs as much as this many columns.
EXP_COLUMNS = 24
# With fewer columns, computing a kernel value again is as quick as fetching it.
CACHED_COLUMNS = 64
LEAST_CACHED_ROWS = 48


@dataclass(frozen=True)
class Points:
    """Rows centred and scaled so that the kernel is `2 ** (-distance² / 2)`, without constant columns."""

    layout: Layout
    rows: Array
    halves: Array
    """Half of each row's squared norm."""

    @classmethod
    def of(cls, X: Array, gamma: float, largest_dual: float) -> Points:
        """Lay out a `readable` X, in float32 if that is precise enough for duals of this size."""
        moments = DenseRows(X).moments()
        columns = np.flatnonzero(moments.scatter) if moments.scatter.any() else np.arange(1)
        factors = np.full(len(columns), math.sqrt(2 * gamma * LOG2_E))
        # The exponent is a difference of squared norms, and the duals multiply its rounding error.
        typical = gamma * moments.scatter.sum() / len(X)
        for dtype in (np.float32, np.float64)[int(typical * max(largest_dual, 10) > 1e3) :]:
            layout = Layout(columns, moments.mean[columns], factors, dtype)
            rows = layout.rows(X, np.arange(len(X)))
            halves = np.einsum("ij,ij->i", rows, rows) / 2
            if halves.max() < 1e4:
                break
        return cls(layout, read_only(rows), halves)

    @property
    def is_wide(self) -> bool:
        return self.rows.shape[1] >= CACHED_COLUMNS


class Kernel:
    """The kernel among some of the points, which are its members."""

    def __init__(self, points: Points, members: Array) -> None:
        width = points.rows.shape[1]
        same = Layout(np.arange(width), np.zeros(width), np.ones(width), points.rows.dtype)
        self.points, self.members = points, members
        self._panels = same.panels(points.rows, members), padded(points.halves[members], points.rows.dtype)

    def _operands(self, picks: Array) -> tuple[Array, ...]:
        return self.points.rows, self.points.halves, self.members[picks], *self._panels

    def _spans(self, n_picks: int, columns: int) -> list[slice]:
        return pool.spans(panel_count(len(self.members)), 1 + JOB_WORK // (n_picks * LANES * columns))

    def write_rows(self, picks: Array, out: Array, slots: Array) -> None:
        """Write each pick's kernel with every member into its slot of `out`."""
        operands = self._operands(picks)
        spans = self._spans(len(picks), self.points.rows.shape[1] + EXP_COLUMNS)
        pool.run(lambda span: svm.kernel_rows(*operands, span.start, span.stop, out, slots, 0), spans)

    def matrix(self) -> Array:
        everyone = np.arange(len(self.members))
        out = aligned((len(everyone), panel_count(len(everyone)) * LANES), np.float32)
        self.write_rows(everyone, out, everyone)
        return out

    def add_rows(self, picks: Array, weights: Array, sums: Array) -> None:
        """Add `weights @ kernel[picks]` to the `padded` sums."""
        operands = self._operands(picks)
        column = np.arange(len(picks) + 1), np.zeros(len(picks), np.intp), weights, sums[None]
        spans = self._spans(len(picks), self.points.rows.shape[1] + EXP_COLUMNS)
        pool.run(
            lambda span: svm.add_kernel_sums(*operands, span.start, span.stop, *column, svm.sums_scratch()),
            spans,
        )


class CachedKernel(Kernel):
    """Keeps the rows used most recently. The size of its room changes no sum, not even by rounding."""

    def __init__(self, points: Points, members: Array, room: Array) -> None:
        super().__init__(points, members)
        length = panel_count(len(members)) * LANES
        if len(room) < LEAST_CACHED_ROWS * length:
            room = aligned((LEAST_CACHED_ROWS * length,), np.float32)
        capacity = min(len(room) // length, len(members))
        self._stored = room[: capacity * length].reshape(capacity, length)
        self._owners, self._last_used = np.full(capacity, -1), np.zeros(capacity, np.intp)
        self._slots, self._clock = np.full(len(members) + 1, -1), 0  # the last takes the owner -1

    def add_rows(self, picks: Array, weights: Array, sums: Array) -> None:
        for batch in pool.spans(len(picks), len(self._stored)):
            self._add_stored(self._fetch(picks[batch]), weights[batch], sums)

    def _add_stored(self, slots: Array, weights: Array, sums: Array) -> None:
        spans = self._spans(len(slots), EXP_COLUMNS)
        pool.run(
            lambda span: svm.add_stored_rows(self._stored, slots, weights, span.start, span.stop, sums), spans
        )

    def _fetch(self, picks: Array) -> Array:
        """The slots that hold these rows, after computing those that were absent."""
        self._clock += 1
        slots = self._slots[picks]
        self._last_used[slots[slots >= 0]] = self._clock
        if len(absent := picks[slots < 0]):
            freed = np.argsort(self._last_used, kind="stable")[: len(absent)]
            self._slots[self._owners[freed]] = -1
            self._owners[freed], self._slots[absent], self._last_used[freed] = absent, freed, self._clock
            self.write_rows(absent, self._stored, freed)
        return self._slots[picks]


class Margins:
    """Every pair's decision value from one pass over the support vectors, which the pairs share."""

    def __init__(self, model: SVMModel) -> None:
        self._intercepts = model.intercepts
        self._center = (
            model.vectors[0].astype(np.float64) if len(model.vectors) else np.zeros(model.n_columns)
        )
        vectors = model.vectors if len(model.vectors) else self._center[None]
        self._points = Points.of(readable(vectors), model.gamma, np.abs(model.duals).max(initial=0))
        k = len(model.classes)
        pair_of = np.zeros((k, k), np.intp)
        pair_of[np.triu_indices(k, 1)] = np.arange(len(model.intercepts))
        vector, rival = np.nonzero(model.duals.T)
        own = np.repeat(np.arange(k), model.counts)[vector]
        starts = np.searchsorted(vector, np.arange(len(model.vectors) + 1))
        pairs = (pair_of + pair_of.T)[own, rival + (rival >= own)]
        self._weights = starts, pairs, model.duals[rival, vector].astype(np.float64)
        work = len(vectors) * (model.n_columns + EXP_COLUMNS) + 64 * k * k
        self.block_rows = LANES * (1 + 4 * JOB_WORK // (work * LANES))

    def __call__(self, X: Array) -> Array:
        points, layout, X = self._points, self._points.layout, readable(X)
        panels = layout.panels(X, np.arange(len(X)))
        # A column that is constant among the support vectors adds the same to every distance.
        beyond = np.delete(X, layout.columns, axis=1) - np.delete(self._center, layout.columns)
        halves = padded(np.einsum("ij,ij->i", beyond, beyond) * layout.factors[0] ** 2 / 2, layout.dtype)
        halves += np.einsum("pjl,pjl->pl", panels, panels).ravel() / 2
        sums = aligned((len(self._intercepts), len(halves)), np.float64)
        sums[:] = self._intercepts[:, None]
        vectors = points.rows, points.halves, np.arange(len(self._weights[0]) - 1)
        svm.add_kernel_sums(
            *vectors, panels, halves, 0, len(panels), *self._weights, sums, svm.sums_scratch()
        )
        return sums[:, : len(X)].T
