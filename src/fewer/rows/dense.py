"""Large NumPy arrays, on the kernels. Numba is loaded only by the passes that use it."""

from functools import cached_property

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.rows.array import ArrayRows
from fewer.rows.base import Moments, Nearest
from fewer.rows.kinds import is_large
from fewer.rows.memory import SHARED_PRODUCT_COLUMNS
from fewer.rows.tracker import MemoryTracker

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
        from fewer.rows import dense_scatter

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
        from fewer.rows import dense_product

        # Bytes are too small to cancel in float64, so the shift can wait until afterwards.
        offsets = np.zeros(matrix.shape[1]) if before is None else -before @ matrix
        result = self.device.empty((self.shape[0], matrix.shape[1]), self.dtype)
        return dense_product.of_bytes(
            self.values, matrix, offsets if after is None else offsets + after, result
        )

    @cached_property
    def contiguous(self) -> Array:
        """The values as the kernels read them: row by row, and in their own type if Numba has it."""
        values, dtype = self.values, self.values.dtype.newbyteorder("=")
        if dtype.kind == "b":
            values, dtype = values.view(np.uint8), np.dtype(np.uint8)
        elif dtype.kind == "f":
            dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
        if values.dtype == dtype and values.flags.c_contiguous:
            return values
        copy = self.device.empty(self.shape, dtype)
        pool.run(lambda span: np.copyto(copy[span], values[span]), self.blocks(8 * self.shape[1]))
        return copy

    def tracker(self, n_clusters: int) -> MemoryTracker:
        from fewer.rows.dense_tracker import DenseTracker

        return DenseTracker(self, self.contiguous, n_clusters)

    def _labelled(self, centers: Array) -> MemoryTracker:
        from fewer.rows.dense_tracker import DenseTracker

        tracker = DenseTracker(self, self.contiguous, len(centers))
        tracker.relabel(centers.astype(np.float64, order="C"), keep_sums=False)
        return tracker

    def labels(self, centers: Array) -> Array:
        return self._labelled(centers).labels

    def nearest(self, centers: Array) -> Nearest:
        tracker = self._labelled(centers)
        return Nearest(tracker.labels, tracker.distances())
