"""Rows that are never all in one place. Each pass runs on every chunk in memory, and the results merge.

A kind of chunked rows says only how to run a job on its chunks: see `streamed` and `cluster`.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, Self

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.rows.array import ArrayRows
from fewer.rows.base import Moments, Nearest, Rows, Totals, Tracker
from fewer.rows.dense import DenseRows
from fewer.rows.kinds import is_heavy, is_large
from fewer.rows.memory import MemoryRows

GATHERED_VALUES = 2**25  # the most that is ever brought to one place

Job = Callable[[MemoryRows], Any]


@dataclass(frozen=True)
class Opener:
    """Makes `MemoryRows` of a chunk, where the chunk is."""

    dtype: np.dtype[Any]
    compiled: bool
    normalize: bool = False

    def __call__(self, values: Any, weights: Array | None, first_row: int) -> MemoryRows:
        rows = (DenseRows if self.compiled else ArrayRows)(np.asarray(values), weights, self.dtype)
        rows.first_row = first_row
        return rows.normalized() if self.normalize else rows


class ChunkedRows(Rows):
    def __init__(self, sizes: Sequence[int], n_columns: int, dtype: Any, weights: Array | None) -> None:
        self.shape, self.weights = (sum(sizes), n_columns), weights
        self.spans = [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]
        self.dtype = np.dtype(np.float32 if dtype in (np.float16, np.float32) else np.float64)
        self.normalize = False

    @abstractmethod
    def merged(self, job: Job, opener: Opener, result_bytes: int) -> Any:
        """The sum, in order, of `job` over the chunks that have rows. A job's None adds nothing."""

    @abstractmethod
    def mapped(self, job: Job, opener: Opener, row_shape: tuple[int, ...], dtype: Any) -> Any:
        """An array with what `job` gives for each chunk's rows, which is not held in memory."""

    def opener(self, n_clusters: int = 0) -> Opener:
        return Opener(self.dtype, is_large(self.shape) or is_heavy(self.shape, n_clusters), self.normalize)

    def _pass(self, result_bytes: int, method: str, *arguments: Any, **options: Any) -> Any:
        return self.merged(partial(_if_weighty, method, arguments, options), self.opener(), result_bytes)

    @property
    def can_be_gathered(self) -> bool:
        return self.stored <= GATHERED_VALUES

    def moments(self) -> Moments:
        return self._pass(16 * self.shape[1], "moments")

    def scatter(self, *, precise: bool = False) -> Moments:
        return self._pass(8 * self.shape[1] ** 2, "scatter", precise=precise)

    def scatter_along(self, mean: Array, axes: Array) -> Moments:
        return self._pass(8 * axes.shape[1] ** 2, "scatter_along", mean, axes)

    def scatter_times(self, moments: Moments, vectors: Array) -> Array:
        return self._pass(vectors.nbytes, "scatter_times", moments, vectors)

    def centered(self, mean: Array, dtype: Any) -> Array:
        if not self.can_be_gathered:
            raise InputError(
                "So many components of such wide rows need them in memory. Ask for a small count."
            )
        return self.sample(self.shape[0], 0).centered(mean, dtype)

    def affine(self, matrix: Array, before: Array | None = None, after: Array | None = None) -> Any:
        job = partial(_call, "affine", (matrix, before, after), {})
        return self.mapped(job, self.opener(), matrix.shape[1:], self.dtype)

    def _for_each_row(self, job: Job, centers: Array, row_shape: tuple[int, ...], dtype: Any) -> Any:
        return self.mapped(job, self.opener(len(centers)), row_shape, dtype)

    def labels(self, centers: Array) -> Any:
        return self._for_each_row(partial(_call, "labels", (centers,), {}), centers, (), np.int32)

    def nearest(self, centers: Array) -> Nearest:
        distances = self._for_each_row(partial(_distances, centers), centers, (), np.float64)
        return Nearest(self.labels(centers), distances)

    def distances_to(self, centers: Array) -> Any:
        job = partial(_call, "distances_to", (centers,), {})
        return self._for_each_row(job, centers, (len(centers),), self.dtype)

    def sample(self, size: int, seed: int, centers: Array | None = None) -> MemoryRows:
        opener = self.opener(0 if centers is None else len(centers))
        parts = self.merged(partial(_draw, size / self.shape[0], seed, centers), opener, 1)
        values, weights = (
            np.concatenate([part[0] for part in parts]),
            np.concatenate([part[1] for part in parts]),
        )
        return Opener(self.dtype, is_large(values.shape))(
            values, None if (weights == 1).all() else weights, 0
        )

    def normalized(self) -> Self:
        twin = copy(self)
        twin.normalize = True
        return twin


def add(first: Any, second: Any) -> Any:
    """Merge two partial results, where None stands for a chunk that had nothing to add."""
    return second if first is None else first if second is None else first + second


def _call(method: str, arguments: tuple[Any, ...], options: dict[str, Any], rows: MemoryRows) -> Any:
    return getattr(rows, method)(*arguments, **options)


def _if_weighty(method: str, arguments: tuple[Any, ...], options: dict[str, Any], rows: MemoryRows) -> Any:
    return _call(method, arguments, options, rows) if rows.weight else None


def _distances(centers: Array, rows: MemoryRows) -> Array:
    return rows.nearest(centers).distances


def _draw(share: float, seed: int, centers: Array | None, rows: MemoryRows) -> list[tuple[Array, Array]]:
    """Each chunk gives its share, so the sample covers sorted rows evenly."""
    if not rows.weight and share < 1:
        return []
    drawn = rows.sample(int(np.ceil(share * rows.shape[0])), seed + rows.first_row, centers)
    if drawn.first_non_finite():
        drawn.refuse_non_finite()
    return [(drawn.values, np.ones(drawn.shape[0]) if drawn.weights is None else drawn.weights)]


@dataclass(frozen=True)
class Tally:
    """What one pass of K-means finds in some chunks."""

    sums: Array
    weights: Array
    errors: Array
    reach: float

    def __add__(self, other: Tally) -> Tally:
        sums, weights, errors = (
            self.sums + other.sums,
            self.weights + other.weights,
            self.errors + other.errors,
        )
        return Tally(sums, weights, errors, max(self.reach, other.reach))


@dataclass(frozen=True)
class _Farthest:
    rows: Array
    reach: Array

    def __add__(self, other: _Farthest) -> _Farthest:
        farther = other.reach > self.reach
        return _Farthest(
            np.where(farther[:, None], other.rows, self.rows), np.maximum(self.reach, other.reach)
        )


def _tally(centers: Array, labels: Array | None, rows: MemoryRows) -> Tally:
    tracker = rows.tracker(len(centers))
    sums, weights, _ = tracker.update(centers)
    if labels is not None:
        labels[rows.first_row : rows.first_row + rows.shape[0]] = tracker.labels
    return Tally(sums, weights, tracker.errors(), tracker.reach())


def _farthest(centers: Array, rows: MemoryRows) -> _Farthest:
    tracker = rows.tracker(len(centers))
    tracker.update(centers)
    return _Farthest(*tracker.farthest())


class ChunkedTracker(Tracker):
    """Remembers nothing of single rows. Errors are measured in the same pass, while each chunk is at hand."""

    def __init__(self, rows: ChunkedRows, labels: Array | None = None) -> None:
        """`labels`, if given, is written to on each pass."""
        self.rows, self.labels = rows, labels
        self._tally: Any = None

    def _pass(self, job: Job) -> Any:
        return self.rows.merged(job, self.rows.opener(len(self.centers)), self.centers.nbytes)

    def update(self, centers: Array) -> Totals:
        self.centers, before = centers, self._tally
        self._tally = self._pass(partial(_tally, centers, self.labels))
        # Passes repeat bit for bit, so equal sums show that no row moved.
        still = before is not None and np.array_equal(before.sums, self._tally.sums)
        return Totals(self._tally.sums, self._tally.weights, 0 if still else self.rows.shape[0])

    def errors(self) -> Array:
        return self._tally.errors

    def reach(self) -> float:
        return self._tally.reach

    def farthest(self) -> tuple[Array, Array]:
        found = self._pass(partial(_farthest, self.centers))
        return found.rows, found.reach
