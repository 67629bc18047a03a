"""One fused pass of K-means: skip the rows that cannot have moved, label the rest, and move their sums.

A row's slack is a lower bound on how much farther its second centre is than its own (Hamerly's
two bounds as one number). A label is exact: where float32 cannot tell, float64 settles it.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.rows.coarse import LEAST_VALUES, coarse_screen
from fewer.kernels.rows.direct import nearest_of_few
from fewer.kernels.rows.panel import fill_lanes, fill_panel, later
from fewer.kernels.rows.screen import ROUNDOFF, STRETCH, screen, squared_distance
from fewer.kernels.rows.sieve import sift
from fewer.kernels.rows.tally import move
from fewer.kernels.simd import LANES, aligned, fma, load, maximum, prefetch, select, splat, sqrt, store


@inlined
def _slack(panel: Array, best: Any, second: Any) -> Any:
    """The gap between each lane's two distances after the worst that rounding could do, or 0."""
    n_columns, zero = len(panel), splat(np.float32(0), LANES)
    squares = zero
    for column in range(n_columns):
        x = load(panel, column * LANES, LANES)
        squares = fma(x, x, squares)
    # A squared distance D is out by at most error · (|x| + |c|)², and |c| is at most |x| + √D.
    error = (min(n_columns, STRETCH) + n_columns // STRETCH + 8) * ROUNDOFF
    margin = fma(squares, splat(np.float32(8 * error), LANES), splat(np.float32(1e-30), LANES))
    upper = (squares + best + best + margin) * splat(np.float32(1 + 4 * error), LANES)
    lower = (squares + second + second - margin) * splat(np.float32(1 - 4 * error), LANES)
    gap = maximum(sqrt(lower) - sqrt(upper), zero)
    return select(squares < splat(np.float32(1e30), LANES), gap, zero)


def scratch_for(n_columns: int, n_clusters: int) -> tuple[Array, ...]:
    """The working space for one call of `relabel`."""
    lanes = (np.empty(2 * LANES, dtype) for dtype in (np.intp, np.int32, np.float32))
    every_center = np.minimum(np.arange(n_clusters + 4, dtype=np.uint32), n_clusters)
    return aligned((n_columns, LANES), np.float32), *lanes, every_center


@inlined
def _sifted(piece: Any, first: int, exact: Array, scale: float, sieve: Any, scratch: Any) -> Any:
    """The centres that may be as near to one of a panel's rows as its hinted centre is, and their count."""
    (X, places, positions), (hints, meshes, rounding, left) = piece, sieve
    panel, _, _, squares, every_center = scratch
    for lane in range(LANES):
        at = np.uintp(first + lane if first + lane < len(places) else first)
        squares[lane] = squared_distance(X, places[at], exact, hints[positions[at]]) * scale * scale
        prefetch(hints, later(positions, at, LANES))
    count = sift(panel, sqrt(load(squares, 0, LANES)), meshes, rounding, left)
    return (left[1], count) if count else (every_center, len(exact))


@kernel
def relabel(
    piece: Any,
    weights: Array,
    frame: Any,
    centers: Any,
    few: Any,
    coarse: Any,
    sieve: Any,
    marks: Any,
    tally: Any,
    kept: Any,
    scratch: Any,
) -> tuple[int, float]:
    """Give a piece's rows to their nearest centres, set their `marks`, and `move` them.

    Return how many moved, or -1 at a NaN or infinity, and the greatest squared distance among them.
    The marks are labels, slack and, unless that array is empty, squared distances. The `tally` is kept for
    the clusters in the range `kept`. `few`, `coarse` and `sieve` are each None, or what `nearest_of_few`,
    `coarse_screen` and `_sifted` need. With a sieve, no slack is set.
    """
    (X, places, positions), (shift, scale), (exact, negated, half_squares) = piece, frame, centers
    (labels, slack, distances), (panel, lanes, found, gaps, every_center) = marks, scratch
    moved, reach, credit = 0, 0.0, 2
    for first in range(0, len(places), LANES):
        count, tried, n_tried, settled = fill_lanes(places, first, lanes), every_center, len(exact), False
        if few is None:
            fill_panel(X, lanes, shift, scale, panel)
            if sieve is not None:
                tried, n_tried = _sifted(piece, first, exact, scale[0], sieve, scratch)
            best = second = splat(np.float32(0), LANES)
            are_many = n_tried == len(exact) or n_tried * len(panel) >= LEAST_VALUES
            if coarse is not None and are_many and credit > 0:  # it is given up where it keeps failing
                settled, best, second = coarse_screen(
                    X, lanes, panel, exact, half_squares, tried[:n_tried], coarse, found
                )
                credit += 1 if settled else -1
            if not settled:
                best, second, nearest = screen(panel, negated, half_squares, tried, n_tried)
                store(found, 0, nearest)
            store(gaps, 0, _slack(panel, best, second))
        for lane in range(count):
            place, row = places[np.uintp(first + lane)], positions[np.uintp(first + lane)]
            if few is not None:
                found[lane], gaps[lane] = nearest_of_few(piece, first + lane, frame, few, half_squares)
            label = np.uint32(found[lane])
            if sieve is not None:
                prefetch(labels, later(positions, np.uintp(first + lane), LANES))
            if gaps[lane] == 0 and not settled:
                least = np.inf
                for at in range(n_tried):
                    distance = squared_distance(X, place, exact, tried[at])
                    if distance < least:
                        least, label = distance, tried[at]
                if least == np.inf:
                    return -1, reach
            if sieve is None:
                slack[row] = gaps[lane]
            if len(distances):
                distances[row] = squared_distance(X, place, exact, label)
            if label != labels[row]:
                weight = weights[row] if len(weights) else 1.0
                reach = max(reach, move(X, place, weight, (labels[row], label), exact, tally, kept))
                labels[row] = label
                moved += 1
    return moved, reach
