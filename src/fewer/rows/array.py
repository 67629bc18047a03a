"""Rows on the array API: small inputs, which never compile, and arrays of other libraries.

These passes are also the reference that the kernels are tested against.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from fewer.arrays import Array
from fewer.rows.array_tracker import ArrayTracker, Prepared, rounding
from fewer.rows.base import Nearest
from fewer.rows.linear import LinearRows
from fewer.rows.tracker import MemoryTracker

FEW_ROWS = 8
# A squared distance below this share of the squared length has lost half its digits, and is measured again.
CANCELLED = 1e-7


def most_central(points: Array) -> Array:
    """The one nearest to their mean. It is the safer origin, as an outlier draws the mean far from most."""
    gaps = points - points.mean(axis=0)
    return points[np.vecdot(gaps, gaps).argmin()]


class ArrayRows(LinearRows):
    def take(self, positions: Array) -> Array:
        return self.device.get(self._rows_at(positions)).astype(np.float64, copy=False)

    def subset(self, positions: Array, weights: Array | None) -> Self:
        return type(self)(self._rows_at(positions), weights, self.dtype)

    def _rows_at(self, positions: Array) -> Any:
        if self.device.is_host and not self.values.flags.c_contiguous:
            return self.values[positions]  # NumPy's take would first copy the whole array
        return self.device.xp.take(self.values, self.device.put(positions, np.int64), axis=0)

    def _widened(self, span: slice) -> Any:
        """A block to combine with float64 arrays. NumPy converts as it goes, with no copy."""
        return self.block(span) if self.device.is_host else self._deviations(span, None, np.float64)

    def _stacked(self, more: Array) -> Any:
        return self.device.xp.concat(
            [self.device.cast(self.values, self.dtype), self.device.put(more, self.dtype)]
        )

    def _squared_distances(self, centers: Array) -> Callable[[slice], Any]:
        device, xp, origin = self.device, self.device.xp, most_central(centers)
        shifted = centers - origin
        # Beside a narrow row, its squared length and a 1 let one product give the whole distance.
        extra, is_narrow = [np.ones(len(centers)), np.vecdot(shifted, shifted)], self.shape[1] < len(centers)
        matrix = device.put(np.vstack([-2 * shifted.T, *extra]), np.float64)

        def job(span: slice) -> Any:
            block = self._deviations(span, origin, np.float64)
            squares = device.row_squares(block)[:, None]
            if is_narrow:
                result = xp.concat([block, squares, xp.ones_like(squares)], axis=1) @ matrix
            else:
                result = block @ matrix[:-2, :] + matrix[-1, :] + squares
            if xp.min(result) < CANCELLED * xp.max(squares):
                for center in np.flatnonzero(device.get(xp.any(result < CANCELLED * squares, axis=0))):
                    gaps = self._deviations(span, centers[center], np.float64)
                    result[:, int(center)] = device.row_squares(gaps)
            return result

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
            gaps -= self._widened(span)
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
    def prepare(self, span: slice) -> Prepared:
        device, block, n_columns = self.device, self._widened(span), self.shape[1]
        weighted = device.empty((n_columns + 1, block.shape[0]), np.float64)
        weighted[:-1, :], weighted[-1, :] = block.T, 1.0
        shifted = weighted - device.put(np.append(self.typical, 0.5)[:, None], np.float64)
        squares = device.column_squares(shifted[:-1, :])
        if not device.all_finite(8 * squares):
            self.refuse_non_finite()
        if self.weights is not None:
            weighted *= device.put(self.weights[span], np.float64)
        return Prepared(block, shifted, 5 * rounding(n_columns) * squares, weighted.T)

    @cached_property
    def prepared(self) -> Prepared:
        return self.prepare(slice(0, self.shape[0]))
