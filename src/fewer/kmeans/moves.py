"""The two moves that change the number of centres: splitting clusters, and merging them."""

import heapq
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kmeans.lloyd import Clustering
from fewer.rows.tracker import MemoryTracker

MERGE_PARTNERS = 3
EVERY_PAIR_VALUES = 1024  # among so few centres, pricing every pair is quicker than finding the near ones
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
    """Join the clusters that cost least to join (Ward's measure) until `n_clusters` are left."""
    means, weights = state.means(), state.totals.weights.tolist()
    joined_to, changes = list(range(len(means))), [0] * len(means)

    def home(cluster: int) -> int:
        while joined_to[cluster] != cluster:
            cluster = joined_to[cluster]
        return cluster

    def offer(a: int, b: int, squared_gap: float) -> tuple[float, int, int, int]:
        both = weights[a] + weights[b]
        return both and weights[a] * weights[b] / both * squared_gap, a, b, changes[a] + changes[b]

    left = len(means)
    offers: list[tuple[float, int, int, int]] = []
    while left > n_clusters:
        if not offers:
            offers = sorted(offer(*pair) for pair in _near_pairs(means, sorted(set(map(home, joined_to)))))
        _, a, b, seen = heapq.heappop(offers)
        if seen == changes[a] + changes[b]:
            share = weights[b] and weights[b] / (weights[a] + weights[b])
            means[a] += share * (means[b] - means[a])
            weights[a] += weights[b]
            joined_to[b], changes[a], changes[b], left = a, changes[a] + 1, changes[b] + 1, left - 1
        elif home(a) != home(b):  # one side has grown since, so the price is asked again
            gap = means[home(a)] - means[home(b)]
            heapq.heappush(offers, offer(home(a), home(b), float(gap @ gap)))
    kept = [cluster for cluster, target in enumerate(joined_to) if cluster == target]
    return Clustering.start(state.rows, means[kept], state.spherical)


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


def _near_pairs(means: Array, clusters: list[int]) -> Iterator[tuple[int, int, float]]:
    """The pairs among `clusters` that are near enough to be worth pricing, with their squared gaps."""
    numbers, own = np.array(clusters), means[clusters]
    if own.size * len(own) <= EVERY_PAIR_VALUES:
        gaps = own[:, None] - own
        squares = np.vecdot(gaps, gaps).tolist()
        yield from ((clusters[a], clusters[b], squares[a][b]) for a, b in combinations(range(len(own)), 2))
        return
    for near in _nearest_centers(own, min(MERGE_PARTNERS, len(own) - 1)).T:
        gaps = own[near] - own
        yield from zip(clusters, numbers[near].tolist(), np.vecdot(gaps, gaps).tolist(), strict=True)


def is_well_separated(state: Clustering) -> bool:
    """Whether joining any two clusters would cost more than splitting another could ever gain."""
    centers, weights, errors = state.centers, state.totals.weights, state.tracker.errors()
    if len(centers) == 1 or not weights.all():
        return len(centers) == 1
    near = _nearest_centers(centers, 1)[:, 0]
    gaps = centers[near] - centers
    return bool((np.vecdot(gaps, gaps) / (1 / weights[near] + 1 / weights)).min() > errors.max())
