"""How the K-means kernels get at dense rows: in place, or decoded a few at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows.decode import decode
from fewer.kernels.simd import LANES, WIDTH, read_only
from fewer.limits import require_room

PIECE_BYTES = 2**19  # a decoded piece is read from the cache

Piece = tuple[Array, Array, Array]
"""An array, the places of some rows in it, and their positions among all rows."""


@dataclass
class Source:
    values: Array
    dtype: np.dtype[Any]
    """The type in which the kernels get them."""
    unit: bool = False
    """Whether rows are scaled to length 1 on the way."""

    def __post_init__(self) -> None:
        values = self.values
        if not values.dtype.isnative or values.itemsize > 8:  # Numba has no such types
            native = values.dtype.newbyteorder("=") if values.itemsize <= 8 else np.float64
            values = self.values = values.astype(native, order="C")
        self._halves = values.dtype == np.float16 or None
        self._stored = values.view({"e": np.uint16, "?": np.uint8}.get(values.dtype.char, values.dtype))
        self._stored.flags.writeable = False
        self.in_place = self._stored.dtype == self.dtype and values.flags.c_contiguous and not self.unit
        self._piece_rows = LANES * max(1, PIECE_BYTES // (LANES * values.shape[1] * self.dtype.itemsize))

    def frame(self, origin: Array, scale: float) -> tuple[Array, Array]:
        """What the kernels take from rows and then multiply them by, in a type that holds every value.

        The origin is padded with zeros to whole vectors.
        """
        exact = np.promote_types(self.dtype, np.float32)
        padded = np.zeros(len(origin) + -len(origin) % WIDTH, exact)
        padded[: len(origin)] = origin
        return padded, np.array([scale], exact)

    def pieces(self, positions: Array) -> Iterator[Piece]:
        """The rows at these uint32 positions. Each piece holds only until the next is asked for."""
        if self.in_place:
            yield self._stored, positions, positions
            return
        room = np.empty((min(self._piece_rows, len(positions)), self.values.shape[1]), self.dtype)
        places = np.arange(len(room), dtype=np.uint32)
        for span in pool.spans(len(positions), self._piece_rows):
            decode(self._stored, positions[span], self._halves, self.unit, room)
            yield read_only(room), places[: span.stop - span.start], positions[span]

    def copy(self, positions: Array) -> Array:
        """Those rows in an array of their own."""
        shape, listed = (len(positions), self.values.shape[1]), positions.astype(np.uint32)
        require_room(shape, self.dtype)
        result = np.empty(shape, self.dtype)

        def job(span: slice) -> None:
            decode(self._stored, listed[span], self._halves, self.unit, result[span])

        pool.run(job, pool.spans(len(listed), 2 * self._piece_rows))
        return result
