"""Rounding rows and centres to 8 bits, and multiplying them.

Each has its own step between levels. Where sums are HALVED, they are taken a stretch of columns at a time,
and steps are long enough that neither half can overflow: |x·c| is at most |x|·|c|.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.rows.words import (
    HALVED,
    LEFT_BIAS,
    LEFT_PEAK,
    SIGNED_GROUP,
    multiply_add_signed,
    negated,
    whole,
)
from fewer.kernels.simd import (
    LANES,
    aligned,
    bits,
    convert,
    fma,
    load,
    load_some,
    maximum,
    reinterpret,
    splat,
    sqrt,
    store,
    total,
)

FLOAT32_SLIP = 1e-6  # more than covers the few float32 roundings in a score
ROUNDER = np.float32(1.5 * 2**23)  # adding it rounds a small float32, into the lowest bits
STRETCH = 64  # columns
# The longest half of a stretch, in levels. Rounding adds under 3 to each, and 256 × 128 is 2¹⁵.
ROW_LENGTH, CENTER_LENGTH = 253, 125
_IN_FIRST_HALF = np.float32(np.arange(STRETCH) % 4 < 2)
_LEVEL_BITS, _LEVEL_TYPE = 32 // SIGNED_GROUP, f"i{4 // SIGNED_GROUP}"
_LEVEL_MASK = np.int32(2**_LEVEL_BITS - 1)
_ZERO_WORD = np.full(SIGNED_GROUP, LEFT_BIAS).astype(_LEVEL_TYPE).view(np.int32)[0]  # of a centre


@inlined
def _center_step(centers: Array, center: int) -> Any:
    n_columns, peak, longest = centers.shape[1], np.float32(1e-30), np.float32(0)
    for column in range(n_columns):
        peak = max(abs(centers[center, column]), peak)
    for start in range(0, n_columns if HALVED else 0, STRETCH):
        values = load_some(centers, center * n_columns + start, n_columns - start, STRETCH)
        values *= splat(np.float32(1) / peak, STRETCH)  # or the squares might vanish
        first = total(values * values * load(_IN_FIRST_HALF, 0, STRETCH))
        longest = max(longest, first, total(values * values) - first)
    return peak * max(np.float32(1 / LEFT_PEAK), np.sqrt(longest) * np.float32(1 / CENTER_LENGTH))


@kernel
def _round_centers(centers: Array, levels: Array, steps: Array, lengths: Array) -> float:
    worst = np.float32(0)
    for center in range(len(centers)):
        step, squares, errors = _center_step(centers, center), np.float32(0), np.float32(0)
        per_unit = np.float32(1) / step
        for column in range(centers.shape[1]):
            scaled = centers[center, column] * per_unit
            level = np.rint(scaled)
            levels[center, column] = np.int32(level) + LEFT_BIAS
            squares, errors = squares + scaled**2, errors + (scaled - level) ** 2
        squares = max(squares, np.float32(1))
        steps[center], lengths[center] = step, np.sqrt(squares) * step
        worst = max(worst, errors / squares)
    return np.sqrt(worst)


def rounded(centers: Array) -> tuple[Any, ...]:
    """float32 centres as words, their steps between levels, their lengths, and the worst relative error."""
    packed = np.full((len(centers), -(-centers.shape[1] // SIGNED_GROUP)), _ZERO_WORD)
    steps, lengths = np.empty((2, len(centers)), np.float32)
    error = _round_centers(centers, packed.view(_LEVEL_TYPE), steps, lengths)
    return packed, steps, lengths, np.float32(1.01 * error + FLOAT32_SLIP)


def restored(packed: Array, steps: Array) -> Array:
    """What rounded centres stand for."""
    levels = packed.view(_LEVEL_TYPE) - _ZERO_WORD[None].view(_LEVEL_TYPE)[0]
    return levels * steps[:, None]


def words_for(n_columns: int) -> tuple[Array, Array]:
    """Room for a panel's rounded rows, and for what undoes the centres' bias in each stretch."""
    stretches = -(-n_columns // STRETCH) if HALVED else 1
    return aligned((-(-n_columns // SIGNED_GROUP), LANES), np.int32), aligned((stretches, LANES), np.int32)


@inlined
def _words_of(stretch: int, words: Array) -> Any:
    """Where a stretch's words start and stop."""
    count = STRETCH // SIGNED_GROUP if HALVED else len(words)
    return np.uintp(stretch * count), np.uintp(min((stretch + 1) * count, len(words)))


@inlined
def _row_steps(panel: Array) -> Any:
    """Each lane's step between levels, and its squared length."""
    zero = splat(np.float32(0), LANES)
    peak, squares, longest = splat(np.float32(1e-15), LANES), zero, zero
    for start in range(0, len(panel), STRETCH):
        half, other = zero, zero
        for column in range(start, min(start + STRETCH, len(panel)), 2):
            x = load(panel, column * LANES, LANES)
            y = load(panel, (column + 1) * LANES, LANES) if column + 1 < len(panel) else zero
            peak = maximum(maximum(maximum(x, zero - x), maximum(y, zero - y)), peak)
            half, other = other, fma(x, x, fma(y, y, half))
        squares, longest = squares + half + other, maximum(maximum(half, other), longest)
    step = peak * splat(np.float32(1 / 127), LANES)
    if HALVED:
        step = maximum(sqrt(longest) * splat(np.float32(1 / ROW_LENGTH), LANES), step)
    return step, squares


@inlined
def round_rows(panel: Array, room: Any) -> Any:
    """Fill the `room`, and return each lane's step between levels, squared length and squared error."""
    (words, starts), (step, squares), errors = room, _row_steps(panel), splat(np.float32(0), LANES)
    rounder, per_unit = splat(ROUNDER, LANES), splat(np.float32(1), LANES) / step
    for stretch in range(len(starts)):
        bias = splat(np.int32(0), LANES)
        first, last = _words_of(stretch, words)
        for word in range(np.intp(first), np.intp(last)):
            packed = splat(np.int32(0), LANES)
            for member in range(min(SIGNED_GROUP, len(panel) - word * SIGNED_GROUP)):
                x = load(panel, (word * SIGNED_GROUP + member) * LANES, LANES)
                level = reinterpret(fma(x, per_unit, rounder), np.int32) - reinterpret(rounder, np.int32)
                error = x - convert(level, np.float32) * step
                errors = fma(error, error, errors)
                packed |= (level & splat(_LEVEL_MASK, LANES)) << splat(np.int32(member * _LEVEL_BITS), LANES)
            store(words, word * LANES, packed)
            bias = multiply_add_signed(splat(_ZERO_WORD, LANES), packed, bias)
        store(starts, stretch * LANES, negated(bias))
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
def _dots_in(stretch: int, room: Any, packed: Array, four: Any) -> Any:
    (words, starts), (c0, c1, c2, c3) = room, four
    s0 = s1 = s2 = s3 = load(starts, stretch * LANES, LANES)
    first, last = _words_of(stretch, words)
    for word in range(first, last):
        x = load(words, word * np.uintp(LANES), LANES)
        s0 = multiply_add_signed(splat(packed[c0, word], LANES), x, s0)
        s1 = multiply_add_signed(splat(packed[c1, word], LANES), x, s1)
        s2 = multiply_add_signed(splat(packed[c2, word], LANES), x, s2)
        s3 = multiply_add_signed(splat(packed[c3, word], LANES), x, s3)
    return whole(s0), whole(s1), whole(s2), whole(s3)


@inlined
def four_dots(room: Any, packed: Array, four: Any) -> Any:
    """The products, in float32, of the rounded rows with those four rounded centres."""
    a, b, c, d = _dots_in(0, room, packed, four)
    for stretch in range(1, len(room[1]) if HALVED else 1):
        more = _dots_in(stretch, room, packed, four)
        a, b, c, d = a + more[0], b + more[1], c + more[2], d + more[3]
    return convert(a, np.float32), convert(b, np.float32), convert(c, np.float32), convert(d, np.float32)
