"""Large NumPy arrays, on the kernels. Numba is loaded only by the passes that use it."""

from functools import cached_property
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.limits import memory_bytes
from fewer.rows.array import ArrayRows
from fewer.rows.base import Moments, Nearest
from fewer.rows.kinds import is_large
from fewer.rows.memory import SHARED_PRODUCT_COLUMNS
from fewer.rows.tracker import MemoryTracker
lazy from fewer.rows import dense_product, dense_scatter
lazy from fewer.rows.dense_source import Source
lazy from fewer.rows.dense_tracker import DenseTracker

GATHERED_BYTES = 2**20  # of a sample, by one thread at a time
SLIGHT_BYTES = 2**23
CACHED_MATRIX_VALUES = 2**16  # the product kernel reads its matrix again for every few rows
FEW_COLUMNS = 32  # BLAS is quicker above this
BYTE_COLUMNS = 4 * SHARED_PRODUCT_COLUMNS  # above this, a matrix for each thread takes too much memory


class DenseRows(ArrayRows):
    def scatter(self, *, precise: bool = False) -> Moments:
        n_columns, stored_as = self.shape[1], self.values.dtype
        narrow = (
            1 < n_columns <= FEW_COLUMNS
            and stored_as.isnative
            and (stored_as.kind in "iu" or stored_as.char in "fd")
        )
        in_bytes = n_columns <= BYTE_COLUMNS and stored_as == np.uint8
        if self.weights is not None or not (narrow or in_bytes):
            return super().scatter(precise=precise)
        if in_bytes:
            return dense_scatter.of_bytes(self.values)
        moments = dense_scatter.of_few_columns(self.values, self.typical)
        if not np.isfinite(moments.scatter).all():
            self.refuse_non_finite()
        return moments

    def affine(self, matrix: Array, before: Array | None = None, after: Array | None = None) -> Array:
        in_bytes = self.values.dtype == np.uint8 and self.dtype == np.float64
        if not (in_bytes and is_large(self.shape) and matrix.size <= CACHED_MATRIX_VALUES):
            return super().affine(matrix, before, after)
        # Bytes are too small to cancel in float64, so the shift can wait until afterwards.
        offsets = np.zeros(matrix.shape[1]) if before is None else -before @ matrix
        result = self.device.empty((self.shape[0], matrix.shape[1]), self.dtype)
        return dense_product.of_bytes(
            self.values, matrix, offsets if after is None else offsets + after, result
        )

    @cached_property
    def _source(self) -> Source:
        stored_as = self.values.dtype.newbyteorder("=")
        if stored_as.kind == "f":
            return Source(self.values, np.dtype(np.float32 if stored_as.itemsize <= 4 else np.float64))
        return Source(self.values, np.dtype(np.uint8) if stored_as.kind == "b" else stored_as)

    @cached_property
    def contiguous(self) -> Array:
        """The values as the kernels read them best: row by row, and in their own type if Numba has it."""
        source = self._source
        return source.values.view(source.dtype) if source.in_place else source.copy(np.arange(self.shape[0]))

    @cached_property
    def source(self) -> Source:
        """For many passes: a copy where it is needed and affordable."""
        source = self._source
        if source.in_place or not _affords(source, self.shape[0]):
            return source
        return type(source)(self.contiguous, source.dtype)

    def _rows_at(self, positions: Array) -> Array:
        spans = pool.spans(len(positions), 1 + GATHERED_BYTES // (self.shape[1] * self.values.itemsize))
        if len(spans) < 2 or not self.values.flags.c_contiguous:
            return super()._rows_at(positions)
        rows = np.empty((len(positions), self.shape[1]), self.values.dtype)
        # With any other mode NumPy gathers into a buffer first.
        pool.run(lambda span: self.values.take(positions[span], 0, rows[span], "clip"), spans)
        return rows

    def tracker(self, n_clusters: int) -> MemoryTracker:
        return DenseTracker(self, self.source, n_clusters)

    def _labelled(self, centers: Array, measure: bool = False) -> MemoryTracker:
        tracker = DenseTracker(self, self._source, len(centers))
        tracker.relabel(centers.astype(np.float64), keep_tally=False, measure=measure)
        return tracker

    def labels(self, centers: Array) -> Array:
        return self._labelled(centers).labels

    def nearest(self, centers: Array) -> Nearest:
        tracker = self._labelled(centers, measure=True)
        return Nearest(tracker.labels, tracker.distances())

    def normalized(self) -> Any:
        return UnitRows(self)


def _affords(source: Source, n_rows: int) -> bool:
    """Whether a decoded copy of so many rows is no larger than the data, and leaves memory to spare."""
    room = max(min(source.values.nbytes, memory_bytes() // 4), SLIGHT_BYTES)
    return n_rows * source.values.shape[1] * source.dtype.itemsize <= room


class UnitRows(DenseRows):
    """Dense rows that are scaled to length 1 as they are read."""

    def __init__(self, rows: DenseRows) -> None:
        self.weights, self.shape, self.device, self.dtype = rows.weights, rows.shape, rows.device, rows.dtype
        self.drawn_from = self._unscaled = rows

    @property
    def values(self) -> Array:  # type: ignore[override]
        return self.contiguous

    @cached_property
    def _source(self) -> Source:
        return Source(self._unscaled.values, self.dtype, unit=True)

    def block(self, span: slice) -> Array:
        return self._rows_at(np.arange(span.start, span.stop))

    def _rows_at(self, positions: Array) -> Array:
        return self._source.copy(positions)

    def subset(self, positions: Array, weights: Array | None) -> Any:
        if _affords(self._source, len(positions)):
            return DenseRows(self._rows_at(positions), weights, self.dtype)
        return UnitRows(self._unscaled.subset(positions, weights))

    def joined(self, more: Array, weights: Array) -> Any:
        return DenseRows(self.values, self.weights, self.dtype).joined(more, weights)

    def affine(self, matrix: Array, before: Array | None = None, after: Array | None = None) -> Array:
        return ArrayRows.affine(self, matrix, before, after)
