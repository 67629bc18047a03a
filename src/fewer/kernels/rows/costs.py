"""What a row costs in a cluster, in float32.

To join a cluster of size n at squared distance D, a row of weight w adds w·D·n / (n + w) to the inertia
(Hartigan's and Ward's measure). Means are in the frame, and are padded with zeros to whole vectors.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.simd import WIDTH, convert, fma, load, select, splat

ALONE = 1e-6  # a row that would leave no more than this share of its cluster is all of it


@inlined
def add_square(x: Any, means: Array, cluster: Any, column: int, sums: Any) -> Any:
    gap = x - load(means, cluster * means.shape[1] + column, WIDTH)
    return fma(gap, gap, sums)


@inlined
def no_squares() -> Any:
    zero = splat(np.float32(0), WIDTH)
    return zero, zero, zero, zero


@inlined
def add_squares(x: Any, means: Array, four: Any, column: int, sums: Any) -> Any:
    """Take part of a row into its squared distances to four means, which `totals` then gives."""
    return (
        add_square(x, means, four[0], column, sums[0]),
        add_square(x, means, four[1], column, sums[1]),
        add_square(x, means, four[2], column, sums[2]),
        add_square(x, means, four[3], column, sums[3]),
    )


@inlined
def costs_of(squares: Any, sizes: Any, are_own: Any, weight: float) -> Any:
    """What a row would cost, for a unit of its weight, in clusters of those sizes and squared distances.

    In its own, that is what leaving would save, or infinity if the row is alone there.
    """
    after = sizes + select(are_own, splat(-weight, sizes), splat(weight, sizes))
    costs = squares * convert(sizes / after, np.float32)
    return select(after > sizes * splat(ALONE, sizes), costs, splat(np.float32(np.inf), sizes))
