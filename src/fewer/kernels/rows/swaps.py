"""A whole search on a small table, in float32: put one centre on another row, settle, and keep what gains.

Rows settle by Hartigan's moves, one at a time. A `table` holds the rows, padded with zeros to whole vectors,
their weights, and the same rows as panels with their squared lengths. Spare lanes weigh nothing.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.extremes import greatest_lane
from fewer.kernels.rows.costs import ALONE, add_square
from fewer.kernels.rows.rounding import four_from
from fewer.kernels.rows.screen import four_products
from fewer.kernels.rows.tags import tag_mask, tag_of, tagged
from fewer.kernels.simd import (
    LANES,
    WIDTH,
    bits,
    fma,
    load,
    lowest_bit,
    minimum,
    select,
    splat,
    store,
    total,
)

SETTLED = 1e-5  # of the inertia: a pass that gains less is the last
HOPE = 2  # a trial is given up once it lacks so many times what its last pass gained
LEAST_LEFT = 100 * ALONE  # of a cluster, since its size is kept in float32 here
TIE = 1e-6  # of a cost or an inertia: what float32 cannot tell


@inlined
def _squared_length(row: Array) -> Any:
    squares = splat(np.float32(0), WIDTH)
    for column in range(0, len(row), WIDTH):
        squares = fma(load(row, column, WIDTH), load(row, column, WIDTH), squares)
    return total(squares)


@inlined
def _squared_gap(rows: Array, row: Any, means: Array, cluster: Any) -> Any:
    squares, width = splat(np.float32(0), WIDTH), rows.shape[1]
    for column in range(0, width, WIDTH):
        squares = add_square(load(rows, row * width + column, WIDTH), means, cluster, column, squares)
    return total(squares)


@inlined
def _pull(rows: Array, row: Any, weight: Any, cluster: Any, clusters: Any) -> None:
    """Take a row into a cluster, or with a negative weight out of it."""
    (means, sizes, lengths), width = clusters, rows.shape[1]
    sizes[cluster] += weight
    share, squares = splat(weight / sizes[cluster], WIDTH), splat(np.float32(0), WIDTH)
    for column in range(0, width, WIDTH):
        mean = load(means, cluster * width + column, WIDTH)
        mean = fma(share, load(rows, row * width + column, WIDTH) - mean, mean)
        store(means, cluster * width + column, mean)
        squares = fma(mean, mean, squares)
    lengths[cluster] = total(squares)


@inlined
def _cost(product: Any, cluster: Any, lanes: Any, clusters: Any) -> Any:
    (squares, joining, leaving, own, mask), size = lanes, splat(clusters[1][cluster], LANES)
    distance = fma(product, splat(np.float32(-2), LANES), squares + splat(clusters[2][cluster], LANES))
    change = select(splat(np.int32(cluster), LANES) == own, leaving, joining)
    return tagged(distance * size / (size + change), cluster, mask)


@inlined
def _cheapest(table: Any, first: int, own: Any, may_stay: bool, clusters: Any) -> Any:
    """For a panel's rows, the least cost and its cluster."""
    (_, weights, panels, squares), zero, count = table, splat(np.float32(0), LANES), len(clusters[1])
    joining, best, mask = load(weights, first, LANES), splat(np.float32(np.inf), LANES), tag_mask(count)
    leaving = zero - joining if may_stay else splat(np.float32(np.nan), LANES)
    lanes, panel = (load(squares, first, LANES), joining, leaving, own, mask), panels[first // LANES]
    for start in range(0, count, 4):
        four = four_from(start, count)
        products = four_products(panel, clusters[0], four, 0, len(panel), (zero, zero, zero, zero))
        best = minimum(_cost(products[0], four[0], lanes, clusters), best)
        best = minimum(_cost(products[1], four[1], lanes, clusters), best)
        best = minimum(_cost(products[2], four[2], lanes, clusters), best)
        best = minimum(_cost(products[3], four[3], lanes, clusters), best)
    return best, tag_of(best, mask)


@inlined
def _assign(table: Any, clusters: Any, labels: Array, sums: Array) -> float:
    """Give the rows to the nearest means, put those in their midst, and return the inertia."""
    (rows, weights, _, _), (means, sizes, lengths), zero = table, clusters, splat(np.float32(0), WIDTH)
    width, inertia = rows.shape[1], 0.0
    for cluster in range(len(sizes)):
        sizes[cluster], lengths[cluster] = 1e9, _squared_length(means[cluster])  # so a cost is a distance
    for first in range(0, len(labels), LANES):
        store(labels, first, _cheapest(table, first, splat(np.int32(-1), LANES), True, clusters)[1])
    sizes.fill(0)
    sums.fill(0)
    for first in range(0, len(rows), LANES):
        costs = zero
        for row in range(np.uintp(first), np.uintp(min(first + LANES, len(rows)))):
            own, weight = np.uint32(labels[row]), splat(weights[row], WIDTH)
            sizes[own] += weights[row]
            for column in range(0, width, WIDTH):
                gap = load(rows[row], column, WIDTH) - load(means[own], column, WIDTH)
                store(sums[own], column, fma(weight, gap, load(sums[own], column, WIDTH)))
                costs = fma(weight * gap, gap, costs)
        inertia += total(costs)
    for cluster in range(len(sizes)):
        per_weight = np.float32(1) / max(sizes[cluster], np.float32(1e-30))
        for column in range(0, width, WIDTH):
            mean, step = load(means[cluster], column, WIDTH), load(sums[cluster], column, WIDTH)
            store(means[cluster], column, fma(step, splat(per_weight, WIDTH), mean))
        lengths[cluster] = _squared_length(means[cluster])
        inertia -= _squared_length(sums[cluster]) * per_weight
    return inertia


@inlined
def _move_rows(table: Any, clusters: Any, labels: Array, targets: Array) -> float:
    """Make one pass of moves, and return what it gains."""
    rows, weights, (means, sizes, _), gain = table[0], table[1], clusters, 0.0
    for first in range(0, len(labels), LANES):
        own = load(labels, first, LANES)
        target = _cheapest(table, first, own, True, clusters)[1]
        store(targets, 0, target)
        movers = bits((target != own) & (load(weights, first, LANES) > splat(np.float32(0), LANES)))
        while movers:
            lane = np.intp(lowest_bit(movers))
            movers &= movers - np.uint64(1)
            row = first + lane
            weight, source, home = weights[row], np.uint32(labels[row]), np.uint32(targets[lane])
            # Earlier moves have shifted the means, so the gain is reckoned again.
            saved = _squared_gap(rows, row, means, source) * (sizes[source] / (sizes[source] - weight))
            added = _squared_gap(rows, row, means, home) * (sizes[home] / (sizes[home] + weight))
            if added < saved * np.float32(1 - TIE) and sizes[source] - weight > LEAST_LEFT * sizes[source]:
                _pull(rows, row, -weight, source, clusters)
                _pull(rows, row, weight, home, clusters)
                labels[row] = home
                gain += weight * (saved - added)
    return gain


@inlined
def _survey(table: Any, clusters: Any, labels: Array, outlook: Any) -> None:
    """Note the running total of the rows' costs, and what each cluster's rows would lose without it."""
    (rows, weights, _, _), (running, worths, lanes), so_far = table, outlook, 0.0
    worths.fill(0)
    for first in range(0, len(labels), LANES):
        store(lanes, 0, _cheapest(table, first, load(labels, first, LANES), False, clusters)[0])
        for row in range(first, min(first + LANES, len(rows))):
            own = np.uint32(labels[row])
            distance = _squared_gap(rows, row, clusters[0], own)
            so_far = running[row] = so_far + weights[row] * distance
            worths[own] += weights[row] * (lanes[row - first] - distance)


@inlined
def _swap(rows: Array, draws: Array, outlook: Any, means: Array) -> None:
    """Put the least worth of some centres on a row that is drawn by its cost."""
    (running, worths, _), spare = outlook, np.uintp(draws[1] * len(means))
    for draw in draws[2:]:
        other = np.uintp(draw * len(means))
        spare = other if worths[other] < worths[spare] else spare
    row = min(np.searchsorted(running, draws[0] * running[-1]), len(rows) - 1)
    for column in range(0, means.shape[1], WIDTH):
        store(means[spare], column, load(rows[row], column, WIDTH))


@inlined
def _copy(source: Array, target: Array) -> None:
    for at in range(0, source.size, WIDTH):
        store(target, at, load(source, at, WIDTH))


@kernel
def try_swaps(table: Any, best: Array, draws: Array, passes: int, scratch: Any) -> float:
    """Settle the `best` centres, try a swap for each later row of uniform `draws`, and return the inertia."""
    (clusters, labels, targets, sums, outlook), inertia = scratch, np.inf
    for trial in range(len(draws)):
        _copy(best, clusters[0])
        if trial:
            _swap(table[0], draws[trial], outlook, clusters[0])
        found = _assign(table, clusters, labels, sums)
        for _ in range(passes):
            gain = _move_rows(table, clusters, labels, targets)
            found -= gain
            if gain <= SETTLED * found or found - HOPE * gain > inertia:
                break
        if found < inertia * (1 - TIE) or not trial:
            inertia = found
            _copy(clusters[0], best)
            if len(draws) > 1:
                _survey(table, clusters, labels, outlook)
    return inertia


@kernel
def spread_out(table: Any, picks: Array, reaches: Array, least: Array) -> None:
    """Pick rows that are each the farthest from those before, and note those squared distances.

    `least` starts at 0 for lanes that weigh nothing, and otherwise at infinity.
    """
    (rows, _, panels, _), last = table, np.uintp(0)
    for pick in range(len(picks)):
        reach, farthest = np.float32(0), last
        for first in range(0, len(least), LANES):
            squares = splat(np.float32(0), LANES)
            for column in range(panels.shape[1]):
                gap = load(panels[first // LANES], column * LANES, LANES) - splat(rows[last, column], LANES)
                squares = fma(gap, gap, squares)
            nearest = minimum(squares, load(least, first, LANES))
            store(least, first, nearest)
            if bits(nearest > splat(reach, LANES)):
                reach = greatest_lane(nearest)
                farthest = np.uintp(first) + lowest_bit(bits(nearest == splat(reach, LANES)))
        picks[pick], reaches[pick], last = last, reach, farthest
