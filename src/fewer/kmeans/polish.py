"""Hartigan's moves of single rows, which find gains that Lloyd's steps cannot see.

A row pulls its own centre toward itself, so it can be nearest to that centre and still do better
in another cluster. That matters where clusters are small.
"""

import numpy as np

from fewer.arrays import Array
from fewer.kmeans import lloyd
from fewer.kmeans.lloyd import Clustering
from fewer.rows.memory import MemoryRows

MOST_DISTANCES = 2**16  # rows × clusters: each round computes them all
MOST_ROUNDS = 50


def polish(state: Clustering) -> Clustering:
    """Move single rows while that lowers the inertia, if the rows are few enough."""
    rows = state.rows
    if (
        state.spherical
        or len(state.centers) == 1
        or not isinstance(rows, MemoryRows)
        or rows.shape[0] * len(state.centers) > MOST_DISTANCES
    ):
        return state
    own = np.ones((rows.shape[0], 1)) if rows.weights is None else rows.weights[:, None]
    everyone = np.arange(rows.shape[0])
    for _ in range(MOST_ROUNDS):
        means, weights, labels = state.means(), state.totals.weights, rows.device.get(state.tracker.labels)
        squares, home = np.square(rows.device.get(rows.distances_to(means)), dtype=float), weights[labels]
        left = home - own[:, 0]
        saved = squares[everyone, labels] * home / np.where(left > 1e-9 * home, left, np.inf)
        costs = squares * (weights / np.maximum(weights + own, 1e-300))
        costs[everyone, labels] = np.inf
        targets = costs.argmin(axis=1)
        gains = (saved - costs[everyone, targets]) * own[:, 0]
        worthwhile = np.flatnonzero(gains > 1e-9 * state.inertia)
        if not len(worthwhile):
            break
        worthwhile, weights = worthwhile[np.argsort(-gains[worthwhile])], weights.copy()
        for row, values in zip(worthwhile, rows.take(worthwhile), strict=True):
            _move_if_it_gains(values, own[row, 0], labels[row], targets[row], means, weights)
        state.move_to(means)
        lloyd.plain(state, MOST_ROUNDS, 0)
    return state


def _move_if_it_gains(
    row: Array, weight: float, source: int, target: int, means: Array, sizes: Array
) -> None:
    """Earlier moves have shifted the means, so the gain is reckoned again."""
    away, toward = row - means[source], row - means[target]
    left, grown = sizes[source] - weight, sizes[target] + weight
    if (
        left > 1e-9 * sizes[source]
        and away @ away * sizes[source] / left > toward @ toward * sizes[target] / grown
    ):
        means[source] -= away * (weight / left)
        means[target] += toward * (weight / grown)
        sizes[source], sizes[target] = left, grown
