"""A narrow dense stand-in for wide rows, on which the search is quicker.

For sparse rows it is also better. They share few columns, so distances between them say little
until many are averaged, and their leading directions do that averaging.
"""

from typing import Any, NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.rows.base import Moments, Rows
from fewer.rows.choose import as_rows, for_clusters
from fewer.rows.memory import MemoryRows

POWER_STEPS = 2
SHORT_ROWS, BLOCK_COLUMNS = 512, 1024


def directions(rows: Rows, n_clusters: int) -> int:
    """How many columns a sketch of these rows should have, or 0 if it would not pay."""
    n_rows, n_columns = rows.shape
    if _is_sparse(rows):
        count = min(16 * (2 + n_clusters // 16), 256)
        return count if min(n_rows, n_columns) > 4 * count else 0
    return n_rows if _is_short(rows, n_clusters) else 0


def _is_sparse(rows: Rows) -> bool:
    return 8 * rows.stored < rows.shape[0] * rows.shape[1]


def _is_short(rows: Rows, n_clusters: int) -> bool:
    """Whether the products of all rows with all cost less than the passes of a search would."""
    n_rows, n_columns = rows.shape
    return not _is_sparse(rows) and n_rows <= min(n_columns // 4, SHORT_ROWS, 100 * (n_clusters - 1))


def _coordinates(rows: MemoryRows) -> Array:
    """The same distances between the rows, in only as many columns as there are rows."""
    whole, (n_rows, n_columns), typical = np.arange(rows.shape[0]), rows.shape, rows.typical
    values = rows.device.get(rows.block(slice(0, n_rows)))

    @np.errstate(over="ignore", invalid="ignore")
    def job(span: slice) -> Array:
        block = np.subtract(values[:, span], typical[span], dtype=np.float64)
        return block @ block.T

    parts = 2 * -(-n_columns // (2 * BLOCK_COLUMNS))
    products = pool.fold(job, pool.spans(n_columns, -(-n_columns // parts)), 8 * n_rows**2)
    if not np.isfinite(products.trace()):
        rows.refuse_non_finite()
    # A little on the diagonal keeps the matrix positive where rows repeat.
    products[whole, whole] += 1e-13 * products.trace() or 1.0
    return np.linalg.cholesky(products)


def _whitened(vectors: Array, partners: Array) -> Array:
    """Times the inverse root of their products with `partners`. With themselves, that is orthonormal."""
    lengths, turns = np.linalg.eigh(partners.T @ vectors)
    return vectors @ (turns / np.sqrt(np.maximum(lengths, 1e-14 * lengths[-1] or 1.0)))


def _from_products(rows: Any, count: int, random: np.random.Generator) -> Array:
    """The sketch of sparse rows that are fewer than their columns, with no vector longer than the rows."""
    among_rows, _ = rows.products(np.sign(rows.moments().variances))
    basis = random.random((rows.shape[0], count)) - 0.5
    for _ in range(POWER_STEPS):
        basis = among_rows(basis)
        basis = _whitened(basis, basis)
    return _whitened(among_rows(basis), basis)


def sketch(rows: MemoryRows, n_clusters: int, random: np.random.Generator) -> Rows:
    """The rows' coordinates along their leading directions."""
    if _is_short(rows, n_clusters):
        return for_clusters(as_rows(_coordinates(rows), rows.weights), n_clusters)
    count = directions(rows, n_clusters)
    if hasattr(rows, "products") and rows.shape[0] < rows.shape[1] and rows.weights is None:
        return for_clusters(as_rows(_from_products(rows, count, random)), n_clusters)
    basis, moments = leading_directions(rows, count, random)
    return for_clusters(
        as_rows(rows.project(basis, moments.mean, moments.variances), rows.weights), n_clusters
    )


class Directions(NamedTuple):
    basis: Array
    """Columns × directions, orthonormal, with the first direction last."""
    moments: Moments


def leading_directions(rows: MemoryRows, count: int, random: np.random.Generator) -> Directions:
    """Roughly, the span of the first `count` principal components."""
    moments, basis = rows.moments(), random.random((rows.shape[1], count), np.float32) - np.float32(0.5)
    for _ in range(POWER_STEPS):
        product = rows.scatter_times(moments, basis)
        basis = _whitened(product, product)
    return Directions(basis, moments)
