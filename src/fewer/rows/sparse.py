"""SciPy sparse matrices. Only a block at a time is ever dense, and only for the direct PCA solvers."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.limits import require_room
from fewer.rows.array import ArrayRows
from fewer.rows.base import Moments, Nearest, Totals
from fewer.rows.linear import LinearRows
from fewer.rows.tracker import MemoryTracker, MovingSumsTracker

COMPILED_VALUES = 2**17  # below this many stored values, SciPy multiplies
BLOCK_VALUES = 2**18


def _spans(matrix: Any, width: int) -> list[slice]:
    """Blocks of rows with few stored values, whose product `width` wide stays in the cache."""
    n_rows = matrix.shape[0]
    count = max(matrix.nnz // BLOCK_VALUES, n_rows * width // BLOCK_VALUES, 1)
    cuts = np.searchsorted(
        matrix.indptr + np.arange(n_rows + 1), np.linspace(0, matrix.nnz + n_rows, count + 1)
    )
    return [slice(int(a), int(b)) for a, b in zip(cuts[:-1], cuts[1:], strict=True) if a < b]


def _multiplier(matrix: Any, dense: Array, dtype: Any) -> Callable[[slice], Array]:
    """A function that gives some rows of `matrix @ dense`."""
    if matrix.nnz < COMPILED_VALUES:
        dense = np.ascontiguousarray(dense, dtype)
        return lambda span: (matrix if span.stop - span.start == matrix.shape[0] else matrix[span]) @ dense
    from fewer.kernels.rows.sparse import STRIP, sparse_product
    from fewer.kernels.simd import aligned, read_only

    width = dense.shape[1]
    padded = aligned((len(dense), -(-width // STRIP) * STRIP), dtype)
    padded[:, width:] = 0
    pool.run(lambda span: np.copyto(padded[span, :width], dense[span]), pool.spans(len(dense), 2048))
    starts, columns, data = read_only(matrix.indptr), read_only(matrix.indices), read_only(matrix.data)

    def multiply(span: slice) -> Array:
        result = np.zeros((span.stop - span.start, padded.shape[1]), dtype)
        sparse_product(starts[span.start :], columns, data, padded, result)
        return result[:, :width]

    return multiply


def _product(matrix: Any, dense: Array, dtype: Any) -> Array:
    require_room((matrix.shape[0], dense.shape[1]), dtype)
    multiply, result = _multiplier(matrix, dense, dtype), np.empty((matrix.shape[0], dense.shape[1]), dtype)
    pool.run(lambda span: np.copyto(result[span], multiply(span)), _spans(matrix, dense.shape[1]))
    return result


def _like(matrix: Any, data: Array) -> Any:
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def _row_squares(matrix: Any) -> Array:
    return _like(matrix, np.square(matrix.data, dtype=np.float64)).sum(axis=1)


class SparseRows(LinearRows):
    def __init__(self, values: Any, weights: Array | None = None, dtype: Any = None) -> None:
        super().__init__(values, weights, dtype)
        self.values = sparse.csr_array(values, dtype=self.dtype)
        if not self.values.has_canonical_format:
            self.values = self.values.copy()
            self.values.sum_duplicates()
        if not np.isfinite(self.values.data).all():
            self.refuse_non_finite()

    @property
    def stored(self) -> int:
        return int(self.values.nnz)

    def block(self, span: slice) -> Array:
        return self.values[span].toarray()

    def take(self, positions: Array) -> Array:
        return self.values[positions].toarray().astype(np.float64, copy=False)

    def subset(self, positions: Array, weights: Array | None) -> Self:
        return type(self)(self.values[positions], weights, self.dtype)

    def narrowed(self) -> tuple[Self, Array] | None:
        """These rows without their empty columns, and the columns left. None unless a third are empty."""
        used = np.zeros(self.shape[1], bool)
        used[self.values.indices] = True
        if not 0 < len(columns := np.flatnonzero(used)) < 2 * self.shape[1] / 3:
            return None
        return type(self)(self.values[:, columns], self.weights, self.dtype), columns

    def _stacked(self, more: Array) -> Any:
        return sparse.vstack([self.values, sparse.csr_array(more)], format="csr")

    def first_non_finite(self) -> tuple[int, int, float] | None:
        for at in np.flatnonzero(~np.isfinite(self.values.data))[:1]:
            row = np.searchsorted(self.values.indptr, at, side="right") - 1
            return int(row), int(self.values.indices[at]), float(self.values.data[at])
        return None

    @cached_property
    def origin(self) -> Array:
        """Zero, but for full columns that lie far from it: there, products would cancel."""
        few, origin = self.values[self._probe_positions()], np.zeros(self.shape[1])
        full = np.flatnonzero(np.bincount(few.indices) > few.shape[0] // 2)
        if len(full):
            probe = ArrayRows(few[:, full].toarray())
            origin[full] = np.where(np.abs(probe.typical) > 8 * probe.spread, probe.typical, 0)
        return origin

    @cached_property
    def shifted(self) -> Any:
        """The rows less `origin`, which leaves them about as sparse."""
        if not self.origin.any():
            return self.values
        ones = sparse.csr_array(np.ones((self.shape[0], 1), self.dtype))
        return self.values - ones @ sparse.csr_array(self.origin[None], dtype=self.dtype)

    @cached_property
    def _transposed(self) -> Any:
        return self.shifted.T.tocsr()

    @cached_property
    def squares(self) -> Array:
        """Each shifted row's squared length."""
        return _row_squares(self.shifted)

    def moments(self) -> Moments:
        weights, matrix = np.ones(self.shape[0]) if self.weights is None else self.weights, self.shifted
        squares = weights @ _like(matrix, np.square(matrix.data, dtype=np.float64))
        if not np.isfinite(squares).all():
            self.refuse_non_finite()
        return Moments.about(self.origin, self.count, self.weight, weights @ matrix, squares)

    def scatter_times(self, moments: Moments, vectors: Array) -> Array:
        scores = _product(self.shifted, vectors, self._working_type)
        scores -= ((moments.mean - self.origin) @ vectors).astype(scores.dtype)
        if self.weights is not None:
            scores *= self.weights[:, None].astype(scores.dtype)
        return _product(self._transposed, scores, self._working_type).astype(np.float64, copy=False)

    def products(self, factors: Array) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
        """For A, the centred and weighted rows times `factors`: the functions u → A Aᵀ u and u → Aᵀ u."""
        used = np.flatnonzero(factors)
        scaled = self.shifted[:, used].astype(np.float64, copy=False)
        scaled.data *= factors[used][scaled.indices]
        transposed = scaled.T.tocsr() if scaled.nnz >= COMPILED_VALUES else scaled.T
        roots = self._root_weights(slice(0, self.shape[0]), np.float64)[:, None]

        def times(matrix: Any, dense: Array) -> Array:
            return _product(matrix, dense, np.float64) if matrix.nnz >= COMPILED_VALUES else matrix @ dense

        def centered(vectors: Array) -> Array:
            return vectors - roots * (roots.T @ vectors / self.weight)

        def among_rows(vectors: Array) -> Array:
            return centered(roots * times(scaled, times(transposed, roots * centered(vectors))))

        def to_columns(vectors: Array) -> Array:
            result = np.zeros((self.shape[1], vectors.shape[1]))
            result[used] = times(transposed, roots * centered(vectors))
            return result

        return among_rows, to_columns

    def affine(self, matrix: Array, before: Array | None = None, after: Array | None = None) -> Array:
        result = _product(self.shifted, matrix, self.dtype)
        offset = (self.origin if before is None else self.origin - before) @ matrix
        result += (offset if after is None else offset + after).astype(self.dtype)
        return result

    def squares_about(self, point: Array, divisors: Array | None = None) -> Array:
        factors = np.ones(len(point)) if divisors is None else 1 / divisors
        scaled, point = self.shifted * factors, (point - self.origin) * factors
        return np.maximum(_row_squares(scaled.tocsr()) - 2 * (scaled @ point) + point @ point, 0)

    def _squared_distances(self, centers: Array) -> Callable[[slice], Array]:
        centers = centers - self.origin if self.origin.any() else centers
        multiply, center_squares = (
            _multiplier(self.shifted, centers.T, np.float64),
            np.vecdot(centers, centers),
        )
        row_squares = self.squares

        def job(span: slice) -> Array:
            squares = multiply(span) * -2
            squares += center_squares
            squares += row_squares[span, None]
            return squares

        return job

    def normalized(self) -> Self:
        lengths = np.sqrt(_row_squares(self.values))
        factors = np.repeat(1 / np.where(lengths > 0, lengths, 1), np.diff(self.values.indptr))
        return type(self)(_like(self.values, self.values.data * factors), self.weights, self.dtype)

    def tracker(self, n_clusters: int) -> MemoryTracker:
        return SparseTracker(self, n_clusters)

    def nearest(self, centers: Array) -> Nearest:
        squared_distances = self._squared_distances(centers.astype(np.float64, copy=False))
        labels, distances = np.empty(self.shape[0], np.int32), np.empty(self.shape[0])

        def job(span: slice) -> None:
            squares = squared_distances(span)
            labels[span] = squares.argmin(axis=1)
            distances[span] = squares[np.arange(len(squares)), labels[span]]

        pool.run(job, _spans(self.shifted, len(centers)))
        if not np.isfinite(distances).all():
            self.refuse_non_finite()
        distances[distances <= 64 * np.finfo(np.float64).eps * self.squares] = 0  # only rounding is left
        return Nearest(labels, distances)


class SparseTracker(MovingSumsTracker):
    rows: SparseRows

    def update(self, centers: Array) -> Totals:
        before, self.centers = self.labels, centers
        self.labels, self._distances = self.rows.nearest(centers)
        moved = np.flatnonzero(before != self.labels)
        self._move(moved, before)
        return self._totals(len(moved))

    def _move(self, positions: Array, sources: Array) -> None:
        values, weights, sums = self.rows.values, self.rows.weights, self._sums
        for span in pool.spans(len(positions), 1 + BLOCK_VALUES * values.shape[0] // max(values.nnz, 1)):
            for labels, sign in ((self.labels, 1.0), (sources, -1.0)):
                rows = positions[span][labels[positions[span]] < len(sums)]
                block, amounts = (
                    values[rows],
                    sign * (np.ones(len(rows)) if weights is None else weights[rows]),
                )
                lengths = np.diff(block.indptr)
                cells = np.repeat(labels[rows].astype(np.intp) * sums.shape[1], lengths) + block.indices
                np.add.at(sums.reshape(-1), cells, np.repeat(amounts, lengths) * block.data)
                np.add.at(sums[:, -1], labels[rows], amounts)

    def distances(self) -> Array:
        return self._distances
