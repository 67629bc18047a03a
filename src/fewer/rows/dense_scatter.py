"""Runs the scatter kernels over blocks of a dense array."""

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows import scatter as kernels
from fewer.kernels.simd import LANES, aligned, read_only
from fewer.rows.base import Moments

BLOCK_PRODUCTS = 2**32  # a few hundredths of a second of 8-bit work
NARROW_BLOCK_BYTES = 2**22


def _zeros(shape: tuple[int, ...], dtype: type) -> Array:
    array = aligned(shape, dtype)
    array.fill(0)
    return array


def _symmetric(upper: Array) -> Array:
    return np.where(np.tri(len(upper), dtype=bool), upper.T, upper)


def of_bytes(X: Array) -> Moments:
    """The exact scatter of uint8 rows, with no float copy."""
    n_rows, n_columns = X.shape
    tiles = -(-n_columns // LANES)
    width = tiles * LANES

    def job(span: slice) -> Array:
        left, right = (aligned((tiles, kernels.DEPTH, LANES), np.int32) for _ in range(2))
        partial = _zeros((width + 1, width), np.int32)
        scratch = left, right, np.zeros((kernels.GROUP, width), np.uint8), np.empty(width, np.int32)
        kernels.byte_scatter(read_only(X[span]), scratch, partial[0], partial[1:])
        return partial.astype(np.float64)

    count = 2 * -(-n_rows // (2 * min(max(BLOCK_PRODUCTS // width**2, 2048), kernels.BYTE_ROWS)))
    total = pool.fold(job, pool.spans(n_rows, -(-n_rows // count)), 8 * width**2)
    sums = total[0, :n_columns]
    products = _symmetric(total[1 : n_columns + 1, :n_columns] + kernels.BIAS * sums)
    # Moving the origin to a whole number near the mean is exact, and leaves little to cancel.
    shift = np.round(sums / n_rows)
    remainders = sums - n_rows * shift
    products -= np.stack([shift, remainders], axis=1) @ np.stack([sums, shift])
    return Moments.about(shift, n_rows, n_rows, remainders, products)


def of_few_columns(X: Array, shift: Array) -> Moments:
    """The scatter of narrow rows in float64, in one pass at the speed of memory."""
    (n_rows, n_columns), lanes = X.shape, kernels.NARROW_LANES
    width = -(-n_columns // lanes) * lanes
    padded_shift = np.pad(shift, (0, width - n_columns))

    def job(span: slice) -> Array:
        block = X[span]
        if span.stop + lanes > n_rows or not block.flags.c_contiguous:  # the kernel reads past the end
            block = np.zeros((len(block) + lanes, n_columns), X.dtype)[:-lanes]
            block[:] = X[span]
        tiles = aligned((width // lanes, kernels.DEPTH, lanes), np.float64)
        partial = _zeros((width + 1, width), np.float64)
        kernels.narrow_scatter(read_only(block), padded_shift, tiles, partial[0], partial[1:])
        return partial[: n_columns + 1, :n_columns]

    body = max(n_rows - lanes, 0)
    blocks = [*pool.spans(body, NARROW_BLOCK_BYTES // (8 * width)), slice(body, n_rows)]
    with np.errstate(invalid="ignore", over="ignore"):
        total = pool.fold(job, blocks, 8 * width**2)
        return Moments.about(shift, n_rows, n_rows, total[0], _symmetric(total[1:]))
