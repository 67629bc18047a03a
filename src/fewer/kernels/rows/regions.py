"""Taking rows region by region. `regions` holds a byte for each row, or is empty if all are in one."""

from typing import Any

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel

MOST_REGIONS = 256


@kernel
def sort_by_region(positions: Array, regions: Array, ends: Array, result: Array) -> None:
    """A stable counting sort. `ends` holds a zero for each region, and one more."""
    for position in positions:
        ends[regions[position] + 1] += 1
    for region in range(1, len(ends)):
        ends[region] += ends[region - 1]
    for position in positions:
        result[ends[regions[position]]] = position
        ends[regions[position]] += 1


@inlined
def region_range(positions: Array, regions: Array) -> Any:
    """The lowest and the highest region of those rows."""
    if not len(regions):
        return 0, 0
    lowest, highest = MOST_REGIONS, 0
    for position in positions:
        lowest, highest = min(lowest, regions[position]), max(highest, regions[position])
    return lowest, highest
