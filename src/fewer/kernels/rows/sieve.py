"""Ruling out the centres that are surely farther from all of a panel's rows than a centre already known.

Distances along a few directions are no longer than in all columns, so those are enough to rule a centre
out. Few centres are left if the rows come from one cluster.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.rows.candidates import SPARE, list_marked, pad
from fewer.kernels.rows.project import round_along
from fewer.kernels.rows.rounding import four_dots, four_from, is_tame, product_margin
from fewer.kernels.simd import LANES, bits, fma, splat, sqrt

# Rounding moves x·c by at most margin·|c|, which is at most (margin² / SPLIT + SPLIT·|c|²) / 2.
SPLIT = 0.02
SLIP = 1e-3  # more than covers float32's part in the squares


def room_for(n_clusters: int) -> tuple[Array, Array]:
    return np.empty((1, n_clusters), np.uint8), np.empty(n_clusters + SPARE, np.uint32)


@inlined
def _mark(dot: Any, center: Any, row: Any, steps: Array, floors: Array, marks: Array) -> None:
    step, limit = row
    floor = fma(dot * step, splat(steps[center], LANES), splat(floors[center], LANES))
    marks[center] = bits(floor <= limit) != 0


@inlined
def sift(panel: Array, radii: Any, sieve: Any, scratch: Any, room: Any) -> int:
    """Mark, list and count the centres that may lie within some row's radius. 0 means unknown."""
    (directions, stretch, blur), (packed, steps, floors, worst) = sieve
    words, (step, squares, errors), whole = round_along(panel, directions, scratch)
    if not is_tame(fma(radii, radii, whole[1])):
        return 0
    reach = radii
    if len(directions[1]):
        reach = fma(sqrt(whole[1]), splat(blur, LANES), (radii + sqrt(whole[2])) * splat(stretch, LANES))
    margin = product_margin(squares, errors, worst)
    limit = reach * reach * splat(np.float32(1 + SLIP), LANES) - squares * splat(np.float32(1 - SLIP), LANES)
    limit = fma(margin * margin, splat(np.float32(1 / SPLIT), LANES), limit) * splat(np.float32(0.5), LANES)
    row, (marks, kept), n_clusters = (step, limit), room, len(floors)
    for first in range(0, n_clusters, 4):
        four = four_from(first, n_clusters)
        dots = four_dots(words, packed, four)
        _mark(dots[0], four[0], row, steps, floors, marks[0])
        _mark(dots[1], four[1], row, steps, floors, marks[0])
        _mark(dots[2], four[2], row, steps, floors, marks[0])
        _mark(dots[3], four[3], row, steps, floors, marks[0])
    count = list_marked(marks, 0, 0, kept)
    pad(kept, count, n_clusters)
    return count
