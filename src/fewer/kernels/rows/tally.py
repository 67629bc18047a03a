"""Keeping each cluster's sums and error up to date, in float64, as rows come and go.

`X` may be a decoded part of the data, so a row has two numbers: its `place` in `X`, and its
position among all rows, at which its weight and label are found. Empty `weights` mean 1 each.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.rows.screen import squared_distance
from fewer.kernels.simd import WIDTH, convert, fma, load, splat, store, total


@inlined
def _add_stretch(X: Array, centers: Array, sums: Array, at: Any, weights: Any, squares: Any) -> Any:
    x = convert(load(X, at[0], weights), np.float64)
    store(sums, at[2], fma(x, weights, load(sums, at[2], weights)))
    gap = x - load(centers, at[1], weights)
    return fma(gap, gap, squares)


@inlined
def _add(X: Array, place: Any, weight: float, cluster: Any, centers: Array, tally: Any) -> float:
    """Add a row to a cluster's sums and error, and return its squared distance."""
    (sums, errors), n_columns, column, distance = tally, X.shape[1], 0, 0.0
    row, center, own = np.intp(place) * n_columns, cluster * n_columns, cluster * (n_columns + 1)
    if n_columns >= 4:
        if n_columns >= WIDTH:
            squares, weights = splat(0.0, WIDTH), splat(weight, WIDTH)
            while column + WIDTH <= n_columns:
                at = row + column, center + column, own + column
                squares = _add_stretch(X, centers, sums, at, weights, squares)
                column += WIDTH
            distance = total(squares)
        few = splat(0.0, 4)
        while column + 4 <= n_columns:
            at = row + column, center + column, own + column
            few = _add_stretch(X, centers, sums, at, splat(weight, 4), few)
            column += 4
        distance += total(few)
    for last in range(3):  # a constant count, or LLVM would wrap these few in the checks of a vector loop
        if column + last < n_columns:
            value = np.float64(X[place, np.uintp(column + last)])
            sums[np.uintp(cluster), np.uintp(column + last)] += weight * value
            distance += (value - centers[np.uintp(cluster), np.uintp(column + last)]) ** 2
    sums[np.uintp(cluster), np.uintp(n_columns)] += weight
    errors[np.uintp(cluster)] += weight * distance
    return distance


@inlined
def move(X: Array, place: Any, weight: float, way: Any, centers: Array, tally: Any, own: Any) -> float:
    """Move a row from the first cluster of `way` to the second, as far as they are in the range `own`.

    `tally` is the sums, whose last column holds weights, and the errors about `centers`. Return the
    squared distance to the new centre, or 0 if the row was not added.
    """
    source, target, distance = np.intp(way[0]), np.intp(way[1]), 0.0
    if weight and own[0] <= source < own[1]:
        _add(X, place, -weight, source, centers, tally)
    if weight and own[0] <= target < own[1]:
        distance = _add(X, place, weight, target, centers, tally)
    return distance


@kernel
def move_rows(piece: Any, weights: Array, ways: Any, centers: Array, tally: Any, own: Any) -> float:
    """`move` each row from its label in `ways[0]` to that in `ways[1]`, and return the greatest distance."""
    (X, places, positions), reach = piece, 0.0
    for at in range(len(places)):
        row = positions[at]
        weight, way = weights[row] if len(weights) else 1.0, (ways[0][row], ways[1][row])
        reach = max(reach, move(X, places[at], weight, way, centers, tally, own))
    return reach


@kernel
def measure(piece: Any, labels: Array, centers: Array, distances: Array) -> None:
    """Write each row's squared distance to its centre."""
    X, places, positions = piece
    for at in range(len(places)):
        distances[positions[at]] = squared_distance(X, places[at], centers, labels[positions[at]])
