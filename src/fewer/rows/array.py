"""Rows on the array API: small inputs, which never compile, and arrays of other libraries.

These passes are also the reference that the kernels are tested against.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.rows.base import Nearest, Totals
from fewer.rows.memory import MemoryRows
from fewer.rows.tracker import MemoryTracker

EPSILON = float(np.finfo(np.float64).eps)
FEW_ROWS = 8


class ArrayRows(MemoryRows):
    def take(self, positions: Array) -> Array:
        return self.device.get(self._rows_at(positions)).astype(np.float64, copy=False)

    def subset(self, positions: Array, weights: Array | None) -> Self:
        return type(self)(self._rows_at(positions), weights, self.dtype)

    def _rows_at(self, positions: Array) -> Any:
        if self.device.is_host and not self.values.flags.c_contiguous:
            return self.values[positions]  # NumPy's take would first copy the whole array
        return self.device.xp.take(self.values, self.device.put(positions, np.int64), axis=0)

    def _stacked(self, more: Array) -> Any:
        return self.device.xp.concat(
            [self.device.cast(self.values, self.dtype), self.device.put(more, self.dtype)]
        )

    def _squared_distances(self, centers: Array) -> Callable[[slice], Any]:
        device, origin = self.device, centers.mean(axis=0)
        shifted = centers - origin
        # With each row's squared length and a 1 beside it, one product gives the whole distance.
        extra = [np.ones(len(centers)), np.vecdot(shifted, shifted)]
        matrix = device.put(np.vstack([-2 * shifted.T, *extra]), np.float64)

        def job(span: slice) -> Any:
            block = self._deviations(span, origin, np.float64)
            squares = device.row_squares(block)[:, None]
            return device.xp.concat([block, squares, device.xp.ones_like(squares)], axis=1) @ matrix

        return job

    def normalized(self) -> Self:
        xp, result = self.device.xp, self.device.empty(self.shape, self.dtype)

        def job(span: slice) -> None:
            block = self._deviations(span, None, np.float64)
            lengths = xp.sqrt(self.device.row_squares(block))
            if not self.device.all_finite(lengths):
                self.refuse_non_finite()
            factors = 1 / xp.where(lengths > 0, lengths, xp.ones_like(lengths))
            result[span, :] = self.device.cast(block * factors[:, None], self.dtype)

        pool.run(job, self.blocks(8 * self.shape[1]))
        return type(self)(result, self.weights, self.dtype)

    def tracker(self, n_clusters: int) -> MemoryTracker:
        return ArrayTracker(self, n_clusters)

    def nearest(self, centers: Array) -> Nearest:
        if self.shape[0] <= FEW_ROWS and self.device.is_host and (found := self._nearest_of_few(centers)):
            return found
        tracker = ArrayTracker(self, len(centers))
        tracker.update(centers.astype(np.float64))
        return Nearest(tracker.labels, self.device.put(tracker.distances(), np.float64))

    @np.errstate(over="ignore", invalid="ignore")
    def _nearest_of_few(self, centers: Array) -> Nearest | None:
        """For so few rows, shifting the centres would be most of the work. None if a score is not finite."""
        X = self.values.astype(centers.dtype, copy=False)
        center_squares = np.vecdot(centers, centers)
        scores, precision = center_squares / 2 - X @ centers.T, np.finfo(centers.dtype)
        errors = (X.shape[1] + 4) * precision.eps * (
            center_squares + np.vecdot(X, X)[:, None]
        ) + precision.tiny
        if not np.isfinite(errors.sum()):
            return None
        rows, near = np.nonzero(scores - errors <= (scores + errors).min(axis=1, keepdims=True))
        gaps, squares = (
            np.subtract(self.values[rows], centers[near], dtype=np.float64),
            np.full(scores.shape, np.inf),
        )
        squares[rows, near] = np.vecdot(gaps, gaps)
        return Nearest(squares.argmin(axis=1).astype(np.int32), squares.min(axis=1))

    @np.errstate(over="ignore", invalid="ignore")
    def prepare(self, span: slice) -> tuple[Any, Any, Any, Any]:
        """A block in float64: as it is, shifted and transposed, its rounding margins, and weighted."""
        device, xp = self.device, self.device.xp
        block = self._deviations(span, None, np.float64)
        shifted = block - device.put(self.typical, np.float64)
        squares = device.row_squares(shifted)
        if not device.all_finite(8 * squares):
            self.refuse_non_finite()
        margins = 16 * (self.shape[1] + 8) * EPSILON * squares
        # A last column of ones makes the product that sums the rows sum their weights too.
        weighted = xp.concat([block, xp.ones_like(block[:, :1])], axis=1)
        if self.weights is not None:
            weighted *= device.put(self.weights[span, None], np.float64)
        return block, shifted.T, margins, weighted

    @cached_property
    def prepared(self) -> tuple[Any, Any, Any, Any]:
        return self.prepare(slice(0, self.shape[0]))


class ArrayTracker(MemoryTracker):
    rows: ArrayRows

    def __init__(self, rows: ArrayRows, n_clusters: int) -> None:
        self.rows = rows
        self._distances: Array | None = None
        self._errors: Array | None = None
        self._blocks = rows.blocks(8 * max(n_clusters, rows.shape[1]), 2**22)
        self._numbers = rows.device.put(np.arange(n_clusters), np.float64)
        self._rounding = 4 * (rows.shape[1] + 8) * EPSILON

    def _prepared(self, span: slice) -> tuple[Any, Any, Any, Any]:
        return self.rows.prepared if len(self._blocks) == 1 else self.rows.prepare(span)

    def update(self, centers: Array) -> Totals:
        device, xp = self.rows.device, self.rows.device.xp
        self.centers, self._distances, self._errors = centers, None, None
        shifted = device.put(centers - self.rows.typical, np.float64)
        half_squares = 0.5 * xp.vecdot(shifted, shifted)[:, None]
        parts, totals = [], 0
        for span in self._blocks:
            block, transposed, margins, weighted = self._prepared(span)
            scores = half_squares - shifted @ transposed
            best = xp.min(scores, axis=0)
            near = scores <= best + (margins + self._rounding * xp.abs(best))
            members = device.cast(near, np.float64)
            if xp.count_nonzero(near) != block.shape[0]:
                self._settle(block, members)
            parts.append(self._numbers @ members)
            totals = totals + members @ weighted
        labels = device.cast(parts[0] if len(parts) == 1 else xp.concat(parts), np.int32)
        moved = self.rows.shape[0] if self.labels is None else int(xp.count_nonzero(labels != self.labels))
        self.labels, gathered = labels, device.get(totals)
        return Totals(gathered[:, :-1], gathered[:, -1], moved)

    def _settle(self, block: Any, members: Any) -> None:
        """Leave one centre to each row that rounding left with several, by direct differences."""
        device, xp = self.rows.device, self.rows.device.xp
        tied = xp.sum(members, axis=0) != 1
        rows = block[tied]
        centers = device.put(self.centers, np.float64)
        step = max(1, 2**18 // self.centers.size)
        gaps = (rows[span, :][:, None, :] - centers for span in pool.spans(rows.shape[0], step))
        labels = xp.concat([xp.argmin(xp.sum(gap * gap, axis=2), axis=1) for gap in gaps])
        chosen = device.cast(self._numbers[:, None] == device.cast(labels, np.float64), np.float64)
        members[xp.broadcast_to(tied, members.shape)] = xp.reshape(chosen, (-1,))

    def distances(self) -> Array:
        if self._distances is None:
            device, centers = self.rows.device, self.rows.device.put(self.centers, np.float64)
            gaps = (
                self._prepared(span)[0] - device.xp.take(centers, self.labels[span], axis=0)
                for span in self._blocks
            )
            self._distances = np.concatenate([device.get(device.row_squares(gap)) for gap in gaps])
        return self._distances

    def errors(self) -> Array:
        if self._errors is None:
            self._errors = super().errors()
        return self._errors
