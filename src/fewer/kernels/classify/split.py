"""The best cut of one column for the rows of one node.

A node's rows come grouped by class, so each class in turn adds its weight on either side of every
candidate cut, a vector of cuts at a time. Values are ranks. A small node tries each row's value, and
a larger one the edges of a histogram that spans only its own range, so cuts sharpen with depth.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.classify.vectors import last, like, log2, running_total
from fewer.kernels.compile import inlined
from fewer.kernels.extremes import greatest_lane, least_lane
from fewer.kernels.simd import (
    WIDTH,
    aligned,
    convert,
    fma,
    load,
    maximum,
    minimum,
    select,
    splat,
    store,
    total,
)

BINS = 256
EXACT_ROWS = 32
# A run of equal values would wait on one counter, so long classes take turns among several histograms.
COPIES = 4
# With up to this many cuts, a vector of rows for each cut is quicker than a histogram.
FEW_CUTS = 4
TINY = 1e-30
# Where each table of BINS values starts in the scratch array.
CUTS, BELOW, LEFT, RIGHT, LEFT_MIX, RIGHT_MIX, HISTOGRAM = range(0, 7 * BINS, BINS)


def work_area() -> Array:
    """The tables that `best_cut` works in."""
    work = aligned((HISTOGRAM + COPIES * BINS,), np.float32)
    work[:BELOW], work[BELOW:] = np.arange(BINS), 0
    return work


@inlined
def read_column(
    codes: Array, column: int, rows: Array, start: int, size: int, values: Array
) -> tuple[int, int]:
    """Copy a column's codes for the node's rows into `values`, and return the least and the greatest."""
    for i in range(size):
        values[np.uintp(i)] = codes[np.uintp(column), rows[np.uintp(start + i)]]
    low = high = splat(values[0], WIDTH)
    store(values, size, low)
    for at in range(0, size, WIDTH):
        chunk = load(values, at, WIDTH)
        low, high = minimum(low, chunk), maximum(high, chunk)
    return int(least_lane(low)), int(greatest_lane(high))


@inlined
def _weigh_exactly(
    values: Array, weights: Array, start: int, first: int, stop: int, cuts: int, work: Array
) -> None:
    for at in range(0, cuts, WIDTH):
        cut = load(values, at, WIDTH)
        below = splat(np.float32(0), WIDTH)
        for i in range(first, stop):
            weight = like(below, weights[np.uintp(start + i)])
            below += select(like(cut, values[np.uintp(i)]) <= cut, weight, like(below, 0))
        store(work, BELOW + at, below)


@inlined
def _weigh_each_cut(
    values: Array, weights: Array, start: int, first: int, stop: int, cuts: int, work: Array, low: int
) -> None:
    zero = splat(np.float32(0), WIDTH)
    for cut in range(cuts - 1):  # the last would leave nothing on the right
        below = zero
        for at in range(first, stop, WIDTH):
            inside = load(work, CUTS, WIDTH) < like(zero, stop - at)
            chunk = load(values, at, WIDTH)
            below += select(
                inside & (chunk <= like(chunk, low + cut)), load(weights, start + at, WIDTH), zero
            )
        work[BELOW + cut] = total(below)


@inlined
def _weigh_by_histogram(
    values: Array, weights: Array, start: int, first: int, stop: int, cuts: int, work: Array,
    low: int, shift: int,
) -> None:  # fmt: skip
    zero = splat(np.float32(0), WIDTH)
    turns = COPIES - 1 if stop - first > 2 * cuts + 16 else 0
    for i in range(first, stop):
        at = HISTOGRAM + (i & turns) * BINS + ((values[np.uintp(i)] - low) >> (shift & 31))
        work[np.uintp(at)] += weights[np.uintp(start + i)]
    carried = zero
    for at in range(0, cuts, WIDTH):
        counts = zero
        for copy in range(HISTOGRAM + at, HISTOGRAM + (turns + 1) * BINS, BINS):
            counts += load(work, copy, WIDTH)
            store(work, copy, zero)
        counts = running_total(counts)
        store(work, BELOW + at, counts + carried)
        carried += last(counts)


@inlined
def _bits(weight: Any) -> Any:
    return weight * log2(weight + like(weight, TINY))


@inlined
def _take_in(work: Array, side: int, mix: int, weight: Any, entropy: bool) -> None:
    """Add a class to one side. For Gini, `mix` sums products of pairs of classes: nothing cancels."""
    so_far, mixed = load(work, side, WIDTH), load(work, mix, WIDTH)
    store(work, mix, mixed + _bits(weight) if entropy else fma(weight, so_far, mixed))
    store(work, side, so_far + weight)


@inlined
def _impurity(work: Array, side: int, mix: int, entropy: bool) -> Any:
    """One side's impurity times its weight. It clears the side for the next column."""
    weight, mixed = load(work, side, WIDTH), load(work, mix, WIDTH)
    store(work, side, like(weight, 0))
    store(work, mix, like(weight, 0))
    return _bits(weight) - mixed if entropy else (mixed + mixed) / (weight + like(weight, TINY))


@inlined
def best_cut(
    values: Array, weights: Array, start: int, size: int, low: int, high: int,
    ends: Array, class_weights: Array, classes: int, least_rows: int, entropy: bool, work: Array,
) -> tuple[float, int]:  # fmt: skip
    """The least weighted impurity of two children, and the greatest value that then goes left.

    Class `c` has the node's rows up to `ends[c]`. The second half of `weights` is all ones.
    """
    shift, cuts = 0, size
    if size > EXACT_ROWS:
        while (high - low) >> shift >= min(4 * size, BINS):
            shift += 1
        cuts = ((high - low) >> shift) + 1
    # Where leaves have a least size, one more round counts the rows of every class together.
    for c in range(classes + (least_rows > 1)):
        first, stop, offset = ends[c - 1] if c else 0, ends[c], start
        if c == classes:
            first, stop, offset = 0, size, len(weights) // 2
        if size <= EXACT_ROWS:
            _weigh_exactly(values, weights, offset, first, stop, cuts, work)
        elif high - low <= FEW_CUTS:
            _weigh_each_cut(values, weights, offset, first, stop, cuts, work, low)
        else:
            _weigh_by_histogram(values, weights, offset, first, stop, cuts, work, low, shift)
        for at in range(0, cuts if c < classes else 0, WIDTH):
            below = load(work, BELOW + at, WIDTH)
            above = maximum(like(below, class_weights[c]) - below, like(below, 0))
            _take_in(work, LEFT + at, LEFT_MIX + at, below, entropy)
            _take_in(work, RIGHT + at, RIGHT_MIX + at, above, entropy)

    best = where = splat(np.float32(np.inf), WIDTH)
    for at in range(0, cuts, WIDTH):
        if size > EXACT_ROWS:
            cut = fma(
                load(work, CUTS + at, WIDTH), like(best, 1 << shift), like(best, low + (1 << shift) - 1)
            )
        else:
            cut = convert(load(values, at, WIDTH), np.float32)
        cost = _impurity(work, LEFT + at, LEFT_MIX + at, entropy)
        cost += _impurity(work, RIGHT + at, RIGHT_MIX + at, entropy)
        better = (cost < best) & (cut < like(cut, high))
        if least_rows > 1:
            count = load(work, BELOW + at, WIDTH)
            better &= minimum(count, like(count, size) - count) >= like(count, least_rows)
        best, where = select(better, cost, best), select(better, cut, where)
    least = least_lane(best)
    return least, int(
        greatest_lane(select(best == like(best, least), minimum(where, like(best, high)), like(best, 0)))
    )
