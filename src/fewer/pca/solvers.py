"""The routes to the eigenpairs of a covariance matrix, and the choice between them.

Each is exact to the precision of the data. One that finds itself short of that hands over to the next.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.limits import require_memory
from fewer.pca import eigen
from fewer.pca.eigen import EPSILON, Eigenpairs, Goal
from fewer.rows.base import Moments, Rows
from fewer.rows.device import Device
from fewer.rows.memory import MemoryRows

# Squaring the data leaves too few digits in eigenvalues below these shares of the largest.
SQUARING_FLOOR = {np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-8}
KRYLOV_TOLERANCE = {np.dtype(np.float32): 1e-3, np.dtype(np.float64): 1e-6}
KRYLOV_SIZE = 1000  # below this, forming the matrix is quicker than passing over the rows many times
FEW_STORED = 2**17
SPARSE_GAIN = 30  # sparse products beat dense ones where under one value in this many is stored
LARGEST_SCATTER = 4096  # columns, for rows that are too many to hold dense
ADVICE = "Ask for fewer components, as a count."


@dataclass(frozen=True)
class Problem:
    """The covariance matrix of some rows, after scaling, and how much of it is wanted."""

    moments: Moments
    divisors: Array | None
    variances: Array
    request: int | float | str

    @classmethod
    def of(cls, moments: Moments, request: int | float | str, scale: bool) -> Problem:
        variances = moments.variances
        if not scale:
            return cls(moments, None, variances, request)
        # A column that differs only in the last bits of a float64 is constant, not a full unit of variance.
        varies = variances > (4 * EPSILON * moments.mean) ** 2
        return cls(moments, np.sqrt(np.where(varies, variances, 1)), varies.astype(float), request)

    @property
    def factors(self) -> Array:
        """What turns each column's deviations into analysed units: 0 for a constant column."""
        return (self.variances > 0) / (1.0 if self.divisors is None else self.divisors)

    @property
    def rank_limit(self) -> int:
        return min(self.moments.count - 1, int(np.count_nonzero(self.variances)))

    @property
    def goal(self) -> Goal:
        if isinstance(self.request, float):
            return Goal(total=self.request * float(self.variances.sum()))
        return Goal(count=self.request if isinstance(self.request, int) else None)

    def kept(self, values: Array) -> int:
        """How many of `values` must be precise."""
        return min(self.goal.needed(values, len(values)), self.rank_limit)


@dataclass(frozen=True)
class Solution:
    problem: Problem
    pairs: Eigenpairs
    solver: str


def solve(rows: Rows, request: int | float | str, scale: bool, seed: int) -> Solution:
    n_rows, n_columns = rows.shape
    budget, problem = _krylov_budget(rows), None
    # Forming the matrix of very sparse rows is cheap, so there the iteration pays only for fewer components.
    most = min(rows.shape) // 12 if _is_very_sparse(rows) and rows.can_be_gathered else sys.maxsize
    if isinstance(request, int) and request <= most and 4 * request + 200 <= budget:
        problem = Problem.of(rows.moments(), request, scale)
        if solution := by_krylov(rows, problem, budget, seed):
            return solution
    if n_rows < n_columns:
        require_memory(16 * n_rows * (n_columns + 2 * n_rows), f"This PCA of {n_rows:,} rows", ADVICE)
        problem = problem or Problem.of(rows.moments(), request, scale)
        return by_sparse_gram(rows, problem, seed) or by_gram(rows, problem, rows.dtype, seed)
    require_scatter_memory(n_columns)
    return by_scatter(rows, Problem.of(rows.scatter(), request, scale), seed)


def require_scatter_memory(n_columns: int) -> None:
    require_memory(48 * n_columns**2, f"This PCA of {n_columns:,} columns", ADVICE)


def _is_very_sparse(rows: Rows) -> bool:
    return hasattr(rows, "products") and SPARSE_GAIN * rows.stored <= rows.shape[0] * rows.shape[1]


def _krylov_budget(rows: Rows) -> int:
    """How many products with the rows cost as much as forming the matrix and solving it."""
    size, longer = sorted(rows.shape)
    is_sparse = rows.stored < size * longer
    if not rows.can_be_gathered and (size > LARGEST_SCATTER or size < rows.shape[1]):
        return sys.maxsize
    if not is_sparse and (size < KRYLOV_SIZE or not isinstance(rows, MemoryRows)):
        return 0  # from disk or across a network, one pass beats many
    product = (30 if is_sparse else 5) * rows.stored + 2000 * _searched_size(rows)
    return min((longer * size**2 + size**3) // product, 4 * size)


def _searched_size(rows: Rows) -> int:
    """The length of the iteration's vectors. Beside sparse products they are most of its work."""
    return min(rows.shape) if hasattr(rows, "products") else rows.shape[1]


def by_krylov(rows: Rows, problem: Problem, budget: int, seed: int) -> Solution | None:
    """For a few components of a large matrix, dense or sparse. Centring and scaling stay implicit."""
    n_columns, factors, moments = rows.shape[1], problem.factors, problem.moments
    count = problem.goal.needed(np.empty(0), n_columns)
    size, freedom = _searched_size(rows), moments.degrees_of_freedom
    needed = 8 * (size * (3 * count + 450) + n_columns * (3 * count + 50))
    require_memory(needed, f"{count:,} components of {n_columns:,} columns", ADVICE)
    among_rows, to_columns = cast(Any, rows).products(factors) if size < n_columns else (None, None)

    def multiply(block: Array) -> Array:
        if among_rows:
            return among_rows(block.T).T / freedom
        return rows.scatter_times(moments, (block * factors).T).T * (factors / freedom)

    block_size = 32 if count > 16 and rows.stored == rows.shape[0] * n_columns else 16
    if rows.stored < FEW_STORED:  # small blocks need the fewest products in all
        block_size = 4
    tolerance, rounding = KRYLOV_TOLERANCE[rows.dtype], float(np.finfo(rows.dtype).eps)
    with pool.serial_blas:
        pairs = eigen.lanczos(multiply, size, problem.goal, block_size, tolerance, budget, seed, rounding)
    if pairs is None or pairs.values[-1] <= 1000 * rounding * pairs.values[0]:
        return None
    if to_columns:
        pairs = Eigenpairs(pairs.values, to_columns(pairs.vectors.T / np.sqrt(pairs.values * freedom)).T)
    return Solution(problem, pairs, "krylov")


def by_scatter(rows: Rows | None, problem: Problem, seed: int) -> Solution:
    """For tall data: one pass. Without `rows`, components too small for the matrix count as null."""
    moments, varies = problem.moments, np.flatnonzero(problem.variances)
    factors, covariance = problem.factors[varies], moments.scatter / moments.degrees_of_freedom
    if len(varies) < len(covariance):
        covariance = covariance[varies][:, varies]
    if problem.divisors is not None:
        covariance *= factors[:, None] * factors
    pairs = eigen.of_matrix(covariance, problem.goal, seed)
    values, kept = pairs.values, problem.kept(pairs.values)
    if rows is not None and moments.rounding > EPSILON:
        # Each product is rounded in proportion to its own columns, so small columns lose nothing.
        exposure = pairs.vectors[:kept] ** 2 @ problem.variances[varies]
        if np.any(values[:kept] < 4 * SQUARING_FLOOR[np.dtype(np.float32)] * exposure):
            precise = Problem.of(rows.scatter(precise=True), problem.request, problem.divisors is not None)
            return by_scatter(rows, precise, seed)
    floor = SQUARING_FLOOR[np.dtype(np.float64)] * values[:1].sum()
    needs_refining = rows is not None and kept > 0 and values[kept - 1] < floor
    if needs_refining and len(values) < len(varies):
        pairs = eigen.of_matrix(covariance, Goal(), seed)
    vectors = pairs.vectors
    if len(varies) < len(problem.variances):
        vectors = np.zeros((len(pairs.vectors), len(problem.variances)))
        vectors[:, varies] = pairs.vectors
    if rows is not None and needs_refining:
        return Solution(problem, _refined(rows, problem, Eigenpairs(pairs.values, vectors), floor), "scatter")
    return Solution(problem, Eigenpairs(_above(values, 16 * EPSILON * values[:1].sum()), vectors), "scatter")


def _above(values: Array, noise: float) -> Array:
    return np.where(values > noise, values, 0.0)


def _refined(rows: Rows, problem: Problem, pairs: Eigenpairs, floor: float) -> Eigenpairs:
    """Solve again among the small components alone, where the large ones no longer drown them."""
    large = int(np.count_nonzero(pairs.values >= floor))
    small = pairs.vectors[large:]
    scatter = rows.scatter_along(problem.moments.mean, (small * problem.factors).T).scatter
    values, turns = np.linalg.eigh(scatter / problem.moments.degrees_of_freedom)
    leaked = (4 * EPSILON * pairs.values[0]) ** 2 / pairs.values[large - 1] * large
    values = _above(values[::-1], max(leaked, 16 * EPSILON * values[-1]))
    vectors = np.concatenate([pairs.vectors[:large], turns.T[::-1] @ small])
    return Eigenpairs(np.concatenate([pairs.values[:large], values]), vectors)


def by_sparse_gram(rows: Rows, problem: Problem, seed: int) -> Solution | None:
    """`by_gram` with no dense copy, if the rows are sparse enough and need no more precise route."""
    if not _is_very_sparse(rows):
        return None
    among_rows, to_columns = cast(Any, rows).products(problem.factors)
    size, freedom = rows.shape[0], problem.moments.degrees_of_freedom
    strips = [among_rows(np.eye(size, span.stop - span.start, -span.start)) for span in pool.spans(size, 64)]
    pairs = eigen.of_matrix(np.hstack(strips) / freedom, problem.goal, seed)
    values, kept = pairs.values, problem.kept(pairs.values)
    if not kept or values[kept - 1] < SQUARING_FLOOR[np.dtype(np.float64)] * values[0]:
        return None
    vectors = to_columns(pairs.vectors[:kept].T / np.sqrt(values[:kept] * freedom)).T
    return Solution(problem, Eigenpairs(_above(values, 64 * EPSILON * values[0]), vectors), "gram")


def by_gram(rows: Rows, problem: Problem, dtype: np.dtype, seed: int) -> Solution:
    """For wide data: the products of rows with rows have the same spectrum, and there are fewer."""
    centered = rows.centered(problem.moments.mean, dtype)
    device = Device(centered)
    dtype = device.product_type(dtype)
    if problem.divisors is not None:
        centered *= device.put(problem.factors, dtype)
    freedom = problem.moments.degrees_of_freedom
    product = np.errstate(over="ignore", invalid="ignore")(lambda: centered @ centered.T)
    gram = _heeding_ctrl_c(product, centered) if device.is_host else device.get(product())
    gram = gram.astype(np.float64, copy=False) / freedom
    if np.isclose(gram.trace(), problem.variances.sum(), rtol=1e-3, atol=0):  # else float32's range was left
        pairs = eigen.of_matrix(gram, problem.goal, seed)
        values, kept = pairs.values, problem.kept(pairs.values)
        if kept and values[kept - 1] >= SQUARING_FLOOR[dtype] * values[0]:
            products = device.put(pairs.vectors[:kept], dtype) @ centered
            vectors = device.get(products).astype(np.float64, copy=False)
            vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None]
            noise = 16 * float(np.finfo(dtype).eps) * values[0]
            return Solution(problem, Eigenpairs(_above(values, noise), vectors), "gram")
    if dtype != np.float64:
        return by_gram(rows, problem, np.dtype(np.float64), seed)
    centered = device.get(centered)
    left, singular_values, _ = _heeding_ctrl_c(lambda: np.linalg.svd(centered.T, False), centered)
    values = _above(singular_values, 64 * EPSILON * singular_values[0]) ** 2 / freedom
    return Solution(problem, Eigenpairs(values, left.T), "svd")


def _heeding_ctrl_c(call: Callable[[], Any], rows: Array) -> Any:
    return pool.interruptible(call) if rows.size * len(rows) > 2**28 else call()
