"""What changes when the centres move: their float32 copies, the rows' slack, and the clusters' errors."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import kernel
from fewer.kernels.rows.screen import ROUNDOFF
from fewer.kernels.simd import bits, load, lowest_bit, splat

SHARP_COLUMNS = 32  # with fewer, float32 leaves too few rows unsure for the origin to matter
SUM_ROUNDOFF = 2.0**-46  # of a float64 sum of very many terms


@kernel
def frame_centers(centers: Array, typical: Array, span: float, frame: Any, screened: Any) -> None:
    """Choose the origin in `frame`, and fill `screened` with -c and |c|²/2 for each centre c in that frame.

    The screens are sharpest about the centres' mean, unless outliers have drawn that farther than
    the squared distance `span` from the `typical` row.
    """
    (origin, scale), (negated, half_squares), n_columns = frame, screened, centers.shape[1]
    astray = np.inf
    if n_columns >= SHARP_COLUMNS:
        astray = 0.0
        for column in range(n_columns):
            origin[column] = 0
        for center in range(len(centers)):
            for column in range(n_columns):
                origin[column] += (centers[center, column] - typical[column]) * (1 / len(centers))
        for column in range(n_columns):
            astray += np.float64(origin[column]) ** 2
    for column in range(n_columns):
        origin[column] = typical[column] + (origin[column] if astray < span else 0.0)
    for center in range(len(centers)):
        squares = 0.0
        for column in range(n_columns):
            moved = (origin[column] - centers[center, column]) * scale[0]
            negated[center, column] = moved
            squares += moved * moved
        half_squares[center] = squares / 2  # a centre beyond float32's range is settled in float64


@kernel
def drift_between(before: Array, centers: Array, scale: float, drift: Array) -> None:
    """How much slack each cluster's rows lose: its centre's step, plus the longest step of another."""
    longest = second = np.float32(0)
    for center in range(len(centers)):
        squares = 0.0
        for column in range(centers.shape[1]):
            squares += (centers[center, column] - before[center, column]) ** 2
        step = drift[center] = np.float32(min(np.sqrt(squares) * scale * (1 + 1e-6), 1e38))
        longest, second = max(step, longest), max(min(step, longest), second)
    for center in range(len(centers)):
        drift[center] += second if drift[center] == longest else longest


@kernel
def shift_errors(
    before: Array, centers: Array, sums: Array, peaks: Array, errors: Array, doubts: Array
) -> None:
    """Turn errors about `before` into errors about `centers`, with no look at the rows.

    `doubts` gather how much rounding could have done to them. `peaks` are the sums' greatest lengths.
    """
    n_columns = centers.shape[1]
    for center in range(len(centers)):
        weight, squares, pull = sums[center, n_columns], 0.0, 0.0
        for column in range(n_columns):
            step = centers[center, column] - before[center, column]
            squares += step * step
            pull += step * (sums[center, column] - weight * before[center, column])
        doubts[center] += SUM_ROUNDOFF * (
            errors[center] + weight * squares + np.sqrt(squares) * peaks[center]
        )
        errors[center] += weight * squares - 2 * pull


@kernel
def due_rows(labels: Array, slack: Array, drift: Array, first: int, last: int, due: Array) -> Any:
    """Take each cluster's drift from its rows' slack, list the rows that have none left, and count them."""
    for row in range(np.uintp(first), np.uintp(last)):
        slack[row] = max(np.float32(0), slack[row] * np.float32(1 - 4 * ROUNDOFF) - drift[labels[row]])
    count, whole = np.uintp(0), last - (last - first) % 64
    for start in range(first, whole, 64):
        lanes = bits(load(slack, start, 64) == splat(np.float32(0), 64))
        while lanes:
            due[count] = np.uintp(start) + lowest_bit(lanes)
            count += np.uintp(1)
            lanes &= lanes - np.uint64(1)
    for row in range(np.uintp(whole), np.uintp(last)):
        due[count] = row
        count += np.uintp(slack[row] == 0)
    return np.intp(count)
