"""Which rows make a sample, and the weights with which they stand for all."""

import numpy as np

from fewer.arrays import Array


def draw(
    n_rows: int, size: int, seed: int, weights: Array | None, worth: Array | None
) -> tuple[Array, Array]:
    """Sorted positions and their new weights. A row's chance goes by its weight times its `worth`."""
    random = np.random.default_rng(seed)
    if worth is None and weights is None:
        return np.sort(random.choice(n_rows, size, replace=False, shuffle=False)), np.full(
            size, n_rows / size
        )
    worth = np.ones(n_rows) if worth is None else worth
    mass = np.cumsum(worth if weights is None else worth * weights)
    # One draw from each equal stretch of the mass: sorted, and more even than free draws.
    step = mass[-1] / size
    draws = np.searchsorted(mass, (np.arange(size) + random.random(size)) * step, side="right")
    positions, repeats = np.unique(np.minimum(draws, n_rows - 1), return_counts=True)
    return positions, repeats * step / worth[positions]


def importance(labels: Array, distances: Array, weights: Array | None, weight: float) -> Array:
    """Each row's worth, written over its squared distance. `weight` is that of all the rows.

    Half of the draws go by weight times squared distance, and most of the rest by weight. Some are
    shared equally among the clusters, or a lone row that has its own centre would be lost.
    """
    sizes = np.bincount(labels, weights)
    total = distances.sum() if weights is None else distances @ weights
    shares = 0.75 / weight + 0.25 / (len(sizes) * np.where(sizes > 0, sizes, np.inf))
    distances += ((total or 1.0) * shares)[labels]
    return distances
