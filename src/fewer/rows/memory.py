"""What all rows held in memory share: weights, blocks, samples and distances.

The passes use only the array API standard, so they serve NumPy, torch and CuPy arrays alike.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, partial, reduce
from operator import iadd
from typing import Any, NoReturn, Self

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.kernels import pool
from fewer.rows import sampling
from fewer.rows.base import Nearest, Rows
from fewer.rows.device import Device
from fewer.rows.tracker import MemoryTracker

CACHE_BYTES = 2**20  # a block that is read twice should stay in the cache
PRODUCT_BYTES = 2**24  # a block for a large matrix product should be long
SHARED_PRODUCT_COLUMNS = 1536  # above this, BLAS threads share one product, to hold one result at a time
PROBE_ROWS = 15


class MemoryRows(Rows):
    first_row = 0
    """Where these rows start, if they are one block of many."""
    drawn_from: MemoryRows | None = None
    """The whole, if these rows are a sample: a fault is named by its place there."""

    def __init__(self, values: Any, weights: Array | None = None, dtype: Any = None) -> None:
        self.values, self.weights, self.shape = values, weights, tuple(values.shape)
        self.device = Device(values)
        self.dtype = np.dtype(dtype or self.device.result_type(values))

    @abstractmethod
    def take(self, positions: Array) -> Array:
        """Those rows as a dense float64 array on the host."""

    @abstractmethod
    def subset(self, positions: Array, weights: Array | None) -> Self:
        """Those rows with new weights, as rows of this kind."""

    @abstractmethod
    def tracker(self, n_clusters: int) -> MemoryTracker: ...

    @abstractmethod
    def _stacked(self, more: Array) -> Any:
        """The values with more rows below them."""

    @abstractmethod
    def _squared_distances(self, centers: Array) -> Callable[[slice], Any]:
        """A function that gives, for some rows, the squared distance to each centre in float64."""

    def joined(self, more: Array, weights: Array) -> Self:
        """These rows, and then those."""
        own = np.ones(self.shape[0]) if self.weights is None else self.weights
        return type(self)(self._stacked(more), np.concatenate([own, weights]), self.dtype)

    def block(self, span: slice) -> Any:
        """Consecutive rows as a dense array on their device."""
        return self.values[span, :]

    @cached_property
    def weight(self) -> float:
        return float(self.shape[0] if self.weights is None else self.weights.sum())

    @cached_property
    def count(self) -> int:
        return self.shape[0] if self.weights is None else int(np.count_nonzero(self.weights))

    def unit_weights(self) -> Array:
        """Each row's weight, scaled so that those above 0 have a mean of 1."""
        return np.ones(self.shape[0]) if self.weights is None else self.weights / (self.weight / self.count)

    def _probe_positions(self) -> Array:
        places = (np.arange(PROBE_ROWS) + 0.5) * (self.weight / PROBE_ROWS)
        positions = places if self.weights is None else np.searchsorted(np.cumsum(self.weights), places)
        return positions.astype(np.intp)

    @cached_property
    def probe(self) -> Array:
        """A few rows from evenly spaced places in the weight, each column sorted."""
        probe = self.take(self._probe_positions())
        if not np.isfinite(probe).all():
            self.refuse_non_finite()
        return np.sort(probe, axis=0)

    @cached_property
    def typical(self) -> Array:
        """A point in the midst of the rows. Taking it from them first avoids cancellation.

        Each entry is a value from its column, so a constant column becomes exactly zero.
        """
        return self.probe[PROBE_ROWS // 2]

    @cached_property
    def spread(self) -> Array:
        """A range that holds most of each column, whatever its outliers."""
        return self.probe[-2] - self.probe[1]

    @cached_property
    def squared_spread(self) -> float:
        with np.errstate(over="ignore"):
            return float(self.spread @ self.spread)

    @cached_property
    def unit_scale(self) -> float:
        """A power of two that brings the spread near 1, so that float32 holds the rows' squares."""
        limit = 120 if self.dtype == np.float32 else 480
        return 2.0 ** -min(max(math.frexp(self.spread.max())[1], -limit), limit)

    def blocks(self, row_bytes: int, block_bytes: int = CACHE_BYTES) -> list[slice]:
        size = max(1, self.device.block_bytes(block_bytes) // row_bytes)
        count = -(-self.shape[0] // size)
        count += count % 2 if count > 1 else 0  # an odd block out would leave a core idle
        return pool.spans(self.shape[0], -(-self.shape[0] // count))

    def _fold(self, job: Callable[[slice], Any], blocks: list[slice], result_bytes: int) -> Any:
        job = _quietly(job)
        if self.device.is_host and result_bytes > 8 * SHARED_PRODUCT_COLUMNS**2:
            return reduce(iadd, (pool.interruptible(partial(job, span)) for span in blocks))
        if len(blocks) == 1 or not self.device.is_host:
            return reduce(iadd, map(job, blocks))
        with pool.serial_blas:
            return pool.fold(job, blocks, result_bytes)

    def _deviations(self, span: slice, shift: Array | None, dtype: Any) -> Any:
        block = self.block(span)
        if shift is None:
            return self.device.cast(block, dtype)
        if self.device.is_host:  # one step, without a converted copy in between
            return np.subtract(block, shift.astype(dtype), dtype=dtype)
        return self.device.cast(block, dtype) - self.device.put(shift, dtype)

    def distances_to(self, centers: Array) -> Any:
        device, squared_distances = self.device, self._squared_distances(centers.astype(np.float64))
        result = device.empty((self.shape[0], len(centers)), self.dtype)

        def job(span: slice) -> int:
            squares = squared_distances(span)
            if not device.all_finite(squares[:, 0]):
                return 1
            device.roots_into(result, span, squares)
            return 0

        row_bytes = 8 * max(self.stored // self.shape[0], len(centers))
        if self._fold(job, self.blocks(row_bytes, min(max(CACHE_BYTES, 256 * row_bytes), PRODUCT_BYTES)), 1):
            self.refuse_non_finite()
        return result

    def sample(self, size: int, seed: int, centers: Array | None = None) -> Self:
        if size >= self.shape[0]:
            return self
        return self.sample_by(size, seed, None if centers is None else self.nearest(centers))

    def sample_by(self, size: int, seed: int, nearest: Nearest | None) -> Self:
        """Favouring the rows that are far from their `nearest` centres, whose distances are written over."""
        worth = None
        if nearest is not None:
            labels, distances = map(self.device.get, nearest)
            worth = sampling.importance(labels, distances, self.weights, self.weight)
        return self.drawn(*sampling.draw(self.shape[0], size, seed, self.weights, worth))

    def drawn(self, positions: Array, weights: Array | None = None) -> Self:
        """A `subset` that names a fault by its place among these rows."""
        sample = self.subset(positions, weights)
        sample.drawn_from = self
        return sample

    def first_non_finite(self) -> tuple[int, int, float] | None:
        """The row, column and value of the first NaN or infinity."""
        for span in self.blocks(8 * self.shape[1]):
            block = self.device.get(self.block(span))
            for row, column in np.argwhere(~np.isfinite(block))[:1]:
                return span.start + int(row), int(column), float(block[row, column])
        return None

    def refuse_non_finite(self) -> NoReturn:
        """Raise the error that says why a pass came out non-finite."""
        if self.drawn_from is not None:
            self.drawn_from.refuse_non_finite()
        if place := self.first_non_finite():
            row, column, value = place
            raise InputError(
                f"The data holds {'NaN' if np.isnan(value) else 'infinity'} at row {self.first_row + row}, "
                f"column {column} (counting from 0). Fill in or drop such values first."
            )
        raise InputError("The data holds values so large that their squares overflow. Rescale it first.")


def _quietly(job: Callable[[slice], Any]) -> Callable[[slice], Any]:
    """NaN and overflow are reported from the result, with their place, so NumPy need not warn."""
    return np.errstate(over="ignore", invalid="ignore")(job)
