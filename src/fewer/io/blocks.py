"""Rows that are read a block at a time, as often as needed, and never held all at once."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fewer.arrays import Array
from fewer.kernels import pool

BLOCK_BYTES = 16 << 20
STREAMED_BYTES = 2**29  # in the library, files and memory maps above this are read in blocks
CELLS_IN_CACHE = 1 << 17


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

    @property
    def spans(self) -> list[slice]:
        """The rows that each block holds."""
        return [slice(end - size, end) for size, end in zip(self.sizes, accumulate(self.sizes), strict=True)]

    def map(self, function: Callable[[Array], Array], n_columns: int, dtype: DTypeLike) -> Blocks:
        """The blocks that `function` makes of these, row for row, whenever they are read."""
        return Blocks(partial(_mapped, function, self.read), self.sizes, n_columns, np.dtype(dtype))

    def where(self, keep: Array) -> Blocks:
        """Only the rows for which `keep` is true."""
        masks = [(index, keep[span]) for index, span in enumerate(self.spans) if keep[span].any()]
        sizes = [int(mask.sum()) for _, mask in masks]
        return Blocks(partial(_masked, masks, self.read), sizes, self.n_columns, self.dtype)


def _mapped(function: Callable[[Array], Array], read: Callable[[int], Array], index: int) -> Array:
    return function(read(index))


def _masked(masks: list[tuple[int, Array]], read: Callable[[int], Array], index: int) -> Array:
    source, mask = masks[index]
    return read(source)[mask]


def block_rows(n_columns: int, dtype: DTypeLike) -> int:
    """How many rows make a block. Narrow types count as float32, which they become when used."""
    return max(BLOCK_BYTES // (n_columns * max(np.dtype(dtype).itemsize, 4)), 1)


def fits(shape: tuple[int, int], dtype: DTypeLike, memory: int | None) -> bool:
    """Whether rows can be worked on within `memory` bytes, with room for a prepared copy and for results."""
    return memory is None or shape[0] * (shape[1] * (np.dtype(dtype).itemsize + 8) + 64) <= memory


def _pieces(X: Any, job: Callable[[Any, slice], Any], least_rows: int) -> tuple[Callable[[int], Any], range]:
    if isinstance(X, Blocks):
        spans = X.spans
        return lambda index: job(X.read(index), spans[index]), range(len(X))
    if not isinstance(X, np.ndarray):
        return lambda index: job(X, slice(0, X.shape[0])), range(1)
    spans = pool.spans(len(X), max(CELLS_IN_CACHE // X.shape[1], least_rows))
    return lambda index: job(X[spans[index]], spans[index]), range(len(spans))


def each_block(X: Any, job: Callable[[Any, slice], Any]) -> list[Any]:
    """Call `job(block, its rows)` over an array, a sparse matrix or `Blocks`, on all threads, in order."""
    piece, indices = _pieces(X, job, 16)
    with pool.serial_blas if len(indices) > 1 else nullcontext():
        return pool.run(piece, indices)


def sum_blocks(X: Any, job: Callable[[Any, slice], Array], result_rows: int) -> Array:
    """The sum of what `each_block` would give, where each result has `result_rows` rows of X's width."""
    piece, indices = _pieces(X, job, 8 * result_rows)
    with pool.serial_blas:
        return pool.fold(piece, indices, 8 * result_rows * X.shape[1])


def gathered(blocks: Blocks) -> Array:
    """All the rows, in memory."""
    whole = np.empty(blocks.shape, blocks.dtype)
    each_block(blocks, lambda block, span: np.copyto(whole[span], block))
    return whole


def spaced_rows(X: Any, count: int) -> Any:
    """About `count` rows from evenly spaced places, in memory. Of `Blocks`, only a few are read."""
    if not isinstance(X, Blocks):
        return X[:: max(X.shape[0] // count, 1)]
    chosen = range(0, len(X), max(len(X) // 4, 1))
    return np.concatenate([spaced_rows(X.read(index), count // len(chosen) + 1).copy() for index in chosen])
