"""Giving each pixel its nearest colour, with the screen that K-means uses.

Neighbouring pixels are alike, so most of the palette can be ruled out for a whole tile at once.
A `table` is the palette as `fewer.colors.remap` lays it out.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.colors.pixels import OPAQUE, RUN, channel, constant, gather, place, read_run, word_at
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.extremes import greatest_lane, least_lane
from fewer.kernels.rows.screen import screen
from fewer.kernels.simd import (
    LANES,
    aligned,
    bits,
    convert,
    fma,
    load,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    store,
    total,
)

TILE_ROWS = 8
TILE = TILE_ROWS * RUN
FEW_COLORS = 8  # trying them all is quicker than ruling some out
ROUNDING = np.float32(0.5)  # more than float32 can lose from a squared distance between colours


@inlined
def nearest_color(words: Any, panel: Array, table: Any, candidates: Array, count: int) -> Any:
    """The nearest of the candidates to each lane. An opaque pixel takes an opaque colour."""
    labels = screen(panel, table.negated, table.half_squares, candidates, count)[2]
    if len(table.opaque):
        opaque = splat(OPAQUE, LANES)
        holes = (words >= opaque) & (gather(table.words, labels) < opaque)
        if bits(holes):
            solid = screen(panel, table.negated, table.half_squares, table.opaque, len(table.opaque))[2]
            labels = select(holes, solid, labels)
    return labels


@inlined
def _bound(panels: Array, n_axes: int, box: Array) -> None:
    """Set the rows of `box` to the middle and the width of the tile along each axis."""
    for axis in range(n_axes):
        low = high = load(panels, axis * LANES, LANES)
        for at in range(LANES, TILE, LANES):
            values = load(panels, 4 * at + axis * LANES, LANES)
            low, high = minimum(low, values), maximum(high, values)
        least, greatest = least_lane(low), greatest_lane(high)
        box[0, axis], box[1, axis] = (least + greatest) / 2, greatest - least


@inlined
def _shortlist(box: Array, table: Any, distances: Array, candidates: Array) -> Any:
    """List the colours that, somewhere in the box, beat the one nearest its middle (Kanungo's filter)."""
    n_axes, length = table.axes.shape
    lowest = splat(np.float32(np.inf), LANES)
    for at in range(0, length, LANES):
        squares = constant(0, lowest)
        for axis in range(n_axes):
            gap = load(table.axes, axis * length + at, LANES) - splat(box[0, axis], LANES)
            squares = fma(gap, gap, squares)
        store(distances, at, squares)
        lowest = minimum(lowest, squares)
    least, pivot = least_lane(lowest), np.int64(0)
    for at in range(0, length, LANES):
        found = bits(load(distances, at, LANES) == splat(least, LANES))
        pivot = at + np.int64(lowest_bit(found)) if found else pivot
    count = np.uint64(0)
    for at in range(0, length, LANES):
        reach = splat(least + ROUNDING, LANES)
        for axis in range(n_axes):
            gap = load(table.axes, axis * length + at, LANES) - splat(table.axes[axis, pivot], LANES)
            reach = fma(maximum(gap, constant(0, gap) - gap), splat(box[1, axis], LANES), reach)
        close = bits(load(distances, at, LANES) <= reach)
        while close:
            candidates[count] = table.order[np.uint64(at) + lowest_bit(close)]
            count, close = count + np.uint64(1), close & close - np.uint64(1)
    store(candidates, np.int64(count), splat(np.uint32(len(table.words)), 4))
    return np.int64(count)


def label_scratch(table: Any) -> tuple[Array, ...]:
    tile = aligned((TILE,), np.uint32), aligned((4 * TILE,), np.float32), np.empty(TILE, np.uint8)
    candidates = np.concatenate([table.order, table.order[-4:]])
    return *tile, np.empty((2, 4), np.float32), np.empty(len(table.order), np.float32), candidates


@kernel
def label_rows(pixels: Array, table: Any, scratch: Any, indices: Array) -> None:
    """Fill `indices`, which is height × width."""
    (height, width), count = indices.shape, len(table.words)
    words, panels, found, box, distances, candidates = scratch
    for top in range(0, height, TILE_ROWS):
        rows = min(TILE_ROWS, height - top)
        for left in range(0, width, RUN):
            for row in range(TILE_ROWS):
                read_run(pixels, (top + min(row, rows - 1)) * width + left, width - left, words, row * RUN)
            for at in range(0, TILE, LANES):
                place(load(words, at, LANES), table.frame, table.oklab, panels, 4 * at)
            if len(table.words) > FEW_COLORS:
                _bound(panels, len(table.axes), box)
                count = _shortlist(box, table, distances, candidates)
            for at in range(0, TILE, LANES):
                labels = nearest_color(load(words, at, LANES), panels[4 * at :], table, candidates, count)
                store(found, at, convert(labels, np.uint8))
            for row in range(rows):
                if width - left >= RUN:
                    store(indices, (top + row) * width + left, load(found, row * RUN, RUN))
                else:
                    for column in range(width - left):
                        indices[top + row, left + column] = found[row * RUN + column]


@inlined
def _squared_error(old: Any, new: Any) -> Any:
    """Summed over red, green and blue, and averaged over a black and a white background."""
    was, now = convert(channel(old, 3), np.float32), convert(channel(new, 3), np.float32)
    squares, middle = (was - now) * (was - now) * constant(0.75, old), constant(127.5, old)
    was, now = was * constant(1 / 255, old), now * constant(1 / 255, old)
    for number in range(3):
        gap = (convert(channel(old, number), np.float32) - middle) * was
        gap -= (convert(channel(new, number), np.float32) - middle) * now
        squares = fma(gap, gap, squares)
    return select(old == new, constant(0, old), squares)


@kernel
def measure(pixels: Array, palette: Array, indices: Array, counts: Array, runs: Array) -> float:
    """Return the squared error of the flat `indices`, and count them in the 4 rows of `counts`.

    Rows take turns, so that a run of one colour does not wait on one counter. `runs` is scratch
    for 2 × RUN words.
    """
    error, whole = 0.0, len(indices) - len(indices) % RUN
    for first in range(0, whole, RUN):
        read_run(pixels, first, RUN, runs[0], 0)
        chosen = gather(palette, convert(load(indices, first, RUN), np.uint32))
        error += total(_squared_error(load(runs, 0, RUN), chosen))
        for lane in range(RUN):
            counts[lane % 4, indices[np.uint64(first + lane)]] += 1
    for lane in range(RUN):
        runs[0, lane] = runs[1, lane] = 0
    for at in range(whole, len(indices)):
        runs[0, at - whole], runs[1, at - whole] = word_at(pixels, at), palette[indices[at]]
        counts[0, indices[at]] += 1
    return error + total(_squared_error(load(runs, 0, RUN), load(runs, RUN, RUN)))


@kernel
def measure_counted(old: Array, new: Array, counts: Array) -> float:
    """The squared error of `counts` pixels of each old word. The length is a multiple of RUN."""
    error = 0.0
    for at in range(0, len(old), RUN):
        squares = _squared_error(load(old, at, RUN), load(new, at, RUN))
        error += total(convert(squares, np.float64) * convert(load(counts, at, RUN), np.float64))
    return error


@kernel
def renumber(indices: Array, numbers: Array) -> None:
    for at in range(len(indices)):
        indices[at] = numbers[indices[at]]
