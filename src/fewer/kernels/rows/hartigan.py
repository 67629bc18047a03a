"""Pricing the move of a row to each of its rival clusters, in float32.

To join a cluster of size n at squared distance D, a row of weight w adds w·D·n / (n + w) to the inertia
(Hartigan's and Ward's measure). Each row has a list: its own cluster, or -1, and then its rivals.
Means are in the frame, and are padded with zeros to whole vectors, as the frame's origin is.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.rows import project
from fewer.kernels.rows.panel import fetch_row, fill_lanes, fill_panel, fill_row
from fewer.kernels.rows.shortlist import RIVALS, shortlist
from fewer.kernels.simd import (
    LANES,
    WIDTH,
    aligned,
    bits,
    convert,
    first_lane,
    fma,
    least,
    load,
    lowest_bit,
    minimum,
    select,
    splat,
    totals,
    vector_of,
)

ALONE = 1e-6  # a row that would leave no more than this share of its cluster is all of it


def scratch_for(n_columns: int, n_directions: int) -> tuple[Any, ...]:
    """The working space for one call of `price`. Its last part holds a padded row."""
    panel, lanes = aligned((n_columns, LANES), np.float32), np.empty(2 * LANES, np.intp)
    found = (aligned((RIVALS, LANES), kind) for kind in (np.float32, np.int32))
    row = aligned((n_columns + -n_columns % WIDTH,), np.float32)
    return panel, lanes, project.scratch_for(n_columns, n_directions), *found, row


@inlined
def _add_squares(x: Any, means: Array, cluster: Any, column: int, sums: Any) -> Any:
    gap = x - load(means, cluster * means.shape[1] + column, WIDTH)
    return fma(gap, gap, sums)


@inlined
def four_costs(row: Array, weight: float, own: Any, four: Any, clusters: Any) -> Any:
    """What a row would cost, for a unit of its weight, in each of four clusters.

    In its `own`, that is what leaving would save, or infinity if the row is alone there.
    """
    (means, sizes), (a, b, c, d) = clusters, four
    s0 = s1 = s2 = s3 = splat(np.float32(0), WIDTH)
    for column in range(0, len(row), WIDTH):
        x = load(row, column, WIDTH)
        s0, s1 = _add_squares(x, means, a, column, s0), _add_squares(x, means, b, column, s1)
        s2, s3 = _add_squares(x, means, c, column, s2), _add_squares(x, means, d, column, s3)
    before = vector_of((sizes[a], sizes[b], sizes[c], sizes[d]))
    after = before + select(vector_of(four) == splat(own, 4), splat(-weight, 4), splat(weight, 4))
    costs = totals(s0, s1, s2, s3) * convert(before / after, np.float32)
    return select(after > before * splat(ALONE, 4), costs, splat(np.float32(np.inf), 4))


@inlined
def _four_listed(listed: Array, a: int, b: int, c: int, d: int) -> Any:
    return np.uint32(listed[a]), np.uint32(listed[b]), np.uint32(listed[c]), np.uint32(listed[d])


@inlined
def _cheapest(row: Array, weight: float, listed: Array, fourth: Any, clusters: Any) -> Any:
    """The slot of the cheapest cluster, its cost, and that of the first slot.

    `fourth` is the guess for the fourth rival, or 0.
    """
    own, first = np.uint32(listed[0]), np.intp(listed[0] < 0)
    costs = others = four_costs(row, weight, own, _four_listed(listed, first, 1, 2, 3), clusters)
    if fourth == 0 or fourth < least(costs):  # the other directions could only add to the guess
        others = four_costs(row, weight, own, _four_listed(listed, 4, 5, 6, 7), clusters)
    cost = least(minimum(costs, others))
    slots = bits(costs == splat(cost, 4)) | bits(others == splat(cost, 4)) << np.uint64(4)
    slot = lowest_bit(slots & ~np.uint64(first) | np.uint64(128))  # with a NaN, none is equal
    return slot, cost, first_lane(costs)


@inlined
def _list_rivals(piece: Any, first: int, lists: Array, frame: Any, guide: Any, scratch: Any) -> None:
    (X, places, positions), (panel, lanes, rounding, guesses, listed, _) = piece, scratch
    count = fill_lanes(places, first, lanes)
    fill_panel(X, lanes, frame[0], frame[1], panel)
    for lane in range(LANES):
        listed[0, lane] = lists[positions[np.uintp(first + min(lane, count - 1))], 0]
    shortlist(panel, load(listed, 0, LANES), guide, rounding, (guesses, listed))
    for lane in range(count):
        for rank in range(RIVALS):
            lists[positions[np.uintp(first + lane)], 1 + rank] = listed[rank, lane]


@kernel
def price(piece: Any, ledger: Any, frame: Any, guide: Any, clusters: Any, bids: Any, scratch: Any) -> None:
    """Swap each row's cheapest cluster to the head of its list, and write in `bids` what was found.

    Rivals are listed afresh from the `guide`, a lens's directions and a sketch, unless that is empty.
    """
    (X, places, positions), (weights, lists), (sources, targets, savings, costs) = piece, ledger, bids
    guesses, row, is_fresh = scratch[3], scratch[5], len(guide[1][1]) > 0
    for first in range(0, len(places), LANES):
        if is_fresh:
            _list_rivals(piece, first, lists, frame, guide, scratch)
        for lane in range(min(LANES, len(places) - first)):
            at = np.uintp(first + lane)
            if not is_fresh:
                fetch_row(X, places, first + lane)
            listed, fourth = lists[positions[at]], guesses[3, lane] if is_fresh else np.float32(0)
            fill_row(X, places[at], frame, row)
            slot, costs[at], savings[at] = _cheapest(row, weights[positions[at]], listed, fourth, clusters)
            source, target = sources[at], targets[at] = listed[0], listed[slot]
            listed[slot], listed[0] = source if source >= 0 else target, target


@kernel
def rename(lists: Array, homes: Array) -> None:
    """Put its home in the place of each listed cluster."""
    for position in range(len(lists)):
        if lists[position, 0] >= 0:
            for slot in range(1 + RIVALS):
                lists[position, slot] = homes[np.uint32(lists[position, slot])]
