"""Ruling out the centres that are surely farther from all of a panel's rows than a centre already known.

Distances along a few directions are no longer than in all columns, so those are enough to rule a centre
out. Few centres are left if the rows come from one cluster.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.rows.project import round_along
from fewer.kernels.rows.rounding import four_dots, four_from, is_tame, product_margin
from fewer.kernels.simd import LANES, bits, fma, splat, sqrt

# Rounding moves x·c by at most margin·|c|, which is at most (margin² / SPLIT + SPLIT·|c|²) / 2.
SPLIT = 0.02
SLIP = 1e-3  # more than covers float32's part in the squares


@inlined
def _keep(dot: Any, center: Any, row: Any, steps: Array, floors: Array, kept: Array, count: int) -> int:
    step, limit = row
    floor = fma(dot * step, splat(steps[center], LANES), splat(floors[center], LANES))
    kept[np.uintp(count)] = center
    return count + (bits(floor <= limit) != 0)


@inlined
def sift(panel: Array, radii: Any, sieve: Any, scratch: Any, kept: Array) -> int:
    """List in `kept` the centres that may lie within some row's radius, and count them. 0 means unknown."""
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
    row, count, n_clusters = (step, limit), 0, len(floors)
    for first in range(0, n_clusters, 4):
        four = four_from(first, n_clusters)
        dots = four_dots(words, packed, four)
        count = _keep(dots[0], four[0], row, steps, floors, kept, count)
        count = _keep(dots[1], four[1], row, steps, floors, kept, count)
        count = _keep(dots[2], four[2], row, steps, floors, kept, count)
        count = _keep(dots[3], four[3], row, steps, floors, kept, count)
    while count > 1 and kept[count - 1] == kept[count - 2]:  # the last centre fills up the last four
        count -= 1
    for spare in range(count, count + 3):
        kept[spare] = n_clusters
    return count
