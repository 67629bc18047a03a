"""Finding the cheapest cluster for each row, among those on its list.

A list holds the row's own cluster, or -1, and then its rivals.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.extremes import least_lane
from fewer.kernels.rows import project
from fewer.kernels.rows.candidates import list_marked, pad, region_range
from fewer.kernels.rows.costs import add_squares, costs_of, no_squares
from fewer.kernels.rows.panel import NARROW_ROWS_AHEAD, fill_lanes, fill_panel, later, row_part, row_starts
from fewer.kernels.rows.shortlist import RIVALS, shortlist
from fewer.kernels.simd import (
    LANES,
    WIDTH,
    aligned,
    load,
    prefetch,
    reinterpret,
    splat,
    store,
    totals,
    vector_of,
)

SLOTS = 1 + RIVALS
_EVERY_SLOT, _ORDER_BITS = np.arange(SLOTS, dtype=np.int32), np.int32(2**31 - SLOTS)


def scratch_for(n_columns: int, n_directions: int) -> tuple[Any, ...]:
    """The working space for one call of `price`."""
    panel, lanes = aligned((n_columns, LANES), np.float32), np.empty(2 * LANES, np.intp)
    found = (aligned((RIVALS, LANES), kind) for kind in (np.float32, np.int32))
    table = aligned((LANES, SLOTS), np.float32)
    return panel, lanes, project.scratch_for(n_columns, n_directions), *found, table


@inlined
def _listed(lists: Array, position: Any) -> Any:
    """A row's list, as two fours. If it is in no cluster, the first rival stands in."""
    slots = lists[position]
    own = np.uint32(slots[np.uintp(slots[0] < 0)])
    near = own, np.uint32(slots[1]), np.uint32(slots[2]), np.uint32(slots[3])
    return near, (np.uint32(slots[4]), np.uint32(slots[5]), np.uint32(slots[6]), np.uint32(slots[7]))


@inlined
def _measure(
    piece: Any, span: Any, ledger: Any, frame: Any, means: Array, are_few: bool, table: Array
) -> None:
    """Fill the table with the squared distances to each row's listed clusters, or to the first four."""
    (X, places, positions), (weights, lists) = piece, ledger
    for at in range(span[0], span[1]):
        coming = later(positions, at, NARROW_ROWS_AHEAD)
        prefetch(lists, coming * SLOTS)
        prefetch(weights, coming)
        starts, (near, far) = row_starts(X, places, at), _listed(lists, positions[at])
        nearer = farther = no_squares()
        for column in range(0, means.shape[1], WIDTH):
            x = row_part(X, starts, column, frame)
            nearer = add_squares(x, means, near, column, nearer)
            if not are_few:
                farther = add_squares(x, means, far, column, farther)
        start = (at - span[0]) * np.uintp(SLOTS)
        if are_few:
            store(table, start, totals(nearer))
            store(table, start + np.uintp(4), splat(np.float32(np.inf), 4))
        else:
            store(table, start, totals(nearer + farther))


@inlined
def _weigh(positions: Array, span: Any, ledger: Any, sizes: Array, table: Array) -> None:
    """Turn the table's squared distances into costs."""
    weights, lists = ledger
    for at in range(span[0], span[1]):
        position, start = positions[at], (at - span[0]) * np.uintp(SLOTS)
        (a, b, c, d), (e, f, g, h) = _listed(lists, position)
        listed = vector_of((sizes[a], sizes[b], sizes[c], sizes[d], sizes[e], sizes[f], sizes[g], sizes[h]))
        are_own = load(lists, position * np.uintp(SLOTS), SLOTS) == splat(lists[position, 0], SLOTS)
        store(table, start, costs_of(load(table, start, SLOTS), listed, are_own, weights[position]))


@inlined
def _choose(positions: Array, span: Any, lists: Array, table: Array, bids: Any) -> None:
    sources, targets, savings, costs = bids
    for at in range(span[0], span[1]):
        listed, lane = lists[positions[at]], at - span[0]
        # Costs are in the order of their bits, and NaN comes last.
        keys = reinterpret(load(table, lane * np.uintp(SLOTS), SLOTS), np.int32) & splat(_ORDER_BITS, SLOTS)
        cheapest = least_lane(keys | load(_EVERY_SLOT, 0, SLOTS)) & SLOTS - 1
        slot = np.uintp(max(cheapest, listed[0] < 0))
        source, target = sources[at], targets[at] = listed[0], listed[slot]
        savings[at], costs[at] = table[lane, 0], table[lane, slot]
        listed[slot], listed[0] = source if source >= 0 else target, target


@inlined
def _list_rivals(
    piece: Any, first: int, lists: Array, frame: Any, guide: Any, candidates: Any, scratch: Any
) -> None:
    (X, places, positions), (panel, lanes, rounding, guesses, listed, _) = piece, scratch
    count = fill_lanes(places, first, lanes)
    fill_panel(X, lanes, frame[0], frame[1], panel)
    for lane in range(LANES):
        listed[0, lane] = lists[positions[np.uintp(first + min(lane, count - 1))], 0]
    shortlist(panel, load(listed, 0, LANES), guide, candidates, rounding, (guesses, listed))
    for lane in range(count):
        for rank in range(RIVALS):
            lists[positions[np.uintp(first + lane)], 1 + rank] = candidates[0][np.uint32(listed[rank, lane])]


@kernel
def price(piece: Any, ledger: Any, frame: Any, guide: Any, clusters: Any, bids: Any, scratch: Any) -> None:
    """Swap each row's cheapest cluster to the head of its list, and write in `bids` what was found.

    The `guide` is a lens's directions, a sketch, and which clusters are near each row's region.
    Rivals are listed afresh from those, unless the sketch is empty.
    """
    positions, lists, (means, sizes), is_fresh = piece[2], ledger[1], clusters, len(guide[1][1]) > 0
    are_few = is_fresh and not len(guide[0][1])  # guesses on all columns are good
    (regions, marks, tried), known, count = guide[2], (-1, -1), 0
    for first in range(0, len(positions), LANES):
        if is_fresh:
            around = region_range(positions[first : first + LANES], regions)
            if around != known:
                known, count = around, list_marked(marks, around[0], around[1], tried)
                pad(tried, count, tried[count - 1])
            _list_rivals(piece, first, lists, frame, guide, (tried, count), scratch)
        # In three short loops the CPU works on several rows at once. In one, it waits for each.
        span = np.uintp(first), np.uintp(min(first + LANES, len(positions)))
        _measure(piece, span, ledger, frame, means, are_few, scratch[5])
        _weigh(positions, span, ledger, sizes, scratch[5])
        _choose(positions, span, lists, scratch[5], bids)


@kernel
def rename(lists: Array, homes: Array) -> None:
    """Put its home in the place of each listed cluster."""
    for position in range(len(lists)):
        if lists[position, 0] >= 0:
            for slot in range(SLOTS):
                lists[position, slot] = homes[np.uint32(lists[position, slot])]
