"""The leading eigenvalues and eigenvectors of a symmetric matrix, or of an operator that stands for one."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewer.arrays import Array
from fewer.kernels.pool import interruptible, serial_blas

EPSILON = float(np.finfo(np.float64).eps)
WHOLE_SIZE = 400  # up to here, finding every pair takes a few milliseconds
THREADED_SIZE = 1000  # below this, LAPACK gains nothing from threads
MATRIX_BLOCK = 16
MATRIX_TOLERANCE = 1e-8
CHECK_GAP = 12  # products: with small blocks, a check for convergence costs more than a step


@dataclass(frozen=True)
class Eigenpairs:
    values: Array
    """Largest first."""
    vectors: Array
    """One a row, perhaps fewer than there are values."""


@dataclass(frozen=True)
class Goal:
    """Which pairs are wanted: a count of them, enough to reach a sum, or, with neither, all."""

    count: int | None = None
    total: float | None = None

    def needed(self, values: Array, size: int) -> int:
        """How many pairs that is, or at least how many if `values` falls short."""
        if self.total is None:
            return min(self.count or size, size)
        reached = np.cumsum(values)
        if len(values) and reached[-1] < self.total:
            more = (self.total - reached[-1]) / max(values[-1], EPSILON * values[0])
            return int(min(len(values) + more + 1, size))
        return int(np.searchsorted(reached, self.total)) + 1


def of_matrix(matrix: Array, goal: Goal, seed: int) -> Eigenpairs:
    """At least the pairs that `goal` asks for, and all of them where that is as quick."""
    size = len(matrix)
    with serial_blas if size < THREADED_SIZE else nullcontext():
        if size > WHOLE_SIZE:
            multiply = partial(np.dot, b=matrix)
            if found := lanczos(multiply, size, goal, MATRIX_BLOCK, MATRIX_TOLERANCE, size // 2, seed):
                return found
        solve = partial(np.linalg.eigh, matrix)
        values, vectors = solve() if size < THREADED_SIZE else interruptible(solve)
    return Eigenpairs(values[::-1].copy(), vectors.T[::-1])


def _orthonormal(block: Array, basis: Array, random: np.random.Generator) -> Array:
    """Orthonormal rows that span `block`, which has had `basis` taken out of it once."""
    for _ in range(2):
        lengths, turns = np.linalg.eigh(block @ block.T)
        sound = lengths > 1e-14 * lengths[-1]
        block = (turns / np.sqrt(np.where(sound, lengths, 1))).T @ block
        if not sound.all():  # the search has closed on itself, so it goes on in new directions
            block[~sound] = random.standard_normal((np.sum(~sound), block.shape[1]))
            return _orthonormal(block - block @ basis.T @ basis, basis, random)
        if lengths[0] > 0.5 and lengths[-1] < 2:
            return block
        block -= block @ basis.T @ basis
    return _orthonormal(block, basis, random)


def lanczos(
    multiply: Callable[[Array], Array],
    size: int,
    goal: Goal,
    block_size: int,
    tolerance: float,
    budget: int,
    seed: int,
    rounding: float = EPSILON,
) -> Eigenpairs | None:
    """Block Lanczos, until each wanted pair's residual is below `tolerance` times its value.

    `multiply` applies the operator to rows, with relative error `rounding`. The answer is None
    if it would take more than `budget` products, so that the caller can turn to a direct method.
    """
    random = np.random.default_rng(seed)
    wanted = goal.needed(np.empty(0), size)
    basis, projected = np.empty((0, size)), np.empty((0, 0))
    storage = np.empty((0, size))
    block = _orthonormal(random.standard_normal((block_size, size)), basis, random)
    spent, next_check = 0, wanted + block_size
    while 3 * wanted + block_size <= budget and spent + block_size <= budget:
        image, known = multiply(block), len(basis)
        spent += block_size
        if known + block_size > len(storage):
            storage = np.empty((_capacity(wanted, block_size) + block_size, size))
            storage[:known] = basis
        storage[known : known + block_size] = block
        basis = storage[: known + block_size]
        overlap = image @ basis.T
        projected = np.vstack([np.hstack([projected, overlap[:, :known].T]), overlap])
        residual = image - overlap @ basis
        full = len(basis) >= _capacity(wanted, block_size)
        if spent >= next_check or full or spent + block_size > budget:
            values, turns = np.linalg.eigh(projected)
            values, turns = values[::-1], turns.T[::-1]
            last = turns[:, known:]
            errors = np.sqrt(np.abs(np.vecdot(last @ (residual @ residual.T), last)))
            done = errors <= tolerance * values + 8 * rounding * values[0]
            # The later values have not risen to their places yet, and would overstate the count.
            wanted = goal.needed(values[: max(len(values) // 2, int(np.argmin(done)))], size)
            if wanted <= len(values) and done[:wanted].all():
                if block_size < wanted and _repeats(values[: wanted - 1], block_size, tolerance):
                    return lanczos(multiply, size, goal, wanted, tolerance, budget, seed, rounding)
                return Eigenpairs(values[:wanted].copy(), turns[:wanted] @ basis)
            next_check = spent + max(len(basis) ** 2 // size, CHECK_GAP)
        if len(basis) + 2 * block_size > size:
            return None
        block = _orthonormal(residual, basis, random)
        if len(basis) >= _capacity(wanted, block_size):  # start again from the best that it holds
            kept = (len(basis) + wanted) // 3 + wanted // 3
            storage[:kept] = turns[:kept] @ basis
            basis, projected = storage[:kept], np.diag(values[:kept])
    return None


def _capacity(wanted: int, block_size: int) -> int:
    return 4 * wanted + 12 * block_size


def _repeats(values: Array, times: int, tolerance: float) -> bool:
    """Whether a value occurs `times` times. A block finds no more copies than its size, so more may hide."""
    return bool(np.any(values[times - 1 :] >= (1 - tolerance) * values[: max(len(values) - times + 1, 0)]))
