"""Renewing a row's slack from only the centres around its own, which is enough in few columns.

Each centre has rings of RING others, nearest first. A ring's rim is the distance to the nearest centre
beyond it, so a row at distance r from its own centre is at least rim - r from all of those.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.extremes import least_lane
from fewer.kernels.simd import bits, fma, load, lowest_bit, maximum, minimum, splat, sqrt, store

RING = 16
FAR = 1e15  # in the frame. Greater distances count as this, so that float32 holds their squares
SLIP, TINY = 4e-6, np.float32(1e-15)  # more than cover float32's rounding and underflow in a distance
AMPLE = np.float32(5)  # rings are tried until a squared rim is so many times r². At 4, no slack is left
BATCH = 64  # rows


@inlined
def _insert(square: float, number: int, squares: Array, numbers: Array) -> None:
    at, one = np.uintp(len(squares) - 1), np.uintp(1)
    while at > 0 and square < squares[at - one]:
        squares[at], numbers[at] = squares[at - one], numbers[at - one]
        at -= one
    squares[at], numbers[at] = square, number


@inlined
def _keep_nearest(center: int, columns: Array, nearest: Any) -> None:
    """Fill `nearest` with the least squared distances from that centre to others, in order, and theirs."""
    squares, numbers, lane_squares = nearest
    for at in range(len(squares)):
        squares[at], numbers[at] = np.inf, center
    for first in range(0, columns.shape[1], RING):
        sums = splat(0.0, RING)
        for column in range(len(columns)):
            gaps = load(columns[column], first, RING) - splat(columns[column, center], RING)
            sums = fma(gaps, gaps, sums)
        store(lane_squares, 0, sums)
        lanes = bits(sums < splat(squares[-1], RING))
        while lanes:
            lane = np.intp(lowest_bit(lanes))
            lanes &= lanes - np.uint64(1)
            if first + lane != center and lane_squares[lane] < squares[-1]:
                _insert(lane_squares[lane], first + lane, squares, numbers)


@kernel
def find_rings(columns: Array, span: Any, rings: Any, nearest: Any) -> None:
    """Fill in the `rings` of a span of the centres: their offsets, column by column, and their rims.

    `columns` holds the scaled centres column by column, padded with infinity to whole rings.
    """
    (offsets, rims), (squares, numbers, _) = rings, nearest
    for center in range(span[0], span[1]):
        _keep_nearest(center, columns, nearest)
        for ring in range(rims.shape[1]):
            rims[center, ring] = min(np.sqrt(squares[(ring + 1) * RING]), FAR)
            for column in range(len(columns)):
                for lane in range(RING):
                    gap = columns[column, numbers[ring * RING + lane]] - columns[column, center]
                    offsets[center, ring, column, lane] = max(min(gap, FAR), -FAR)


@inlined
def _measure(X: Array, place: Any, own: Any, centers: Array, scale: float, rings: Any) -> Any:
    """A row's squared distances to its own centre and to the nearest that was tried, and the last rim."""
    (offsets, rims), n_columns, others = rings, np.uintp(X.shape[1]), splat(np.float32(FAR**2), RING)
    for ring in range(np.uintp(rims.shape[1])):
        square, squares, rim = np.float32(0), splat(np.float32(0), RING), rims[own, ring]
        for column in range(n_columns):
            gap = np.float32((X[place, column] - centers[own, column]) * scale)
            gaps = splat(gap, RING) - load(offsets[own, ring, column], 0, RING)
            square, squares = square + gap * gap, fma(gaps, gaps, squares)
        others = minimum(squares, others)
        if rims.shape[1] == 1 or rim * rim > AMPLE * square:
            break
    return square, least_lane(others), rim


@kernel
def renew(piece: Any, centers: Array, scale: float, rings: Any, marks: Any, room: Array, due: Array) -> Any:
    """Give slack to the rows that are surely still nearest to their centres. List and count the rest."""
    (X, places, positions), (labels, slack), count = piece, marks, np.uintp(0)
    for first in range(0, len(places), BATCH):
        some, rows = places[first : first + BATCH], positions[first : first + BATCH]
        for at in range(np.uintp(len(rows))):
            room[0, at], room[1, at], room[2, at] = _measure(
                X, some[at], labels[rows[at]], centers, scale, rings
            )
        radii = sqrt(load(room, 0, BATCH))
        seconds = minimum(sqrt(load(room, BATCH, BATCH)), load(room, 2 * BATCH, BATCH) - radii)
        gaps = seconds * splat(np.float32(1 - SLIP), BATCH)
        gaps -= fma(radii, splat(np.float32(1 + SLIP), BATCH), splat(TINY, BATCH))
        store(room, 0, maximum(gaps, splat(np.float32(0), BATCH)))
        for at in range(np.uintp(len(rows))):
            slack[rows[at]], due[count] = room[0, at], rows[at]
            count += np.uintp(room[0, at] == 0)
    return np.intp(count)
