"""Rows that are read a block at a time, as often as needed, and never held all at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from fewer.arrays import Array

BLOCK_BYTES = 32 << 20


@dataclass(frozen=True, eq=False)
class Blocks:
    """A re-readable source of rows. It can be pickled if its `read` can."""

    read: Callable[[int], Array]
    """Gives block i as a 2-D array, which may be read-only. Any thread may call it."""
    sizes: Sequence[int]
    """The number of rows in each block."""
    n_columns: int
    dtype: np.dtype

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    def map(self, function: Callable[[Array], Array], n_columns: int, dtype: DTypeLike) -> "Blocks":
        """The blocks that `function` makes of these, row for row, whenever they are read."""
        return Blocks(partial(_mapped, function, self.read), self.sizes, n_columns, np.dtype(dtype))


def _mapped(function: Callable[[Array], Array], read: Callable[[int], Array], index: int) -> Array:
    return function(read(index))


def block_rows(n_columns: int, dtype: DTypeLike) -> int:
    """How many rows make a block. Narrow types count as float32, which they become when used."""
    return max(BLOCK_BYTES // (n_columns * max(np.dtype(dtype).itemsize, 4)), 1)
