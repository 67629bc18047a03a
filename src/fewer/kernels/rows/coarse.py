"""A screen in 8-bit arithmetic, for many centres of many columns. Its labels are still exact.

Rounding a row x and a centre c to 8 bits moves x·c by at most |c| times a margin that depends only
on the row. So only the centres within that of the best can be nearest, and float64 picks among them.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.rows.screen import squared_distance
from fewer.kernels.rows.words import GROUP, PAIRED, multiply_add
from fewer.kernels.simd import (
    LANES,
    aligned,
    bits,
    convert,
    fma,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
)

FLOAT32_SLIP = 1e-6  # more than covers the few float32 roundings in a score
CENTERS_A_CANDIDATE = 16  # with more candidates than this allows, the float32 screen is quicker


def pays(n_rows: int, n_columns: int, n_clusters: int) -> bool:
    """Whether the quicker products outweigh rounding both sides and settling the candidates."""
    large = n_clusters * n_columns * GROUP >= 2**16 and n_clusters * GROUP >= 320
    return PAIRED and large and n_rows >= 1024 and 48 <= n_columns <= 2**15


def rounded(negated: Array, half_squares: Array) -> tuple[Any, ...] | None:
    """The centres in 8 bits, or None if one is beyond float32's range."""
    if not half_squares[:-1].max() < 1e30:
        return None
    steps = np.maximum(np.abs(negated).max(axis=1), np.float32(1e-30)) / 127
    scaled = negated / steps[:, None]
    levels = np.rint(scaled)
    packed = np.zeros((len(negated), -(-negated.shape[1] // GROUP) * GROUP), f"i{4 // GROUP}")
    packed[:, : negated.shape[1]] = levels
    squares = np.maximum(np.vecdot(scaled, scaled), 1)
    scaled -= levels
    relative_error = np.float32(np.sqrt((np.vecdot(scaled, scaled) / squares).max()) * 1.01 + FLOAT32_SLIP)
    biases = (-128 * levels.sum(axis=1)).astype(np.int32)  # rows are stored with 128 added
    return packed.view(np.int32), biases, steps, np.sqrt(squares) * steps, relative_error


def scratch_for(n_columns: int, n_clusters: int) -> tuple[Array, ...]:
    words, lower = (
        aligned((-(-n_columns // GROUP), LANES), np.int32),
        aligned((n_clusters + 3, LANES), np.float32),
    )
    pairs = np.empty((LANES * (2 + n_clusters // CENTERS_A_CANDIDATE), 2), np.uint32)
    return words, lower, pairs, np.empty(LANES, np.int32), np.empty(LANES)


@inlined
def _round_rows(panel: Array, words: Array, relative_error: Any) -> Any:
    """Fill `words`, and return each lane's step between levels and its margin."""
    zero = splat(np.float32(0), LANES)
    peak, squares, errors = splat(np.float32(1e-30), LANES), zero, zero
    for column in range(len(panel)):
        x = load(panel, column * LANES, LANES)
        peak, squares = maximum(maximum(x, zero - x), peak), fma(x, x, squares)
    step, per_unit = peak * splat(np.float32(1 / 127), LANES), splat(np.float32(127), LANES) / peak
    for word in range(len(words)):
        packed = splat(np.int32(0), LANES)
        for member in range(min(GROUP, len(panel) - word * GROUP)):
            x = load(panel, (word * GROUP + member) * LANES, LANES)
            raised = maximum(fma(x, per_unit, splat(np.float32(128.5), LANES)), zero)  # NaN becomes 0
            level = convert(raised, np.int32)
            error = x - (convert(level, np.float32) - splat(np.float32(128), LANES)) * step
            errors = fma(error, error, errors)
            packed |= level << splat(np.int32(member * 32 // GROUP), LANES)
        store(words, word * LANES, packed)
    margin = fma(sqrt(squares) + sqrt(errors), splat(relative_error, LANES), sqrt(errors))
    return step, fma(margin, splat(np.float32(1.01), LANES), splat(np.float32(1e-15), LANES))


@inlined
def _bound(dot: Any, center: int, rounding: Any, centers: Any, half_squares: Array, lower: Array) -> Any:
    """Store the least that the centre's score could be, and return the most."""
    (step, margin), steps, lengths, half = rounding, centers[2], centers[3], half_squares[center]
    score = fma(convert(dot, np.float32) * step, splat(steps[center], LANES), splat(half, LANES))
    error = fma(margin, splat(lengths[center], LANES), splat(half * np.float32(FLOAT32_SLIP), LANES))
    store(lower, center * LANES, score - error)
    return score + error


@inlined
def coarse_screen(
    X: Array, starts: Array, panel: Array, exact: Array, half_squares: Array, coarse: Any, found: Array
) -> Any:
    """Put each lane's nearest centre in `found`.

    Return whether that worked, then bounds on the winner's score from above and the rest from below.
    """
    centers, (words, lower, pairs, counts, least) = coarse
    packed, biases, last = centers[0], centers[1], len(exact) - 1
    rounding = _round_rows(panel, words, centers[4])
    best = second = infinity = splat(np.float32(np.inf), LANES)
    for first in range(0, len(exact), 4):
        c0, c1 = np.uintp(first), np.uintp(min(first + 1, last))
        c2, c3 = np.uintp(min(first + 2, last)), np.uintp(min(first + 3, last))
        s0, s1 = splat(biases[c0], LANES), splat(biases[c1], LANES)
        s2, s3 = splat(biases[c2], LANES), splat(biases[c3], LANES)
        for word in range(len(words)):
            x = load(words, word * LANES, LANES)
            s0 = multiply_add(splat(packed[c0, word], LANES), x, s0)
            s1 = multiply_add(splat(packed[c1, word], LANES), x, s1)
            s2 = multiply_add(splat(packed[c2, word], LANES), x, s2)
            s3 = multiply_add(splat(packed[c3, word], LANES), x, s3)
        best = minimum(_bound(s0, c0, rounding, centers, half_squares, lower), best)
        best = minimum(_bound(s1, c1, rounding, centers, half_squares, lower), best)
        best = minimum(_bound(s2, c2, rounding, centers, half_squares, lower), best)
        best = minimum(_bound(s3, c3, rounding, centers, half_squares, lower), best)
    if bits(rounding[1] < splat(np.float32(1e8), LANES)) != bits(infinity == infinity):
        return False, best, second  # a huge row, or a NaN
    store(counts, 0, splat(np.int32(0), LANES))
    listed, lowest = 0, infinity
    for center in range(len(exact)):
        floor = load(lower, center * LANES, LANES)
        lowest, second = minimum(floor, lowest), minimum(maximum(lowest, floor), second)
        lanes = bits(floor <= best)
        if listed + LANES > len(pairs):
            return False, best, second
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - np.uint64(1)
            pairs[listed, 0], pairs[listed, 1], found[lane], least[lane] = lane, center, center, np.inf
            counts[lane] += 1
            listed += 1
    for at in range(listed):
        lane, center = pairs[at, 0], pairs[at, 1]
        if counts[lane] > 1:
            distance = squared_distance(X, np.uintp(starts[lane] // X.shape[1]), exact, center)
            if distance < least[lane]:
                least[lane], found[lane] = distance, center
    return True, best, second
