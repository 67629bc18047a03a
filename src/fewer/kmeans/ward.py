"""Joining clusters, cheapest first, by Ward's measure: what the join adds to the inertia."""

import heapq

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.rows.array import most_central

Offer = tuple[float, int, int, int]
"""A cost, the two clusters, and how many times they had changed when it was reckoned."""

NEAR_PARTNERS = 3
EVERY_PAIR_VALUES = 4096  # among so few centres, pricing every pair is quicker than finding the near ones
OFFERS_A_JOIN = 4
LEAP = 3  # a cost so many times the last may mean that the cheap joins left were never offered


def nearest_others(centers: Array, count: int) -> Array:
    """For each centre, the `count` nearest others."""
    shifted = centers - most_central(centers)
    half_squares = np.vecdot(shifted, shifted) / 2

    def job(span: slice) -> Array:
        scores = shifted[span] @ shifted.T
        np.subtract(half_squares, scores, out=scores)
        own, found = np.arange(len(scores)), np.empty((len(scores), count), np.intp)
        for rank in range(count):  # for so few, quicker than a partition
            scores[own, found[:, rank - 1] if rank else own + span.start] = np.inf
            found[:, rank] = scores.argmin(axis=1)
        return found

    return np.concatenate(pool.run(job, pool.spans(len(centers), 128)))


def _near_partners(means: Array, sizes: Array) -> tuple[Array, Array]:
    """For each cluster, some others that are near, and what joining each would cost."""
    count = len(means)
    if means.size * count <= EVERY_PAIR_VALUES:
        near = (np.arange(count)[:, None] + np.arange(1, count // 2 + 1)) % count
    else:
        near = nearest_others(means, min(NEAR_PARTNERS, count - 1))
    return near, pair_costs(means, sizes, near)


def pair_costs(means: Array, sizes: Array, others: Array) -> Array:
    """What joining each cluster with each of its row of `others` would add to the inertia."""
    gaps, own, theirs = means[others], sizes[:, None], sizes[others]
    gaps -= means[:, None]
    return np.vecdot(gaps, gaps) * own * (theirs / np.maximum(own + theirs, 1e-300))


def ward(means: Array, sizes: Array, count: int) -> tuple[Array, Array, Array]:
    """Join clusters until `count` are left, writing over `means`.

    Return the means and sizes of those, and which of them each cluster is in.
    """
    homes = np.arange(len(means))
    while len(means) > count:
        near, costs = _near_partners(means, sizes)
        weights = sizes.tolist()
        offers = _offers(near, costs, OFFERS_A_JOIN * (len(means) - count + 2))
        joined_to = np.array(_join(means, weights, offers, len(means) - count, near.shape[1]))
        kept = joined_to == np.arange(len(means))
        means, sizes, homes = means[kept], np.array(weights)[kept], (kept.cumsum() - 1)[joined_to[homes]]
    return means, sizes, homes


def _offers(near: Array, costs: Array, most: int) -> list[Offer]:
    """The cheapest, in order."""
    order = costs.argsort(axis=None, kind="stable")[:most]
    a, b = order // near.shape[1], near.ravel()[order]
    return list(zip(costs.ravel()[order].tolist(), a.tolist(), b.tolist(), [0] * len(order), strict=True))


def _join(means: Array, weights: list[float], offers: list[Offer], most: int, sure: int) -> list[int]:
    """Take up to `most` offers, and return the cluster that each is then part of.

    After the first `sure` joins, some clusters may have no offer left, so a leap in cost ends the round.
    """
    joined_to, changes = list(range(len(means))), [0] * len(means)
    asked: dict[tuple[int, int], int] = {}
    joins, last, ceiling = 0, 0.0, offers[-1][0]

    def home(cluster: int) -> int:
        while joined_to[cluster] != cluster:
            joined_to[cluster] = cluster = joined_to[joined_to[cluster]]
        return cluster

    while offers and joins < most:
        cost, a, b, seen = heapq.heappop(offers)
        if seen == changes[a] + changes[b]:
            if joins >= sure and cost > LEAP * last:
                break
            mean, share = means[a], weights[b] and weights[b] / (weights[a] + weights[b])
            mean += share * (means[b] - mean)
            weights[a] += weights[b]
            joined_to[b], changes[a], changes[b] = a, changes[a] + 1, changes[b] + 1
            joins, last = joins + 1, max(cost, last)
            continue
        a, b = home(a), home(b)  # one side has grown since, so the price is asked again
        pair, seen = (a, b) if a < b else (b, a), changes[a] + changes[b]
        if a != b and asked.get(pair) != seen:
            asked[pair], gap, both = seen, means[a] - means[b], weights[a] + weights[b]
            if (cost := both and weights[a] * weights[b] / both * float(gap.dot(gap))) <= ceiling:
                heapq.heappush(offers, (cost, a, b, seen))
    return [home(cluster) for cluster in range(len(means))]
