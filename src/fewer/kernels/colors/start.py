"""The start for K-means: cut the colours into too many groups, then join those that cost least.

Cutting alone leaves boundaries where an early cut happened to fall. Joining by Ward's rule mends
most of that, and K-means then ends about 1.5% lower.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.simd import load, splat, store, total

POWER_STEPS = 4


@inlined
def _describe(
    points: Array, weights: Array, first: int, last: int, means: Array, axes: Array, group: int
) -> Any:
    """Store a group's mean and principal axis. Returns its weight and its scatter along the axis."""
    zero = splat(np.float32(0), 4)
    origin = load(points, 4 * first, 4)  # near the mean, so that float32 is enough
    weight, sums, c0, c1, c2, c3 = np.float32(0), zero, zero, zero, zero, zero
    for row in range(np.uint64(first), np.uint64(last)):
        weighted = (load(points, 4 * np.int64(row), 4) - origin) * splat(weights[row], 4)
        weight, sums = weight + weights[row], sums + weighted
        c0 += weighted * splat(points[row, 0] - points[first, 0], 4)
        c1 += weighted * splat(points[row, 1] - points[first, 1], 4)
        c2 += weighted * splat(points[row, 2] - points[first, 2], 4)
        c3 += weighted * splat(points[row, 3] - points[first, 3], 4)
    offset = sums * splat(np.float32(1) / weight, 4)
    store(means, 4 * group, origin + offset)
    axis, scatter = axes[group], np.float32(0)
    axis[0], axis[1], axis[2], axis[3] = 0.7, 0.5, 0.4, 0.3
    for _ in range(POWER_STEPS):
        product = c0 * splat(axis[0], 4) + c1 * splat(axis[1], 4) + c2 * splat(axis[2], 4)
        product += c3 * splat(axis[3], 4) - sums * splat(total(offset * load(axis, 0, 4)), 4)
        scatter = np.sqrt(total(product * product))
        store(axis, 0, product * splat(np.float32(1) / (scatter + np.float32(1e-20)), 4))
    return weight, scatter


def split_scratch(most: int) -> tuple[Array, ...]:
    return *np.empty((2, most), np.int64), np.empty((most, 4), np.float32), np.empty(most, np.float32)


@kernel
def split(points: Array, weights: Array, means: Array, sizes: Array, scratch: Any) -> int:
    """Keep cutting the most scattered group in two, at its mean and across its principal axis.

    Fills `means` and `sizes` and returns how many groups there are. `points` (rows × 4) and
    `weights` are reordered, so that each group's rows lie together.
    """
    firsts, lasts, axes, scatters = scratch
    firsts[0], lasts[0] = 0, len(points)
    count, widest = 1, 0
    while True:
        for group in (widest, count - 1):
            sizes[group], scatters[group] = _describe(
                points, weights, firsts[group], lasts[group], means, axes, group
            )
        widest, scatter = 0, np.float32(0)
        for group in range(count):
            if scatters[group] > scatter:
                widest, scatter = group, scatters[group]
        if count == len(sizes) or scatter == 0:
            return count
        mean, axis = load(means, 4 * widest, 4), load(axes, 4 * widest, 4)
        cut = firsts[widest]
        for row in range(firsts[widest], lasts[widest]):
            point, weight = load(points, 4 * row, 4), weights[np.uint64(row)]
            store(points, 4 * row, load(points, 4 * cut, 4))
            store(points, 4 * cut, point)
            weights[np.uint64(row)], weights[np.uint64(cut)] = weights[np.uint64(cut)], weight
            cut += total((point - mean) * axis) < 0
        # Rounding may leave a side empty. Taking one row away still makes progress.
        cut = min(max(cut, firsts[widest] + 1), lasts[widest] - 1)
        firsts[count], lasts[count], lasts[widest] = cut, lasts[widest], cut
        count += 1


@inlined
def _cheapest_partner(axes: Array, lightness: Array, group: int, costs: Array) -> Any:
    x, y, z, w, own = axes[0, group], axes[1, group], axes[2, group], axes[3, group], lightness[group]
    for other in range(len(costs)):
        a, b, c, d = axes[0, other] - x, axes[1, other] - y, axes[2, other] - z, axes[3, other] - w
        costs[other] = (a * a + b * b + c * c + d * d) / (own + lightness[other])
    costs[group] = np.inf
    partner = _least_at(costs)
    return partner, costs[partner]


@inlined
def _least_at(costs: Array) -> Any:
    """Floats that are not negative order as their bits do, and a search of integers vectorises."""
    bits, least = costs.view(np.int32), np.int64(1) << 62
    for at in range(len(bits)):
        least = min(least, np.int64(bits[at]) << 16 | at)
    return least & 0xFFFF


@kernel
def join(axes: Array, lightness: Array, wanted: int, bounds: Array, costs: Array) -> None:
    """Join groups by Ward's rule until the first `wanted` columns of `axes` (4 × groups) are all.

    `lightness` is 1 over each group's weight. `bounds` and `costs` are float32 scratch of that length.
    """
    count = len(lightness)
    # A join never brings a group nearer to the rest, so an old cost is a lower bound on the new.
    for group in range(count):
        bounds[group] = _cheapest_partner(axes, lightness, group, costs)[1]
    while count > wanted:
        group = _least_at(bounds[:count])
        partner, cost = _cheapest_partner(axes, lightness, group, costs[:count])
        if cost > bounds[group]:
            bounds[group] = cost
            continue
        count -= 1
        kept, gone = min(group, partner), max(group, partner)
        pull = lightness[kept] / (lightness[kept] + lightness[gone])
        for axis in range(4):
            axes[axis, kept] += pull * (axes[axis, gone] - axes[axis, kept])
            axes[axis, gone] = axes[axis, count]
        lightness[kept] = pull * lightness[gone]
        lightness[gone], bounds[gone] = lightness[count], bounds[count]
