"""One fused pass of K-means: skip the rows that cannot have moved, label the rest, and move their sums.

A row's slack is a lower bound on how much farther its second centre is than its own (Hamerly's
two bounds as one number). A label is exact: where float32 cannot tell, float64 settles it.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.rows.coarse import coarse_screen
from fewer.kernels.rows.panel import fill_panel
from fewer.kernels.rows.screen import STRETCH, screen, squared_distance
from fewer.kernels.simd import LANES, aligned, fma, load, maximum, select, splat, sqrt, store

ROUNDOFF = 2.0**-24


@inlined
def _add(X: Array, row: Any, weight: float, cluster: Any, sums: Array) -> None:
    n_columns = X.shape[1]
    for column in range(n_columns):
        sums[cluster, column] += weight * X[row, column]
    sums[cluster, np.uintp(n_columns)] += weight


@inlined
def _move(X: Array, weights: Array, row: Any, source: Any, target: Any, sums: Array, own: Any) -> None:
    """Move a row's part of `sums`, whose last column holds weights, for the clusters in the range `own`."""
    weight, first, last = weights[row] if len(weights) else 1.0, np.uint32(own[0]), np.uint32(own[1])
    if first <= target < last:
        _add(X, row, weight, target, sums)
    if first <= source < last:
        _add(X, row, -weight, source, sums)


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


@kernel
def due_rows(labels: Array, slack: Array, drift: Array, first: int, last: int, due: Array) -> Any:
    """Take each cluster's drift from its rows' slack, list the rows that have none left, and count them."""
    count = np.uintp(0)
    for row in range(np.uintp(first), np.uintp(last)):
        left = slack[row] * np.float32(1 - 4 * ROUNDOFF) - drift[labels[row]]
        slack[row] = left
        due[count] = row
        count += np.uintp(not left > 0)
    return np.intp(count)


def scratch_for(n_columns: int, n_clusters: int) -> tuple[Array, ...]:
    """The working space for one call of `relabel`."""
    lanes = (np.empty(LANES, dtype) for dtype in (np.intp, np.int32, np.float32))
    every_center = np.minimum(np.arange(n_clusters + 4, dtype=np.uint32), n_clusters)
    return aligned((n_columns, LANES), np.float32), *lanes, every_center


@kernel
def relabel(
    X: Array,
    weights: Array,
    rows: Array,
    frame: Any,
    centers: Any,
    coarse: Any,
    labels: Array,
    slack: Array,
    sums: Array,
    scratch: Any,
) -> int:
    """Give the listed rows to their nearest centres. Return how many moved, or -1 at a NaN or infinity.

    Empty `weights` mean 1 each, and empty `sums` are not kept. `coarse` is None, or what the
    8-bit screen needs.
    """
    (shift, scale), (exact, negated, half_squares) = frame, centers
    panel, starts, found, gaps, every_center = scratch
    moved, credit = 0, 2
    for first in range(0, len(rows), LANES):
        count = min(LANES, len(rows) - first)
        for lane in range(LANES):
            starts[lane] = np.intp(rows[np.uintp(first + min(lane, count - 1))]) * X.shape[1]
        fill_panel(X, starts, shift, scale, panel)
        settled, best = False, splat(np.float32(0), LANES)
        second = best
        if coarse is not None and credit > 0:  # it is given up on data where it keeps failing
            settled, best, second = coarse_screen(X, starts, panel, exact, half_squares, coarse, found)
            credit += 1 if settled else -1
        if not settled:
            best, second, nearest = screen(panel, negated, half_squares, every_center, len(exact))
            store(found, 0, nearest)
        store(gaps, 0, _slack(panel, best, second))
        for lane in range(count):
            row, label = rows[np.uintp(first + lane)], np.uint32(found[lane])
            if gaps[lane] == 0 and not settled:
                least = np.inf
                for center in range(len(exact)):
                    distance = squared_distance(X, row, exact, center)
                    if distance < least:
                        least, label = distance, np.uint32(center)
                if least == np.inf:
                    return -1
            slack[row] = gaps[lane]
            if label != labels[row]:
                _move(X, weights, row, labels[row], label, sums, (0, len(sums)))
                labels[row] = label
                moved += 1
    return moved


@kernel
def move_rows(
    X: Array, weights: Array, rows: Array, sources: Array, labels: Array, sums: Array, own: Any
) -> None:
    """Move the listed rows from their clusters in `sources` to those in `labels`, as `_move` does."""
    for row in rows:
        _move(X, weights, row, sources[row], labels[row], sums, own)


@kernel
def measure(
    X: Array, weights: Array, labels: Array, centers: Array, distances: Array, errors: Array
) -> float:
    """Add each row's cost to `errors`, and return the greatest squared distance, all in float64.

    The squared distances are written to `distances`, unless that is empty.
    """
    reach = 0.0
    for row in range(len(X)):
        distance = squared_distance(X, row, centers, labels[row])
        weight = weights[row] if len(weights) else 1.0
        errors[labels[row]] += distance * weight
        if distance > reach and weight:
            reach = distance
        if len(distances):
            distances[row] = distance
    return reach
