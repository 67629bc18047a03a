"""The nearest of up to four wide centres, a row at a time: copying a panel would be most of the work."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.rows.costs import add_squares, no_squares
from fewer.kernels.rows.panel import row_part, row_starts
from fewer.kernels.rows.rounding import four_from
from fewer.kernels.rows.screen import ROUNDOFF
from fewer.kernels.simd import WIDTH, bits, least, lowest_bit, select, splat, totals, vector_of

LEAST_COLUMNS = 256


def pays(n_columns: int, n_clusters: int) -> bool:
    return n_clusters <= 4 and n_columns >= LEAST_COLUMNS


@inlined
def nearest_of_few(piece: Any, at: int, frame: Any, means: Array, half_squares: Array) -> Any:
    """A row's nearest mean, and the gap to the next after the worst that rounding could do, or 0.

    The means are in the frame, and padded with zeros to whole vectors.
    """
    starts, four, sums = row_starts(piece[0], piece[1], np.uintp(at)), four_from(0, len(means)), no_squares()
    for column in range(0, means.shape[1], WIDTH):
        sums = add_squares(row_part(piece[0], starts, column, frame), means, four, column, sums)
    squares, far = totals(sums), np.float32(1e36)
    best = least(squares)
    if not best < far:
        return np.uintp(0), 0.0
    label = lowest_bit(bits(squares == splat(best, 4)))
    second = min(least(select(vector_of(four) == splat(label, 4), splat(far, 4), squares)), far)
    # Putting a row and a mean in the frame moves each by a ROUNDOFF of its length.
    error, shift = (means.shape[1] // WIDTH + 16) * ROUNDOFF, 8 * ROUNDOFF * np.sqrt(half_squares[label])
    return label, max(np.sqrt(second) * (1 - error) - np.sqrt(best) * (1 + error) - shift - 1e-15, 0.0)
