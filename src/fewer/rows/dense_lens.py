"""A few directions along which the kernels compare rows with centres, in 8 bits."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows import rounding, sieve
from fewer.kernels.rows.screen import ROUNDOFF
from fewer.rows.memory import MemoryRows


@np.errstate(over="ignore", invalid="ignore")
def framed(rows: MemoryRows, points: Array) -> Array:
    """Float64 points as the kernels see those rows: shifted and scaled into float32."""
    result = np.empty(points.shape, np.float32)
    return np.multiply(points - rows.typical, rows.unit_scale, out=result)


class Lens:
    """With no directions, all columns are compared, and then rounding to 8 bits may be forgone."""

    def __init__(self, basis: Array, rounds: bool = True) -> None:
        self.count, self.rounds = basis.shape[1], rounds
        padded = np.pad(basis.T.astype(np.float32), ((0, 0), (0, -len(basis) % 16)))
        packed, steps, *_ = rounding.rounded(np.ascontiguousarray(padded))
        self.directions = packed, steps
        self._matrix = rounding.restored(packed, steps).T

    @classmethod
    def plain(cls, rows: MemoryRows, rounds: bool = True) -> Lens:
        return cls(np.empty((rows.shape[1], 0)), rounds)

    @np.errstate(over="ignore", invalid="ignore")
    def view(self, points: Array) -> Array:
        """The coordinates of float32 points, which may be padded with zeros."""
        if not (self.count and len(points)):
            return points
        matrix, result = self._matrix[: points.shape[1]], np.empty((len(points), self.count), np.float32)
        pool.run(lambda span: np.matmul(points[span], matrix, result[span]), pool.spans(len(points), 512))
        return result

    @cached_property
    def _distortion(self) -> tuple[np.float32, np.float32]:
        """The most that the view lengthens a distance, and its error as a share of a point's length."""
        blur = (len(self._matrix) + 16) * math.sqrt(self.count) * ROUNDOFF
        products = self._matrix.T.astype(np.float64) @ self._matrix
        return np.float32(math.sqrt(np.linalg.eigvalsh(products).max(initial=0)) + blur), np.float32(blur)

    def sieve(self, negated: Array) -> tuple[Any, ...]:
        """What `sift` needs to know of the centres, which come in the frame and negated."""
        packed, steps, lengths, worst = rounding.rounded(self.view(negated))
        floors = lengths**2 * np.float32((1 - sieve.SPLIT - sieve.SLIP) / 2)
        return (self.directions, *self._distortion), (packed, steps, floors, worst)
