"""Copying a few rows out of an array that the other kernels cannot read as it is."""

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel


@inlined
def _half(pattern: int) -> np.float32:
    """The float16 with these bits, a type that Numba lacks."""
    word = np.uint32(pattern)
    size = np.uint32((word & np.uint32(0x7FFF)) << np.uint32(13))
    finite = size.view(np.float32) * np.float32(2.0**112)  # the exponents' biases differ by 112
    value = (
        finite if size < np.uint32(0x0F800000) else np.uint32(size | np.uint32(0x7F800000)).view(np.float32)
    )
    return -value if word & np.uint32(0x8000) else value


@kernel
def decode(X: Array, positions: Array, halves: bool | None, unit: bool, out: Array) -> None:
    """Copy the listed rows to `out`, scaled to length 1 if `unit`.

    `halves` is None unless `X` holds the bits of float16 values. A row whose length is not finite
    becomes NaN, and a row of zeros stays so.
    """
    n_columns = X.shape[1]
    for at in range(len(positions)):
        row = positions[at]
        for column in range(n_columns):
            out[at, column] = X[row, column] if halves is None else _half(X[row, column])
        if unit:
            squares = 0.0
            for column in range(n_columns):
                squares += np.float64(out[at, column]) ** 2
            factor = np.nan if squares == np.inf else 1 / np.sqrt(squares) if squares else 1.0
            for column in range(n_columns):
                out[at, column] *= factor
