"""The search for the two nearest centres of a panel's rows, in float32."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.rows.candidates import four_at
from fewer.kernels.simd import LANES, fma, load, maximum, minimum, select, splat

# Long rows are summed in stretches, so that rounding grows with this rather than with their length.
STRETCH = 128
ROUNDOFF = 2.0**-24


@inlined
def four_products(panel: Array, negated: Array, four: Any, start: int, stop: int, sums: Any) -> Any:
    """`sums` plus the products of the panel's rows with those four rows of `negated`."""
    s0, s1, s2, s3 = sums
    for column in range(np.uintp(start), np.uintp(stop)):
        x = load(panel, column * np.uintp(LANES), LANES)
        s0 = fma(x, splat(negated[four[0], column], LANES), s0)
        s1 = fma(x, splat(negated[four[1], column], LANES), s1)
        s2 = fma(x, splat(negated[four[2], column], LANES), s2)
        s3 = fma(x, splat(negated[four[3], column], LANES), s3)
    return s0, s1, s2, s3


@inlined
def _rank(score: Any, center: int, best: Any, second: Any, label: Any) -> Any:
    label = select(score < best, splat(np.int32(center), LANES), label)
    return minimum(score, best), minimum(maximum(best, score), second), label


@inlined
def screen(panel: Array, negated: Array, half_squares: Array, candidates: Array, count: int) -> Any:
    """For each lane: the lowest and next lowest of |c|²/2 - x·c, and the centre that gave the lowest.

    `negated` holds -c for each centre. The first `count` of the uint32 `candidates` are tried,
    four at a time, so pad them with a centre whose half square is infinite.
    """
    n_columns, zero = negated.shape[1], splat(np.float32(0), LANES)
    best = second = splat(np.float32(np.inf), LANES)
    label = splat(np.int32(0), LANES)
    for at in range(0, count, 4):
        four = four_at(candidates, at)
        halves = (
            splat(half_squares[four[0]], LANES),
            splat(half_squares[four[1]], LANES),
            splat(half_squares[four[2]], LANES),
            splat(half_squares[four[3]], LANES),
        )
        s0, s1, s2, s3 = four_products(panel, negated, four, 0, min(STRETCH, n_columns), halves)
        for start in range(STRETCH, n_columns, STRETCH):
            stop = min(start + STRETCH, n_columns)
            more = four_products(panel, negated, four, start, stop, (zero, zero, zero, zero))
            s0, s1, s2, s3 = s0 + more[0], s1 + more[1], s2 + more[2], s3 + more[3]
        best, second, label = _rank(s0, four[0], best, second, label)
        best, second, label = _rank(s1, four[1], best, second, label)
        best, second, label = _rank(s2, four[2], best, second, label)
        best, second, label = _rank(s3, four[3], best, second, label)
    return best, second, label


@inlined
def squared_distance(X: Array, row: Any, centers: Array, center: Any) -> float:
    """By direct differences in float64: what settles the cases that a screen cannot."""
    total = 0.0
    for column in range(X.shape[1]):
        gap = X[row, column] - centers[center, column]
        total += gap * gap
    return total
