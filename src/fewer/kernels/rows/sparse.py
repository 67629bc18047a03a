"""The product of sparse rows and a dense matrix, and the search of it for each row's nearest centre."""

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.simd import convert, fma, load, splat, store

STRIP = 16  # the dense matrix is padded to a multiple of this many columns


@inlined
def _spread(data: Array, at: int, matrix: Array) -> object:
    return convert(splat(data[np.uintp(at)], STRIP), matrix.dtype)


@kernel
def sparse_product(starts: Array, columns: Array, data: Array, matrix: Array, result: Array) -> None:
    """Add to `result` the product of the compressed rows that begin at `starts` with `matrix`."""
    width = matrix.shape[1]
    for row in range(len(result)):
        at, end = np.intp(starts[row]), np.intp(starts[row + 1])
        while at < end:
            if at + 4 <= end:  # four at a time, to load and store the sums a quarter as often
                v0, v1 = _spread(data, at, matrix), _spread(data, at + 1, matrix)
                v2, v3 = _spread(data, at + 2, matrix), _spread(data, at + 3, matrix)
                c0, c1 = columns[np.uintp(at)] * width, columns[np.uintp(at + 1)] * width
                c2, c3 = columns[np.uintp(at + 2)] * width, columns[np.uintp(at + 3)] * width
                for strip in range(0, width, STRIP):
                    first = fma(v0, load(matrix, c0 + strip, STRIP), v1 * load(matrix, c1 + strip, STRIP))
                    last = fma(v2, load(matrix, c2 + strip, STRIP), v3 * load(matrix, c3 + strip, STRIP))
                    store(
                        result, row * width + strip, load(result, row * width + strip, STRIP) + (first + last)
                    )
                at += 4
            else:
                v0, c0 = _spread(data, at, matrix), columns[np.uintp(at)] * width
                for strip in range(0, width, STRIP):
                    total = load(result, row * width + strip, STRIP)
                    store(result, row * width + strip, fma(v0, load(matrix, c0 + strip, STRIP), total))
                at += 1


@kernel
def greatest_in_rows(block: Array, places: Array, greatest: Array) -> None:
    """Each row's greatest value and its first place. A row that holds NaN or infinity gives NaN."""
    for row in range(len(block)):
        best, place, poison = block[row, 0], 0, 0.0
        for column in range(block.shape[1]):
            value = block[row, column]
            place, best, poison = column if value > best else place, max(best, value), poison + 0 * value
        places[row], greatest[row] = place, best + poison
