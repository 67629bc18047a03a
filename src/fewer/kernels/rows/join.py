"""Joining thousands of clusters, cheapest first, where each is offered only to a few near others.

A join seldom brings a cluster nearer to the rest, so an old cost stands as a lower bound on the new.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.rows.costs import add_squares, costs_of, no_squares
from fewer.kernels.simd import WIDTH, bits, least, load, lowest_bit, splat, totals, vector_of

BLOCK = 64  # the bounds are searched through the least of each so many
LARGEST = float(np.finfo(np.float64).max)
LEAP = 3  # a cost so many times that at which some offers ran out may hide cheaper joins


def queue_of(costs: Array) -> tuple[Array, Array]:
    bounds = np.concatenate([costs, np.full(-len(costs) % BLOCK, np.inf)])
    return bounds, bounds.reshape(-1, BLOCK).min(axis=1)


@inlined
def _first(queue: Any) -> Any:
    (bounds, tops), block = queue, 0
    for other in range(len(tops)):
        block = other if tops[other] < tops[block] else block
    lanes = bits(load(bounds, BLOCK * block, BLOCK) == splat(tops[block], BLOCK))
    return np.uint32(BLOCK * block + np.intp(lowest_bit(lanes)))


@inlined
def _put(queue: Any, cluster: Any, bound: float) -> None:
    queue[0][cluster] = bound
    queue[1][cluster // BLOCK] = least(load(queue[0], cluster // BLOCK * BLOCK, BLOCK))


@inlined
def _cheapest_partner(cluster: Any, clusters: Any, near: Array, homes: Array, rings: Array) -> Any:
    """Among those offered to any of its members. With none left it is the cluster itself, at infinity."""
    (means, sizes), partner, best, member = clusters, cluster, np.float32(np.inf), cluster
    for _ in range(len(rings)):
        four = homes[near[member, 0]], homes[near[member, 1]], homes[near[member, 2]], homes[near[member, 3]]
        theirs = vector_of((sizes[four[0]], sizes[four[1]], sizes[four[2]], sizes[four[3]]))
        are_own = vector_of(four) == splat(cluster, 4)
        sums = no_squares()
        for column in range(0, means.shape[1], WIDTH):
            sums = add_squares(load(means[cluster], column, WIDTH), means, four, column, sums)
        costs = costs_of(totals(sums), theirs, are_own, sizes[cluster])
        if least(costs) < best:
            best = least(costs)
            partner = four[lowest_bit(bits(costs == splat(best, 4)))]
        member = rings[member]
        if member == cluster:
            break
    return partner, best * sizes[cluster]


@kernel
def join(clusters: Any, near: Array, queue: Any, most: int, homes: Array, rings: Array) -> None:
    """Make up to `most` joins, and set the `homes`: the cluster that each is then part of.

    Those and the `rings`, which link a cluster's members, start as each cluster's own number.
    """
    (means, sizes), ceiling, dearest = clusters, LARGEST, 0.0
    while most:
        cluster = _first(queue)
        if queue[0][cluster] > ceiling:
            return
        partner, cost = _cheapest_partner(cluster, clusters, near, homes, rings)
        if partner == cluster:
            ceiling = min(ceiling, LEAP * dearest)
        if cost > queue[0][cluster]:
            _put(queue, cluster, cost)
            continue
        sizes[cluster] += sizes[partner]
        share, member = np.float32(sizes[partner] / sizes[cluster]), partner
        for column in range(means.shape[1]):
            means[cluster, column] += share * (means[partner, column] - means[cluster, column])
        while homes[member] == partner:
            homes[member], member = cluster, rings[member]
        rings[cluster], rings[partner] = rings[partner], rings[cluster]
        _put(queue, partner, np.inf)
        dearest, most = max(dearest, cost), most - 1
