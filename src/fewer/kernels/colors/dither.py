"""Floyd-Steinberg dithering, on LANES rows at once.

A pixel waits for the errors of its left neighbour and of the three above it. If each row runs two
pixels behind the row above, all of those are ready, so a vector can hold one pixel of each row.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.colors.label import nearest_color
from fewer.kernels.colors.pixels import constant, gather, place, word_at
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.simd import LANES, aligned, convert, fma, load, minimum, select, splat, sqrt, store

LAG = 2
# The error in flight, for each axis and lane. FROM_ABOVE is written one lane on, to reach the next row.
FROM_LEFT, FROM_ABOVE, BELOW, BELOW_RIGHT = range(4)
SPAN = 2 * LANES


@inlined
def _at(kind: int, axis: int) -> int:
    return (4 * kind + axis) * SPAN


@inlined
def _receive(words: Any, table: Any, flight: Array, panel: Array) -> None:
    """Add the error that has arrived, except to pixels that the palette holds exactly.

    That keeps flat backgrounds clean, and transparent pixels transparent.
    """
    share = constant(1, words)
    for word in table.words:
        share = select(words == splat(word, LANES), constant(0, words), share)
    for axis in range(len(table.axes)):
        error = load(flight, _at(FROM_LEFT, axis), LANES) + load(flight, _at(FROM_ABOVE, axis), LANES)
        store(panel, axis * LANES, fma(error, share, load(panel, axis * LANES, LANES)))


@inlined
def _spread(labels: Any, strength: Any, limits: Array, table: Any, flight: Array, panel: Array) -> None:
    n_axes, squares = len(table.axes), constant(1e-9, labels)
    rows = labels * splat(np.int32(n_axes), LANES)
    for axis in range(n_axes):
        error = load(panel, axis * LANES, LANES) + gather(table.negated, rows + splat(np.int32(axis), LANES))
        store(panel, axis * LANES, error)
        squares = fma(error, error, squares)
    sixteenth = minimum(strength, gather(limits, labels) / sqrt(squares)) * constant(1 / 16, labels)
    for axis in range(n_axes):
        error = load(panel, axis * LANES, LANES) * sixteenth
        below, below_right = (
            load(flight, _at(BELOW, axis), LANES),
            load(flight, _at(BELOW_RIGHT, axis), LANES),
        )
        store(flight, _at(FROM_LEFT, axis), error * constant(7, error))
        store(flight, _at(FROM_ABOVE, axis) + 1, fma(error, constant(3, error), below))
        store(flight, _at(BELOW, axis), fma(error, constant(5, error), below_right))
        store(flight, _at(BELOW_RIGHT, axis), error)


def dither_scratch(width: int) -> tuple[Array, ...]:
    lanes = np.empty(LANES, np.uint32), np.empty(LANES, np.uint8), np.empty(LANES, np.float32)
    vectors = aligned((4 * LANES,), np.float32), aligned((16 * SPAN,), np.float32)
    return *lanes, *vectors, np.empty((width, 4), np.float32)


@kernel
def dither_rows(
    pixels: Array, table: Any, strength: float, limits: Array, scratch: Any, indices: Array
) -> None:
    """Fill `indices`, which is height × width. No error passed on is longer than its colour's limit."""
    height, width = indices.shape
    # `handed_down` takes the error from the last of one group of rows to the first of the next.
    words, found, strengths, panel, flight, handed_down = scratch
    for top in range(0, height, LANES):
        rows = min(LANES, height - top)
        for at in range(len(flight)):
            flight[at] = 0
        for step in range(width + LAG * rows):
            first, last = max(0, (step - width) // LAG + 1), min(rows, step // LAG + 1)
            store(words, 0, splat(np.uint32(0), LANES))
            store(strengths, 0, splat(np.float32(0), LANES))
            for lane in range(np.uint64(first), np.uint64(last)):
                words[lane] = word_at(pixels, top * width + step + np.int64(lane) * (width - LAG))
                strengths[lane] = strength
            for axis in range(4):
                flight[_at(FROM_ABOVE, axis)] = handed_down[step, axis] if top and step < width else 0
            current = load(words, 0, LANES)
            place(current, table.frame, table.oklab, panel, 0)
            _receive(current, table, flight, panel)
            labels = nearest_color(current, panel, table, table.order, len(table.words))
            _spread(labels, load(strengths, 0, LANES), limits, table, flight, panel)
            store(found, 0, convert(labels, np.uint8))
            for row in range(first, last):
                indices[np.uint64(top + row), np.uint64(step - LAG * row)] = found[np.uint64(row)]
            column = step - LAG * LANES + 1
            if 0 <= column < width:
                for axis in range(4):
                    handed_down[column, axis] = flight[_at(FROM_ABOVE, axis) + LANES]
