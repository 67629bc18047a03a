"""Hartigan's moves of single rows, which find gains that Lloyd's steps cannot see.

A row pulls its own centre toward itself, so it can be nearest to that centre and still do better
in another cluster. That matters where clusters are small.
"""

import numpy as np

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
        squares, home = rows.device.get(rows.distances_to(means)) ** 2, weights[labels]
        left = home - own[:, 0]
        saved = squares[everyone, labels] * home / np.where(left > 1e-9 * home, left, np.inf)
        costs = squares * (weights / np.maximum(weights + own, 1e-300))
        costs[everyone, labels] = np.inf
        targets = costs.argmin(axis=1)
        gains = (saved - costs[everyone, targets]) * own[:, 0]
        worthwhile, touched = np.flatnonzero(gains > 1e-9 * state.inertia), set()
        if not len(worthwhile):
            break
        # Each cluster takes part in one move a round, so that the gains hold exactly.
        for row in worthwhile[np.argsort(-gains[worthwhile])]:
            source, target = labels[row], targets[row]
            if source not in touched and target not in touched:
                touched |= {source, target}
                values, weight = rows.take(np.array([row]))[0], own[row, 0]
                means[source] -= (values - means[source]) * weight / (weights[source] - weight)
                means[target] += (values - means[target]) * weight / (weights[target] + weight)
        state.move_to(means)
        lloyd.plain(state, MOST_ROUNDS, 0)
    return state
