"""Rounding a panel's rows to 8 bits, along a few directions or else in all their columns."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.rows.rounding import four_dots, four_from, round_rows, words_for
from fewer.kernels.simd import LANES, aligned, splat, store


def scratch_for(n_columns: int, n_directions: int) -> tuple[Any, ...]:
    return aligned((n_directions, LANES), np.float32), words_for(n_columns), words_for(n_directions)


@inlined
def round_along(panel: Array, directions: Any, scratch: Any) -> Any:
    """The rows' words, what `round_rows` says of them, and what it says of the whole rows.

    `directions` are rounded as centres are. Their count is a multiple of four.
    """
    (packed, steps), (projected, words, projected_words) = directions, scratch
    whole = round_rows(panel, words)
    if not len(projected):
        return words, whole, whole
    for first in range(0, len(projected), 4):
        dots = four_dots(words, packed, four_from(first, len(projected)))
        for member in range(4):
            along = dots[member] * whole[0] * splat(steps[first + member], LANES)
            store(projected, (first + member) * LANES, along)
    return projected_words, round_rows(projected, projected_words), whole
