"""Lists of the centres that a panel's rows are to be compared with."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.simd import bits, load_some, lowest_bit, splat

SPARE = 3  # places after a list, since centres are taken four at a time


@inlined
def region_range(positions: Array, regions: Array) -> Any:
    """The lowest and the highest region of those rows. `regions` is empty if all rows are in one."""
    if not len(regions):
        return 0, 0
    lowest = highest = np.intp(regions[positions[0]])
    for position in positions:
        lowest, highest = min(lowest, regions[position]), max(highest, regions[position])
    return lowest, highest


@inlined
def list_marked(marks: Array, first: int, last: int, listed: Array) -> Any:
    """List and count the centres that are marked in any row of `marks`, from the first to the last."""
    n_centers, count, none = marks.shape[1], np.uintp(0), splat(np.uint8(0), 64)
    for start in range(0, n_centers, 64):
        some = none
        for row in range(first, last + 1):
            some |= load_some(marks, row * n_centers + start, n_centers - start, 64)
        lanes = bits(some != none)
        while lanes:
            listed[count] = np.uintp(start) + lowest_bit(lanes)
            count += np.uintp(1)
            lanes &= lanes - np.uint64(1)
    return np.intp(count)


@inlined
def pad(listed: Array, count: int, filler: Any) -> None:
    for place in range(count, count + SPARE):
        listed[place] = filler


@inlined
def four_at(listed: Array, first: int) -> Any:
    at = np.uintp(first)
    return listed[at], listed[at + np.uintp(1)], listed[at + np.uintp(2)], listed[at + np.uintp(3)]
