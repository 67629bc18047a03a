"""Rows on the array API: small inputs, which never compile, and arrays of other libraries.

These passes are also the reference that the kernels are tested against.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.rows.base import Nearest, Totals
from fewer.rows.linear import LinearRows
from fewer.rows.tracker import MemoryTracker

EPSILON = float(np.finfo(np.float64).eps)
FEW_ROWS = 8


class ArrayRows(LinearRows):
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

        self.device.run(job, self.blocks(8 * self.shape[1]))
        return type(self)(result, self.weights, self.dtype)

    def tracker(self, n_clusters: int) -> MemoryTracker:
        return ArrayTracker(self, n_clusters)

    def labels(self, centers: Array) -> Any:
        if found := self._nearest_of_few(centers):
            return found.labels
        return ArrayTracker(self, len(centers)).labels_for(centers)

    def nearest(self, centers: Array) -> Nearest:
        if found := self._nearest_of_few(centers):
            return found
        labels = self.labels(centers)
        return Nearest(labels, self.squares_to(centers, labels))

    def squares_to(self, centers: Array, labels: Any) -> Any:
        """Each row's squared distance to the centre that its label names, in float64 on the device."""
        device, on_device = self.device, self.device.put(centers, np.float64)
        parts = []
        for span in self.blocks(8 * self.shape[1]):
            gaps = device.xp.take(on_device, labels[span], axis=0)
            gaps -= self._deviations(span, None, np.float64)
            parts.append(device.row_squares(gaps))
        return device.joined(parts)

    @np.errstate(over="ignore", invalid="ignore")
    def _nearest_of_few(self, centers: Array) -> Nearest | None:
        """For a few finite rows on the host, where shifting the centres would be most of the work."""
        if self.shape[0] > FEW_ROWS or not self.device.is_host:
            return None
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
        """A block in float64: as it is, shifted, its rounding margins, and weighted.

        The shifted and the weighted are transposed, which halves the time of their products.
        """
        device, block = self.device, self._deviations(span, None, np.float64)
        # A last line of ones makes the product that sums the rows sum their weights too.
        weighted = device.empty((self.shape[1] + 1, block.shape[0]), np.float64)
        weighted[:-1, :], weighted[-1, :] = block.T, 1.0
        shifted = weighted[:-1, :] - device.put(self.typical[:, None], np.float64)
        squares = device.column_squares(shifted)
        if not device.all_finite(8 * squares):
            self.refuse_non_finite()
        margins = 16 * (self.shape[1] + 8) * EPSILON * squares
        if self.weights is not None:
            weighted *= device.put(self.weights[span], np.float64)
        return block, shifted, margins, weighted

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

    def _memberships(self, centers: Array) -> Iterator[tuple[Any, Any]]:
        """For each block: centres × rows with a 1 at each row's nearest, and the weighted rows."""
        device, xp = self.rows.device, self.rows.device.xp
        on_device = device.put(centers, np.float64)
        shifted = on_device - device.put(self.rows.typical, np.float64)
        half_squares = 0.5 * xp.vecdot(shifted, shifted)[:, None]
        for span in self._blocks:
            block, transposed, margins, weighted = self._prepared(span)
            scores = half_squares - shifted @ transposed
            best = xp.min(scores, axis=0)
            near = scores <= best + (margins + self._rounding * xp.abs(best))
            members = device.cast(near, np.float64)
            if xp.count_nonzero(near) != block.shape[0]:
                self._settle(block, on_device, members)
            yield members, weighted

    def labels_for(self, centers: Array) -> Any:
        """Each row's nearest centre, leaving the tracker as it is."""
        parts = [self._numbers @ members for members, _ in self._memberships(centers)]
        return self.rows.device.cast(self.rows.device.joined(parts), np.int32)

    def update(self, centers: Array) -> Totals:
        self.centers = centers
        return self._gathered(self._memberships(centers))

    def start_from(self, labels: Any) -> Totals:
        return self._gathered((self._members(labels[span]), self._prepared(span)[3]) for span in self._blocks)

    def _members(self, labels: Any) -> Any:
        device = self.rows.device
        return device.cast(self._numbers[:, None] == device.cast(labels, np.float64), np.float64)

    def _gathered(self, memberships: Iterator[tuple[Any, Any]]) -> Totals:
        device, parts, totals = self.rows.device, [], 0
        for members, weighted in memberships:
            parts.append(self._numbers @ members)
            totals = totals + members @ weighted.T
        before, self.labels = self.labels, device.cast(device.joined(parts), np.int32)
        moved = self.rows.shape[0] if before is None else int(device.xp.count_nonzero(self.labels != before))
        self._distances, self._errors, gathered = None, None, device.get(totals)
        return Totals(gathered[:, :-1], gathered[:, -1], moved)

    def _settle(self, block: Any, centers: Any, members: Any) -> None:
        """Leave one centre to each row that rounding left with several, by direct differences."""
        device, xp = self.rows.device, self.rows.device.xp
        tied = xp.sum(members, axis=0) != 1
        rows = block[tied]
        step = max(1, device.block_bytes(2**21) // (8 * centers.shape[0] * centers.shape[1]))
        gaps = (rows[span, :][:, None, :] - centers for span in pool.spans(rows.shape[0], step))
        labels = xp.concat([xp.argmin(xp.sum(gap * gap, axis=2), axis=1) for gap in gaps])
        members[xp.broadcast_to(tied, members.shape)] = xp.reshape(self._members(labels), (-1,))

    def distances(self) -> Array:
        if self._distances is None:
            self._distances = self.rows.device.get(self.rows.squares_to(self.centers, self.labels))
        return self._distances

    def errors(self) -> Array:
        if self._errors is None:
            self._errors = super().errors()
        return self._errors
