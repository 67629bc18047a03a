"""A screen in 8-bit arithmetic, for many centres of many columns. Its labels are still exact.

Rounding a row x and a centre c to 8 bits moves x·c by at most |c| times a margin that depends only
on the row. So only the centres within that of the best can be nearest, and float64 picks among them.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.rows.rounding import (
    FLOAT32_SLIP,
    four_dots,
    four_from,
    is_tame,
    product_margin,
    round_rows,
    words_for,
)
from fewer.kernels.rows.screen import squared_distance
from fewer.kernels.rows.words import ARE_QUICK
from fewer.kernels.simd import LANES, aligned, bits, fma, load, lowest_bit, maximum, minimum, splat, store

LEAST_VALUES = 2**14  # of the centres
CENTERS_A_CANDIDATE = 16  # with more candidates than this allows, the float32 screen is quicker


def pays(n_rows: int, n_columns: int, n_clusters: int) -> bool:
    """Whether the quicker products outweigh rounding both sides and settling the candidates."""
    large = n_clusters * n_columns >= LEAST_VALUES * (1 if n_columns >= 48 else 2) and n_clusters >= 80
    return ARE_QUICK and large and n_rows >= 1024 and 20 <= n_columns <= 2**15


def scratch_for(n_columns: int, n_clusters: int) -> tuple[Any, ...]:
    kept = aligned((n_clusters + 1, LANES), np.float32), np.empty(n_clusters + 1, np.uint32)
    pairs = np.empty((LANES * (2 + n_clusters // CENTERS_A_CANDIDATE), 2), np.uint32)
    return words_for(n_columns), *kept, pairs, np.empty(LANES, np.int32), np.empty(LANES)


@inlined
def _bound(dot: Any, center: Any, rounding: Any, centers: Any, half: Any, kept: Any, running: Any) -> Any:
    """Take in a centre's score. It is kept, with the least that it could be, if it might still win."""
    (step, margin), (floors, numbers), (best, lowest, second, count) = rounding, kept, running
    score = fma(dot * step, splat(centers[1][center], LANES), splat(half, LANES))
    error = fma(margin, splat(centers[2][center], LANES), splat(half * np.float32(FLOAT32_SLIP), LANES))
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
    infinity, rounding = splat(np.float32(np.inf), LANES), (step, product_margin(squares, errors, centers[3]))
    if not is_tame(squares):
        return False, infinity, infinity
    running = infinity, infinity, infinity, 0
    for first in range(0, len(tried), 4):
        a, b, c, d = four_from(first, len(tried))
        four = tried[a], tried[b], tried[c], tried[d]
        dots = four_dots(words, centers[0], four)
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
