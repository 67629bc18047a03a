"""Runs the product kernel over blocks of a uint8 array."""

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows.product import ROWS, byte_product
from fewer.kernels.simd import WIDTH, aligned, read_only

BLOCK_VALUES = 2**20


def of_bytes(X: Array, matrix: Array, offsets: Array, result: Array) -> Array:
    """Fill `result` with `X @ matrix + offsets`."""
    n_columns, padding = X.shape[1], -matrix.shape[1] % WIDTH
    padded, offsets = np.pad(matrix, ((0, 0), (0, padding))), np.pad(offsets, (0, padding))
    strips = aligned((len(offsets) // WIDTH, n_columns, WIDTH), np.float64)
    strips[:] = padded.reshape(n_columns, -1, WIDTH).swapaxes(0, 1)

    def job(span: slice) -> None:
        scratch = np.zeros((ROWS, n_columns)), np.empty((ROWS, WIDTH))
        byte_product(read_only(X[span]), strips, offsets, *scratch, result[span])

    pool.run(job, pool.spans(len(X), ROWS * (1 + BLOCK_VALUES // (ROWS * n_columns))))
    return result
