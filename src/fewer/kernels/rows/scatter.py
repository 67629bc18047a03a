"""Scatter matrices that BLAS does slowly: of 8-bit data, in exact integers, and of a few columns.

Both copy a stretch of rows into tiles, then add up products of tiles in registers.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels import simd
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.rows.words import GROUP, TOP_BITS, VNNI, multiply_add
from fewer.kernels.simd import LANES, WIDTH, load, splat, store

DEPTH = 128  # of a tile: it should stay in the first-level cache
NARROW_LANES = max(WIDTH, 8)

# With VNNI, bytes on the left of a product are signed.
BIAS = 128 if VNNI else 0
_FLIP = TOP_BITS if VNNI else 0
BYTE_ROWS = 2**15  # the most rows whose products fit in 32 bits


@inlined
def _add_products(left: Array, right: Array, used: Any, n_columns: int, products: Array, like: Any) -> None:
    """Add the products of tiles × DEPTH × lanes arrays to the upper triangle of `products`.

    `used` is None, or is 0 for each column that is all zeros on the left, which can be skipped.
    """
    lanes, stride = right.shape[2], products.shape[1]
    for tile in range(len(right)):
        for column in range(0, min((tile + 1) * lanes, n_columns), 4):
            if used is not None:  # noqa: SIM102 (Numba drops the branch only if it stands alone)
                if not (used[column] | used[column + 1] | used[column + 2] | used[column + 3]):
                    continue
            at = column * stride + tile * lanes
            s0, s1 = load(products, at, like), load(products, at + stride, like)
            s2, s3 = load(products, at + 2 * stride, like), load(products, at + 3 * stride, like)
            home, lane = np.uintp(column // lanes), column % lanes
            for step in range(DEPTH):
                x = load(right, (tile * DEPTH + step) * lanes, like)
                s0 = multiply_add(splat(left[home, step, np.uintp(lane)], like), x, s0)
                s1 = multiply_add(splat(left[home, step, np.uintp(lane + 1)], like), x, s1)
                s2 = multiply_add(splat(left[home, step, np.uintp(lane + 2)], like), x, s2)
                s3 = multiply_add(splat(left[home, step, np.uintp(lane + 3)], like), x, s3)
            store(products, at, s0)
            store(products, at + stride, s1)
            store(products, at + 2 * stride, s2)
            store(products, at + 3 * stride, s3)


@kernel
def byte_scatter(X: Array, scratch: Any, sums: Array, products: Array) -> None:
    """Add each column's sum to `sums`, and each (x_i - BIAS) · x_j with i <= j to `products`.

    In `scratch`, `staged` holds GROUP rows, padded with zeros to whole tiles.
    """
    (n_rows, n_columns), (left, right, staged, used) = X.shape, scratch
    zero, flip = splat(np.int32(0), LANES), splat(np.int32(_FLIP), LANES)
    for first in range(0, n_rows, DEPTH * GROUP):
        for column in range(len(used)):
            used[column] = 0
        for step in range(DEPTH):
            for member in range(GROUP):
                row = first + step * GROUP + member
                for column in range(n_columns):
                    staged[member, column] = X[np.uintp(row), column] if row < n_rows else 0
            for tile in range(len(right)):
                words, total = zero, load(sums, tile * LANES, LANES)
                for member in range(GROUP):
                    x = simd.convert(load(staged, member * staged.shape[1] + tile * LANES, LANES), np.int32)
                    words |= x << splat(np.int32(member * 32 // GROUP), LANES)
                    total += x
                store(sums, tile * LANES, total)
                store(right, (tile * DEPTH + step) * LANES, words)
                store(left, (tile * DEPTH + step) * LANES, words ^ flip)
                store(used, tile * LANES, load(used, tile * LANES, LANES) | (words ^ flip))
        _add_products(left, right, used, n_columns, products, zero)


@kernel
def narrow_scatter(X: Array, shift: Array, tiles: Array, sums: Array, products: Array) -> None:
    """Add the sums of `X - shift` to `sums`, and its products to the upper triangle of `products`.

    Whole vectors are read, so X must be followed in memory by NARROW_LANES more values. What lies
    past a row's end lands in columns that the caller leaves out.
    """
    n_rows, n_columns = X.shape
    zero = splat(0.0, NARROW_LANES)
    for first in range(0, n_rows, DEPTH):
        for tile in range(len(tiles)):
            start = tile * NARROW_LANES
            origin, total = load(shift, start, zero), load(sums, start, zero)
            for step in range(DEPTH):
                x = zero
                if first + step < n_rows:
                    x = simd.convert(load(X, (first + step) * n_columns + start, zero), np.float64) - origin
                total += x
                store(tiles, (tile * DEPTH + step) * NARROW_LANES, x)
            store(sums, start, total)
        _add_products(tiles, tiles, None, n_columns, products, zero)
