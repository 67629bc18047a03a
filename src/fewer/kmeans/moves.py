"""The two moves that change the number of centres: splitting clusters, and merging them."""

import heapq
from collections.abc import Callable

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kmeans.lloyd import Clustering
from fewer.rows.tracker import MemoryTracker

Partners = Callable[[Array, Array], tuple[Array, Array]]

MERGE_PARTNERS = 3
OFFERS_A_JOIN = 4
EVERY_PAIR_VALUES = 4096  # among so few centres, pricing every pair is quicker than finding the near ones
LEAST_REACH = 0.1
# What a cluster's first, second, ... new centre is worth, as a share of its error.
FURTHER_SPLITS = np.arange(1, 33)[:, None] ** -1.2


def split(state: Clustering, count: int, random: np.random.Generator, daring: float = 0.0) -> Clustering:
    """Add `count` centres to the clusters with the most error, a ranking that `daring` blurs.

    Each new centre heads for a row drawn by its cost, as in k-means++. It goes all the way to a row
    that stands out. Toward an ordinary one it goes only a little, which halves the cluster: in
    many dimensions a centre on a noisy row would win no other row.
    """
    tracker = state.tracker
    assert isinstance(tracker, MemoryTracker)
    errors, weights = tracker.errors(), state.totals.weights
    priority = errors * np.exp(daring * random.standard_normal(len(errors))) if daring else errors
    chosen = np.argsort(priority * -FURTHER_SPLITS[:count], axis=None)[:count] % len(errors)
    chosen = chosen[errors[chosen] > 0]
    positions = tracker.draw(chosen, random)
    spreads = errors / np.where(weights > 0, weights, 1)
    # The tighter clusters show how much of a distance is noise.
    tight = np.sort(spreads[spreads > 0])
    noise = np.minimum(spreads[chosen], tight[len(tight) // 4])
    reach = np.maximum(1 - noise / np.maximum(tracker.distances()[positions], noise), LEAST_REACH)
    parents = state.centers[chosen]
    added = parents + reach[:, None] * (tracker.rows.take(positions) - parents)
    centers = np.concatenate([state.centers, added])
    return Clustering.start(state.rows, centers, state.spherical)


def merge(state: Clustering, n_clusters: int) -> Clustering:
    """Join the clusters that cost least to join until `n_clusters` are left."""
    means, _, _ = ward(state.means(), state.totals.weights, n_clusters, _partners)
    return Clustering.start(state.rows, means, state.spherical)


def ward(means: Array, sizes: Array, count: int, partners: Partners) -> tuple[Array, Array, Array]:
    """Join clusters by Ward's measure, writing over `means`.

    Return the means and sizes of the `count` that are left, and which of them each cluster is in.
    """
    weights, joined_to, changes = sizes.tolist(), list(range(len(means))), [0] * len(means)

    def home(cluster: int) -> int:
        while joined_to[cluster] != cluster:
            cluster = joined_to[cluster]
        return cluster

    def fresh_offers() -> list[tuple[float, int, int, int]]:
        left = np.flatnonzero(np.arange(len(means)) == joined_to)
        near, costs = partners(means[left], np.array(weights)[left])
        a, b = left[:, None].repeat(near.shape[1], axis=1), left[near]
        # A pair that both sides offer is taken once.
        once = (a < b) | ~(left[near[near]] == a[:, :, None]).any(axis=2)
        order = np.flatnonzero(once)[np.argsort(costs[once], kind="stable")[: OFFERS_A_JOIN * (joins + 2)]]
        a, b, seen = a.ravel()[order], b.ravel()[order], np.array(changes)
        parts = costs.ravel()[order], a, b, seen[a] + seen[b]
        return list(zip(*(part.tolist() for part in parts), strict=True))

    offers: list[tuple[float, int, int, int]] = []
    asked: dict[tuple[int, int], int] = {}
    joins, ceiling = len(means) - count, 0.0
    while joins > 0:
        if not offers:
            offers = fresh_offers()
            ceiling = offers[-1][0]
        _, a, b, seen = heapq.heappop(offers)
        if seen == changes[a] + changes[b]:
            share = weights[b] and weights[b] / (weights[a] + weights[b])
            means[a] += share * (means[b] - means[a])
            weights[a] += weights[b]
            joined_to[b], changes[a], changes[b], joins = a, changes[a] + 1, changes[b] + 1, joins - 1
            continue
        a, b = sorted((home(a), home(b)))  # one side has grown since, so the price is asked again
        if a != b and asked.get((a, b)) != changes[a] + changes[b]:
            asked[a, b] = changes[a] + changes[b]
            gap, both = means[a] - means[b], weights[a] + weights[b]
            cost = both and weights[a] * weights[b] / both * float(gap @ gap)
            if cost <= ceiling:
                heapq.heappush(offers, (cost, a, b, changes[a] + changes[b]))
    kept = np.arange(len(means)) == joined_to
    return means[kept], np.array(weights)[kept], (np.cumsum(kept) - 1)[list(map(home, joined_to))]


def _nearest_centers(centers: Array, count: int) -> Array:
    """For each centre, the `count` nearest others."""
    shifted = centers - centers.mean(axis=0)
    half_squares = np.vecdot(shifted, shifted) / 2

    def job(span: slice) -> Array:
        scores = shifted[span] @ shifted.T
        np.subtract(half_squares, scores, out=scores)
        own = np.arange(len(scores))
        found = [own + span.start]
        for _ in range(count):  # for so few, quicker than a partition
            scores[own, found[-1]] = np.inf
            found.append(scores.argmin(axis=1))
        return np.stack(found[1:], axis=1)

    return np.concatenate(pool.run(job, pool.spans(len(centers), 128)))


def _partners(means: Array, sizes: Array) -> tuple[Array, Array]:
    """For each cluster, some others that are near, and what joining each would cost."""
    if means.size * len(means) <= EVERY_PAIR_VALUES:
        near = (np.arange(len(means))[:, None] + np.arange(1, len(means) // 2 + 1)) % len(means)
    else:
        near = _nearest_centers(means, min(MERGE_PARTNERS, len(means) - 1))
    gaps, own, theirs = means[near], sizes[:, None], sizes[near]
    gaps -= means[:, None]
    return near, np.vecdot(gaps, gaps) * own * (theirs / np.maximum(own + theirs, 1e-300))


def is_well_separated(state: Clustering) -> bool:
    """Whether joining any two clusters would cost more than splitting another could ever gain."""
    centers, weights, errors = state.centers, state.totals.weights, state.tracker.errors()
    if len(centers) == 1 or not weights.all():
        return len(centers) == 1
    near = _nearest_centers(centers, 1)[:, 0]
    gaps = centers[near] - centers
    return bool((np.vecdot(gaps, gaps) / (1 / weights[near] + 1 / weights)).min() > errors.max())
