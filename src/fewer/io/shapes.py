"""The shape of rows that are images."""

import math
from collections.abc import Sequence

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError

Shape = tuple[int, ...]
SMALLEST_SIDE = 6


def checked_shape(shape: Sequence[int] | None, width: int) -> Shape:
    """The shape given, if it fits rows of this width, or else a square."""
    if shape is None:
        if math.isqrt(width) ** 2 != width:
            raise InputError(f"{width:,} columns are not a square image. Give its shape: height and width.")
        return (math.isqrt(width),) * 2
    if len(shape) < 2 or tuple(shape[2:]) not in [(), (3,)] or min(shape) < 1 or math.prod(shape) != width:
        raise InputError(
            f"The shape {'x'.join(map(str, shape))} does not fit rows of {width:,} columns. "
            "Give a height and a width, and 3 after them for colour, whose product is that number."
        )
    return tuple(shape)


def recognized_shape(patterns: Array) -> Shape | None:
    """A square, if the ways in which rows vary look like images. 64 or 256 columns alone prove nothing.

    In an image a pixel resembles the one beside it and the one below, more than one half a line on.
    """
    side = math.isqrt(patterns.shape[1])
    if side < SMALLEST_SIDE or side**2 != patterns.shape[1] or not np.ptp(patterns):
        return None
    patterns = patterns - patterns.mean(axis=1, keepdims=True, dtype=np.float64)
    beside, far, below = (np.vdot(patterns[:, lag:], patterns[:, :-lag]) for lag in (1, side // 2, side))
    total = np.vdot(patterns, patterns)
    return (side, side) if beside > 0.1 * total and below > max(float(far), 0) + 0.25 * total else None
