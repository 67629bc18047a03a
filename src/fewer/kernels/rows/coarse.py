"""A screen in 8-bit arithmetic, for many centres of many columns. Its labels are still exact.

Rounding a row x and a centre c to 8 bits moves x·c by at most |c| times a margin that depends only
on the row. So only the centres within that of the best can be nearest, and float64 picks among them.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.rows.screen import squared_distance
from fewer.kernels.rows.words import ARE_QUICK, GROUP, RIGHT_BIAS, TOP_BITS, multiply_add_signed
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
LEAST_VALUES = 2**16  # of the centres, times those in a word
CENTERS_A_CANDIDATE = 16  # with more candidates than this allows, the float32 screen is quicker


def pays(n_rows: int, n_columns: int, n_clusters: int) -> bool:
    """Whether the quicker products outweigh rounding both sides and settling the candidates."""
    values = n_clusters * n_columns * GROUP
    large = values >= LEAST_VALUES * (1 if n_columns >= 48 else 2) and n_clusters * GROUP >= 320
    return ARE_QUICK and large and n_rows >= 1024 and n_columns * GROUP >= 80 and n_columns <= 2**15


@kernel
def _round_centers(centers: Array, levels: Array, biases: Array, steps: Array, lengths: Array) -> float:
    worst = np.float32(0)
    for center in range(len(centers)):
        peak, squares, errors, level_sum = np.float32(1e-30), np.float32(0), np.float32(0), np.float32(0)
        for column in range(centers.shape[1]):
            peak = max(abs(centers[center, column]), peak)
        per_unit = np.float32(127) / peak
        for column in range(centers.shape[1]):
            scaled = centers[center, column] * per_unit
            level = np.rint(scaled)
            levels[center, column] = np.int32(level)
            squares, errors, level_sum = (
                squares + scaled**2,
                errors + (scaled - level) ** 2,
                level_sum + level,
            )
        squares = max(squares, np.float32(1))
        steps[center], lengths[center] = 1 / per_unit, np.sqrt(squares) / per_unit
        biases[center] = -RIGHT_BIAS * np.int32(level_sum)
        worst = max(worst, errors / squares)
    return np.sqrt(worst)


def rounded(centers: Array) -> tuple[Any, ...]:
    """float32 centres as 8-bit words, biases, steps between levels, lengths, and the worst relative error."""
    levels = np.zeros((len(centers), -(-centers.shape[1] // GROUP) * GROUP), f"i{4 // GROUP}")
    biases, (steps, lengths) = np.empty(len(centers), np.int32), np.empty((2, len(centers)), np.float32)
    error = _round_centers(centers, levels, biases, steps, lengths)
    return levels.view(np.int32), biases, steps, lengths, np.float32(1.01 * error + FLOAT32_SLIP)


def scratch_for(n_columns: int, n_clusters: int) -> tuple[Array, ...]:
    words = aligned((-(-n_columns // GROUP), LANES), np.int32)
    kept = aligned((n_clusters + 1, LANES), np.float32), np.empty(n_clusters + 1, np.uint32)
    pairs = np.empty((LANES * (2 + n_clusters // CENTERS_A_CANDIDATE), 2), np.uint32)
    return words, *kept, pairs, np.empty(LANES, np.int32), np.empty(LANES)


@inlined
def round_rows(panel: Array, words: Array) -> Any:
    """Fill `words`, and return each lane's step between levels, squared length and squared error."""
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
        store(words, word * LANES, packed ^ splat(np.int32(0 if RIGHT_BIAS else TOP_BITS), LANES))
    return step, squares, errors


@inlined
def product_margin(squares: Any, errors: Any, worst: Any) -> Any:
    """The most that rounding moves a row's product with a centre of length 1."""
    margin = fma(sqrt(squares) + sqrt(errors), splat(worst, LANES), sqrt(errors))
    return fma(margin, splat(np.float32(1.01), LANES), splat(np.float32(1e-15), LANES))


@inlined
def is_tame(squares: Any) -> bool:
    """Whether no row is huge or NaN."""
    return bits(squares < splat(np.float32(1e19), LANES)) == np.uint64(2**LANES - 1)


@inlined
def four_from(first: int, count: int) -> Any:
    """Four numbers below `count`, the last repeated if they run out."""
    a, b, c, d = first, min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)
    return np.uintp(a), np.uintp(b), np.uintp(c), np.uintp(d)


@inlined
def four_dots(words: Array, packed: Array, biases: Array, four: Any) -> Any:
    """The products of the rounded rows with those four rounded centres."""
    c0, c1, c2, c3 = four
    s0, s1 = splat(biases[c0], LANES), splat(biases[c1], LANES)
    s2, s3 = splat(biases[c2], LANES), splat(biases[c3], LANES)
    for word in range(len(words)):
        x = load(words, word * LANES, LANES)
        s0 = multiply_add_signed(splat(packed[c0, word], LANES), x, s0)
        s1 = multiply_add_signed(splat(packed[c1, word], LANES), x, s1)
        s2 = multiply_add_signed(splat(packed[c2, word], LANES), x, s2)
        s3 = multiply_add_signed(splat(packed[c3, word], LANES), x, s3)
    return s0, s1, s2, s3


@inlined
def _bound(dot: Any, center: Any, rounding: Any, centers: Any, half: Any, kept: Any, running: Any) -> Any:
    """Take in a centre's score. It is kept, with the least that it could be, if it might still win."""
    (step, margin), (floors, numbers), (best, lowest, second, count) = rounding, kept, running
    score = fma(convert(dot, np.float32) * step, splat(centers[2][center], LANES), splat(half, LANES))
    error = fma(margin, splat(centers[3][center], LANES), splat(half * np.float32(FLOAT32_SLIP), LANES))
    floor = score - error
    store(floors, count * LANES, floor)
    numbers[np.uintp(count)] = center
    count += bits(floor <= best) != 0
    return (
        minimum(score + error, best),
        minimum(floor, lowest),
        minimum(maximum(lowest, floor), second),
        count,
    )


@inlined
def coarse_screen(
    X: Array,
    places: Array,
    panel: Array,
    exact: Array,
    half_squares: Array,
    tried: Array,
    coarse: Any,
    found: Array,
) -> Any:
    """Put each lane's nearest centre, of those to be `tried`, in `found`.

    Return whether that worked, then bounds on the winner's score from above and the rest from below.
    """
    centers, (words, floors, numbers, pairs, counts, least) = coarse
    (step, squares, errors), kept = round_rows(panel, words), (floors, numbers)
    infinity, rounding = splat(np.float32(np.inf), LANES), (step, product_margin(squares, errors, centers[4]))
    if not is_tame(squares):
        return False, infinity, infinity
    running = infinity, infinity, infinity, 0
    for first in range(0, len(tried), 4):
        a, b, c, d = four_from(first, len(tried))
        four = tried[a], tried[b], tried[c], tried[d]
        dots = four_dots(words, centers[0], centers[1], four)
        running = _bound(dots[0], four[0], rounding, centers, half_squares[four[0]], kept, running)
        if b > a:
            running = _bound(dots[1], four[1], rounding, centers, half_squares[four[1]], kept, running)
        if c > b:
            running = _bound(dots[2], four[2], rounding, centers, half_squares[four[2]], kept, running)
        if d > c:
            running = _bound(dots[3], four[3], rounding, centers, half_squares[four[3]], kept, running)
    best, second = running[0], running[2]
    store(counts, 0, splat(np.int32(0), LANES))
    listed = 0
    for at in range(running[3]):
        center, lanes = numbers[at], bits(load(floors, at * LANES, LANES) <= best)
        if listed > LANES * (1 + len(tried) // CENTERS_A_CANDIDATE):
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
            distance = squared_distance(X, np.uintp(places[lane]), exact, center)
            if distance < least[lane]:
                least[lane], found[lane] = distance, center
    return True, best, second
