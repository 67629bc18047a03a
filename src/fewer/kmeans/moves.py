"""The moves of a search: splitting clusters, merging them, and swapping one centre for another."""

import numpy as np

from fewer.arrays import Array
from fewer.kmeans.lloyd import Clustering
from fewer.kmeans.ward import nearest_others, pair_costs, ward
from fewer.rows.tracker import MemoryTracker

LEAST_REACH = 0.1
SWAP_DARING = 0.5
MOST_ADOPTED = 256  # or one for each cluster
SEPARATION = 2  # at 1 no single move gains, but regrouping still may
# What a cluster's first, second, ... new centre is worth, as a share of its error.
FURTHER_SPLITS = np.arange(1, 33)[:, None] ** -1.2


def split(state: Clustering, count: int, random: np.random.Generator, daring: float = 0.0) -> Clustering:
    """Add `count` centres to the clusters with the most error, a ranking that `daring` blurs."""
    centers = np.concatenate([state.centers, _offshoots(state, count, random, daring)])
    return Clustering.start(state.rows, centers, state.spherical)


def swap(state: Clustering, random: np.random.Generator) -> Clustering:
    """Take away a centre that is cheap to spare, and add one as `split` does, both with some luck.

    Its rows scatter among their neighbours, which regroups clusters in ways that a merge cannot.
    """
    centers, costs = state.centers.copy(), join_costs(state)
    spare = np.argmin(costs * np.exp(SWAP_DARING * random.standard_normal(len(costs))))
    centers[spare] = _offshoots(state, 1, random, SWAP_DARING)[0]
    return Clustering.start(state.rows, centers, state.spherical)


def _offshoots(state: Clustering, count: int, random: np.random.Generator, daring: float) -> Array:
    """Up to `count` new centres.

    Each new centre heads for a row drawn by its cost, as in k-means++. It goes all the way to a row
    that stands out. Toward an ordinary one it goes only a little, which halves the cluster: in
    many dimensions a centre on a noisy row would win no other row.
    """
    tracker = state.tracker
    assert isinstance(tracker, MemoryTracker)
    errors, weights = tracker.errors(), state.totals.weights
    priority = errors * np.exp(daring * random.standard_normal(len(errors))) if daring else errors
    chosen = (priority * -FURTHER_SPLITS[:count]).argpartition(count - 1, axis=None)[:count] % len(errors)
    chosen = chosen[errors[chosen] > 0]
    positions = tracker.draw(chosen, random)
    spreads = errors / np.where(weights > 0, weights, 1)
    # The tighter clusters show how much of a distance is noise.
    tight = np.sort(spreads[spreads > 0])
    noise = np.minimum(spreads[chosen], tight[len(tight) // 4])
    reach = np.maximum(1 - noise / np.maximum(tracker.distances()[positions], noise), LEAST_REACH)
    parents = state.centers[chosen]
    return parents + reach[:, None] * (tracker.rows.take(positions) - parents)


def merge(state: Clustering, n_clusters: int) -> Clustering:
    """Join the clusters that cost least to join until `n_clusters` are left."""
    return Clustering.start(
        state.rows, ward(state.means(), state.totals.weights, n_clusters)[0], state.spherical
    )


def adopt(state: Clustering, reach: float) -> Array:
    """New centres: rows beyond that squared distance become clusters, and as many are merged away."""
    tracker, n_clusters = state.tracker, len(state.centers)
    assert isinstance(tracker, MemoryTracker)
    far = np.flatnonzero((tracker.distances() > reach) & (tracker.costs() > 0))
    far = far[np.argsort(-tracker.costs()[far], kind="stable")[: max(n_clusters, MOST_ADOPTED)]]
    weights = np.ones(len(far)) if tracker.rows.weights is None else tracker.rows.weights[far]
    means = np.concatenate([state.centers, tracker.rows.take(far)])
    return ward(means, np.concatenate([state.totals.weights, weights]), n_clusters)[0]


def join_costs(state: Clustering) -> Array:
    """What joining each cluster with its nearest would add to the inertia: the price of a spare centre."""
    if len(state.centers) == 1:
        return np.array([np.inf])
    return pair_costs(state.centers, state.totals.weights, nearest_others(state.centers, 1))[:, 0]


def is_well_separated(state: Clustering) -> bool:
    """Whether joining any two clusters would cost well more than splitting another could ever gain."""
    return bool(join_costs(state).min() > SEPARATION * state.tracker.errors().max())
