"""PCA's passes over rows held in memory, block by block: moments, scatter matrices and products.

They use only the array API standard, so they serve NumPy, torch and CuPy arrays alike.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.rows.base import Moments, far_from_origin
from fewer.rows.memory import CACHE_BYTES, PRODUCT_BYTES, SHARED_PRODUCT_COLUMNS, MemoryRows

FLOAT32_SAFE = 1e12  # sums of squares of larger values, or of smaller than 1 / this, leave float32's range


class LinearRows(MemoryRows):
    def _root_weights(self, span: slice, dtype: Any) -> Any:
        roots = np.ones(span.stop - span.start) if self.weights is None else np.sqrt(self.weights[span])
        return self.device.put(roots, dtype)

    def _spread_of(
        self, shifted: Callable[[slice], Any], origin: Array, dtype: Any, blocks: list[slice], whole: bool
    ) -> Moments | None:
        """The moments of rows that `shifted` gives less `origin`, or None if they left the type's range."""
        device, width = self.device, len(origin)
        ones = device.put(np.ones(blocks[0].stop), dtype)

        def job(span: slice) -> Array:
            block, roots = shifted(span), ones[: span.stop - span.start]
            if self.weights is not None:
                roots = self._root_weights(span, dtype)
                block = block * roots[:, None]
            partial = np.empty((width + 1 if whole else 2, width))
            partial[0] = device.get(roots @ block)
            partial[1:] = device.get(block.T @ block if whole else device.column_squares(block))
            return partial

        total = self._fold(job, blocks, 8 * width * (width if whole else 2))
        if not np.isfinite(total).all():
            return None
        moments = Moments.about(origin, self.count, self.weight, total[0], total[1:] if whole else total[1])
        return replace(moments, rounding=float(np.finfo(dtype).eps))

    def _own_spread(self, dtype: Any, blocks: list[slice], whole: bool) -> Moments:
        # Rows that straddle zero go to BLAS as they are, which saves copying them.
        shift = None if (np.abs(self.typical) <= self.spread).all() else self.typical
        origin = np.zeros(self.shape[1]) if shift is None else shift
        found = self._spread_of(
            lambda span: self._deviations(span, shift, dtype), origin, dtype, blocks, whole
        )
        if found is None and dtype != np.float64:
            return self._own_spread(np.float64, blocks, whole)
        return found or self.refuse_non_finite()

    @cached_property
    def _working_type(self) -> Any:
        """float32 for float32 rows on the host, unless squares would leave its range."""
        if self.device.product_type(self.dtype) == np.float64:
            return np.dtype(np.float64)
        spread = self.probe[-1] - self.probe[0]
        extreme = (spread > FLOAT32_SAFE) | ((spread > 0) & (spread < 1 / FLOAT32_SAFE))
        return np.dtype(np.float64) if extreme.any() else self.dtype

    def moments(self) -> Moments:
        row_bytes = self.shape[1] * self.dtype.itemsize
        blocks = self.blocks(row_bytes, min(max(CACHE_BYTES, 64 * row_bytes), PRODUCT_BYTES))
        return self._own_spread(self._working_type, blocks, whole=False)

    def _product_blocks(self, width: int, dtype: Any) -> list[slice]:
        """Blocks long enough that adding up their width × width results is slight beside making them."""
        row_bytes = self.shape[1] * np.dtype(dtype).itemsize
        limit = PRODUCT_BYTES * (4 if width > SHARED_PRODUCT_COLUMNS else 1)
        return self.blocks(row_bytes, min(max(CACHE_BYTES // 2, 16 * width * row_bytes), limit))

    def scatter(self, *, precise: bool = False) -> Moments:
        dtype = np.float64 if precise else self._working_type
        return self._own_spread(dtype, self._product_blocks(self.shape[1], dtype), whole=True)

    def scatter_along(self, mean: Array, axes: Array) -> Moments:
        on_device, width = self.device.put(axes, np.float64), axes.shape[1]

        def scores(span: slice) -> Any:
            return self._deviations(span, mean, np.float64) @ on_device

        blocks = self._product_blocks(width, np.float64)
        return self._spread_of(scores, np.zeros(width), np.float64, blocks, True) or self.refuse_non_finite()

    def scatter_times(self, moments: Moments, vectors: Array) -> Array:
        device, dtype = self.device, self._working_type
        shift = moments.mean.astype(dtype) if far_from_origin(moments.mean, moments.variances) else None
        offset = moments.mean if shift is None else moments.mean - shift
        on_device, correction = device.put(vectors, dtype), device.put(offset @ vectors, dtype)

        def job(span: slice) -> Array:
            block = self._deviations(span, shift, dtype)
            scores = block @ on_device - correction
            if self.weights is not None:
                scores *= device.put(self.weights[span, None], dtype)
            return device.get(scores.T @ block).astype(np.float64)

        blocks = self.blocks(self.shape[1] * dtype.itemsize, PRODUCT_BYTES // 2)
        return self._fold(job, blocks, vectors.nbytes).T

    def centered(self, mean: Array, dtype: Any) -> Any:
        if not self.device.is_host:  # in float64, as it is made to be multiplied
            whole = slice(0, self.shape[0])
            centered = self._deviations(whole, mean, np.float64)
            centered *= self._root_weights(whole, np.float64)[:, None]
            return centered
        result, shift = np.empty(self.shape, dtype), mean.astype(dtype)
        remainder = (mean - shift).astype(dtype)

        def job(span: slice) -> None:
            np.subtract(self.block(span), shift, out=result[span])
            if dtype != np.float64:
                result[span] -= remainder
            if self.weights is not None:
                result[span] *= np.sqrt(self.weights[span, None])

        pool.run(job, self.blocks(self.shape[1] * result.itemsize))
        return result

    def squares_about(self, point: Array, divisors: Array | None = None) -> Array:
        """Each row's squared distance from `point`, with the columns divided by `divisors`."""

        def job(span: slice) -> Array:
            block = self._deviations(span, point, np.float64)
            if divisors is not None:
                block /= self.device.put(divisors, np.float64)
            return self.device.get(self.device.row_squares(block))

        return np.concatenate(self.device.run(job, self.blocks(8 * self.shape[1])))

    def affine(self, matrix: Array, before: Array | None = None, after: Array | None = None) -> Any:
        device, dtype = self.device, self.device.product_type(self.dtype)
        if before is not None:  # what rounding takes from the shift is put back afterwards
            remainder = (before.astype(dtype) - before) @ matrix
            after = remainder if after is None else after + remainder
        on_device = device.put(matrix, dtype)
        offset = None if after is None else device.put(after, dtype)
        result = device.empty((self.shape[0], matrix.shape[1]), self.dtype)

        def job(span: slice) -> int:
            block = self._deviations(span, before, dtype)
            product = device.multiply_into(result, span, block, on_device, offset)
            return not device.all_finite(block if matrix.shape[0] < matrix.shape[1] else product)

        row_bytes = max(matrix.shape) * dtype.itemsize
        # Each block reads the whole matrix, so it should be longer than the matrix is narrow.
        length = min(max(CACHE_BYTES, 8 * min(matrix.shape) * row_bytes), PRODUCT_BYTES)
        if self._fold(job, self.blocks(row_bytes, length), 1):
            self.refuse_non_finite()
        return result
