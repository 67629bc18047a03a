"""SciPy sparse matrices. Rows are made dense only where that is quicker or more precise for PCA."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.limits import require_room
from fewer.rows.array import ArrayRows
from fewer.rows.base import Moments, Nearest
from fewer.rows.device import add_to_rows
from fewer.rows.linear import LinearRows
from fewer.rows.sparse_tracker import SparseTracker
from fewer.rows.tracker import MemoryTracker
lazy from fewer.kernels.rows.sparse import STRIP, greatest_in_rows, sparse_product
lazy from fewer.kernels.simd import aligned, read_only

COMPILED_VALUES = 2**17  # below this many stored values, SciPy multiplies
BLOCK_VALUES = 2**18
CACHE_VALUES = 2**16
SPARSE_PAIR_COST = 200  # dense products that cost as much as one of two stored values
SHORT_ROW = 32  # NumPy is slow to search rows of up to this many values


def _spans(matrix: Any, width: int) -> list[slice]:
    """Blocks of rows with few stored values, whose product `width` wide stays in the cache."""
    n_rows = matrix.shape[0]
    if matrix.nnz < COMPILED_VALUES and n_rows * width < 2 * BLOCK_VALUES:
        return [slice(0, n_rows)]
    count = 2 + 2 * (max(matrix.nnz, n_rows * width) // (2 * BLOCK_VALUES))  # even, to leave no core idle
    cuts = np.searchsorted(
        matrix.indptr + np.arange(n_rows + 1), np.linspace(0, matrix.nnz + n_rows, count + 1)
    )
    return [slice(int(a), int(b)) for a, b in zip(cuts[:-1], cuts[1:], strict=True) if a < b]


def _multiplier(matrix: Any, dense: Array, dtype: Any, offset: Array | None) -> Callable[[slice], Array]:
    """A function that gives some rows of `matrix @ dense + offset`."""
    width = dense.shape[1]
    if matrix.nnz < COMPILED_VALUES:
        dense = np.ascontiguousarray(dense, dtype)

        def by_scipy(span: slice) -> Array:
            product = (matrix if span.stop - span.start == matrix.shape[0] else matrix[span]) @ dense
            return product if offset is None else add_to_rows(product, offset)

        return by_scipy
    padded = aligned((len(dense), -(-width // STRIP) * STRIP), dtype)
    first = np.zeros((1, padded.shape[1]), dtype)
    first[0, :width] = 0 if offset is None else offset

    def lay_out(span: slice) -> None:
        padded[span], padded[span, :width] = 0, dense[span]

    pool.run(lay_out, pool.spans(len(dense), 1 + CACHE_VALUES // padded.shape[1]))
    starts, columns, data = read_only(matrix.indptr), read_only(matrix.indices), read_only(matrix.data)

    def by_kernel(span: slice) -> Array:
        result = first.repeat(span.stop - span.start, axis=0)
        sparse_product(starts[span.start :], columns, data, padded, result)
        return result[:, :width]

    return by_kernel


def _product(matrix: Any, dense: Array, dtype: Any, offset: Array | None = None) -> Array:
    require_room(shape := (matrix.shape[0], dense.shape[1]), dtype)
    multiply, result = _multiplier(matrix, dense, dtype, offset), np.empty(shape, dtype)
    pool.run(lambda span: np.copyto(result[span], multiply(span)), _spans(matrix, dense.shape[1]))
    return result


def _column_sums(matrix: Any, data: Array, weights: Array | None) -> Array:
    """The weighted sums, in float64, of the matrix with `data` for its entries."""
    transposed = sparse.csc_array((data, matrix.indices, matrix.indptr), matrix.shape[::-1])
    return transposed @ (np.ones(matrix.shape[0]) if weights is None else weights)


def _row_squares(matrix: Any) -> Array:
    result = np.zeros(matrix.shape[0])

    def job(span: slice) -> None:
        starts = matrix.indptr[span.start : span.stop + 1]
        filled = np.flatnonzero(starts[1:] > starts[:-1])
        squares = np.square(matrix.data[starts[0] : starts[-1]], dtype=np.float64)
        result[span][filled] = np.add.reduceat(squares, starts[filled] - starts[0])

    pool.run(job, _spans(matrix, 1))
    return result


class SparseRows(LinearRows):
    def __init__(self, values: Any, weights: Array | None = None, dtype: Any = None) -> None:
        super().__init__(values, weights, dtype)
        self.values = sparse.csr_array(values, dtype=self.dtype)
        # A matrix remembers whether its entries are in order, and a new view of it would look again.
        if not (values if values.format == "csr" else self.values).has_canonical_format:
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
        positions, starts, origin = self._probe_positions(), self.values.indptr, np.zeros(self.shape[1])
        entries = np.concatenate([np.arange(starts[row], starts[row + 1]) for row in positions])
        columns = self.values.indices[entries]
        is_full = np.bincount(columns) > len(positions) // 2
        if len(full := np.flatnonzero(is_full)):
            # By hand, since SciPy's indexing would take longer than a small job does.
            rows = np.arange(len(positions)).repeat(starts[positions + 1] - starts[positions])
            few, kept = np.zeros((len(positions), len(full))), is_full[columns]
            few[rows[kept], full.searchsorted(columns[kept])] = self.values.data[entries[kept]]
            probe = ArrayRows(few)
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
        matrix = self.shifted
        squares = _column_sums(matrix, np.square(matrix.data, dtype=np.float64), self.weights)
        if not np.isfinite(squares).all():
            self.refuse_non_finite()
        return Moments.about(
            self.origin, self.count, self.weight, _column_sums(matrix, matrix.data, self.weights), squares
        )

    def scatter(self, *, precise: bool = False) -> Moments:
        matrix = self.shifted
        pairs = np.square(np.diff(matrix.indptr), dtype=np.float64).sum()
        if SPARSE_PAIR_COST * pairs > self.shape[0] * self.shape[1] ** 2:
            return super().scatter(precise=precise)
        matrix = matrix.astype(np.float64, copy=False)
        weighted = matrix if self.weights is None else matrix * self.weights[:, None]
        transposed, products = weighted.T.tocsr(), np.empty((self.shape[1], self.shape[1]))
        blocks = pool.spans(len(products), 1 + len(products) // 16)
        pool.run(lambda span: (transposed[span] @ matrix).toarray(out=products[span]), blocks)
        if not np.isfinite(products.diagonal()).all():
            self.refuse_non_finite()
        return Moments.about(self.origin, self.count, self.weight, transposed.sum(axis=1), products)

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
        if before is None:
            return _product(self.values, matrix, self.dtype, after)
        offset = (self.origin - before) @ matrix
        return _product(self.shifted, matrix, self.dtype, offset if after is None else offset + after)

    def squares_about(self, point: Array, divisors: Array | None = None) -> Array:
        factors = np.ones(len(point)) if divisors is None else 1 / divisors
        scaled, point = self.shifted * factors, (point - self.origin) * factors
        return np.maximum(_row_squares(scaled.tocsr()) - 2 * (scaled @ point) + point @ point, 0)

    def _closeness(self, centers: Array) -> Callable[[slice], Array]:
        """A function that gives x · c - |c|² / 2 for some rows, which is greatest at the nearest centre."""
        centers = centers - self.origin if self.origin.any() else centers.astype(np.float64, copy=False)
        return _multiplier(self.shifted, centers.T, np.float64, -np.vecdot(centers, centers) / 2)

    def _squared_distances(self, centers: Array) -> Callable[[slice], Array]:
        closeness, halves = self._closeness(centers), self.squares / 2

        def job(span: slice) -> Array:
            squares = halves[span, None] - closeness(span)
            squares *= 2
            return squares

        return job

    def normalized(self) -> Self:
        lengths = np.sqrt(_row_squares(self.values))
        factors = np.repeat(1 / np.where(lengths > 0, lengths, 1), np.diff(self.values.indptr))
        parts = self.values.data * factors, self.values.indices, self.values.indptr
        return type(self)(sparse.csr_array(parts, self.shape), self.weights, self.dtype)

    def tracker(self, n_clusters: int) -> MemoryTracker:
        return SparseTracker(self, n_clusters)

    @np.errstate(over="ignore", invalid="ignore")
    def _closest(self, centers: Array) -> tuple[Array, Array]:
        closeness = self._closeness(centers)
        labels, greatest = np.empty(self.shape[0], np.int32), np.empty(self.shape[0])

        def job(span: slice) -> None:
            block = closeness(span)
            if self.shifted.nnz >= COMPILED_VALUES and len(centers) <= SHORT_ROW:
                greatest_in_rows(block, labels[span], greatest[span])
            else:
                labels[span] = found = block.argmax(axis=1)
                greatest[span] = block[np.arange(len(block)), found]

        pool.run(job, _spans(self.shifted, len(centers)))
        if not np.isfinite(greatest).all():
            self.refuse_non_finite()
        return labels, greatest

    def labels(self, centers: Array) -> Array:
        return self._closest(centers)[0]

    def nearest(self, centers: Array) -> Nearest:
        labels, greatest = self._closest(centers)
        if not np.isfinite(distances := self.squares - 2 * greatest).all():
            self.refuse_non_finite()
        distances[distances <= 64 * np.finfo(np.float64).eps * self.squares] = 0  # only rounding is left
        return Nearest(labels, distances)
