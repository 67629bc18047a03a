"""The float64 product of 8-bit rows and a narrow matrix, without a float copy of the rows."""

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import kernel
from fewer.kernels.simd import WIDTH, fma, load, splat, store

ROWS = 6  # with strips two registers wide, their sums fill 12 of the 16 registers that AVX2 has


@kernel
def byte_product(X: Array, strips: Array, offsets: Array, staged: Array, sums: Array, result: Array) -> None:
    """Set `result` to `X @ matrix + offsets`, where `strips` is the matrix in pieces WIDTH columns wide.

    `staged` has room for ROWS rows of X, and `sums` for ROWS rows of a strip.
    """
    n_columns = X.shape[1]
    for first in range(0, len(X), ROWS):
        count = min(ROWS, len(X) - first)
        for row in range(count):
            for column in range(n_columns):
                staged[row, column] = X[np.uintp(first + row), column]
        for strip in range(len(strips)):
            s0 = s1 = s2 = s3 = s4 = s5 = load(offsets, strip * WIDTH, WIDTH)
            for column in range(n_columns):
                m = load(strips, (strip * n_columns + column) * WIDTH, WIDTH)
                s0, s1 = fma(splat(staged[0, column], m), m, s0), fma(splat(staged[1, column], m), m, s1)
                s2, s3 = fma(splat(staged[2, column], m), m, s2), fma(splat(staged[3, column], m), m, s3)
                s4, s5 = fma(splat(staged[4, column], m), m, s4), fma(splat(staged[5, column], m), m, s5)
            for row, total in enumerate((s0, s1, s2, s3, s4, s5)):
                store(sums, row * WIDTH, total)
            for row in range(count):
                for lane in range(min(WIDTH, result.shape[1] - strip * WIDTH)):
                    result[np.uintp(first + row), np.uintp(strip * WIDTH + lane)] = sums[row, lane]
