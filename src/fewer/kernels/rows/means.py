"""Making the moves that `hartigan.price` has found: float32 means follow the rows that come and go."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import kernel
from fewer.kernels.rows.costs import ALONE
from fewer.kernels.rows.panel import row_part, row_starts
from fewer.kernels.simd import WIDTH, fma, load, splat, store


@kernel
def admit(positions: Array, bids: Any, ledger: Any, sizes: Array, left: Array, movers: Array) -> Any:
    """List in `movers` the bids that move a row, but send back the last row of a cluster.

    Return their count, what they gain, and what the other rows cost. `left` starts as the sizes.
    """
    (sources, targets, savings, costs), (weights, lists) = bids, ledger
    bidders, count, gain, cost = np.uintp(0), 0, 0.0, 0.0
    for at in range(len(positions)):
        movers[bidders], stays = at, sources[at] == targets[at]
        bidders += np.uintp(not stays)
        cost += weights[positions[at]] * (costs[at] if stays else np.float32(0))
    for at in movers[:bidders]:
        source, weight = np.uint32(sources[at]), weights[positions[at]]
        if left[source] - weight > ALONE * sizes[source]:
            left[source] -= weight
            movers[count], count = at, count + 1
            gain += weight * (savings[at] - costs[at])
        else:
            lists[positions[at], 0] = source
    return count, gain, cost


@kernel
def list_pulls(
    positions: Array, bids: Any, movers: Array, weights: Array, sizes: Array, own: Any, pulls: Any
) -> Any:
    """Update the sizes of the clusters in the range `own`, and count what that puts in `pulls`.

    Those are positions, clusters, and the shares of the way to the rows that the means must go.
    """
    (rows, pulled, shares), count = pulls, np.uintp(0)
    for at in movers:
        for cluster, sign in ((bids[1][at], 1), (bids[0][at], -1)):
            rows[count], pulled[count], shares[count] = positions[at], cluster, sign
            count += np.uintp((own[0] <= cluster) & (cluster < own[1]))
    for at in range(count):
        weight = shares[at] * weights[rows[at]]
        sizes[pulled[at]] += weight
        shares[at] = weight / sizes[pulled[at]]
    return np.intp(count)


@kernel
def pull_means(piece: Any, pulled: Array, shares: Array, frame: Any, means: Array) -> None:
    X, places, _ = piece
    for at in range(np.uintp(len(places))):
        starts, share = row_starts(X, places, at), splat(shares[at], WIDTH)
        for column in range(0, means.shape[1], WIDTH):
            own = np.intp(pulled[at]) * means.shape[1] + column
            mean = load(means, own, WIDTH)
            store(means, own, fma(share, row_part(X, starts, column, frame) - mean, mean))


@kernel
def send_ahead(means: Array, trail: Array, lag: int, momentum: float, ahead: Array) -> None:
    """Put the means in `ahead`, sent on the way that they have come from `trail`, which follows them."""
    for cluster in range(len(means)):
        for column in range(means.shape[1]):
            stride = means[cluster, column] - trail[cluster, column]
            trail[cluster, column] += stride * np.float32(1 / lag)
            ahead[cluster, column] = means[cluster, column] + np.float32(momentum) * stride
