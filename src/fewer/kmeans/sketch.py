"""A narrow dense stand-in for wide rows, on which the search is quicker.

For sparse rows it is also better. They share few columns, so distances between them say little
until many are averaged, and their leading directions do that averaging.
"""

import numpy as np

from fewer.rows.base import Rows
from fewer.rows.choose import as_rows, for_clusters
from fewer.rows.memory import MemoryRows

POWER_STEPS = 2
ROWS_A_DIRECTION = 32  # enough dense rows to find the directions
LEAST_DENSE_CLUSTERS = 128  # with fewer, a pass costs little more than making the sketch


def directions(rows: Rows, n_clusters: int) -> int:
    """How many columns a sketch of these rows should have, or 0 if it would not pay."""
    n_rows, n_columns = rows.shape
    if _is_sparse(rows):
        count = min(16 * (2 + n_clusters // 16), 256)
        return count if min(n_rows, n_columns) > 4 * count else 0
    count = max(48, 16 * (n_columns // 112))
    return count if n_clusters >= LEAST_DENSE_CLUSTERS and min(n_rows, n_columns) >= 4 * count else 0


def _is_sparse(rows: Rows) -> bool:
    return 8 * rows.stored < rows.shape[0] * rows.shape[1]


def sketch(rows: MemoryRows, n_clusters: int, random: np.random.Generator) -> Rows:
    """The rows' coordinates along, roughly, their leading principal directions."""
    count = directions(rows, n_clusters)
    few = rows if _is_sparse(rows) else rows.sample(ROWS_A_DIRECTION * count, int(random.integers(2**31)))
    moments, basis = few.moments(), random.random((rows.shape[1], count), np.float32) - np.float32(0.5)
    for _ in range(POWER_STEPS):
        basis = few.scatter_times(moments, basis)
        lengths, turns = np.linalg.eigh(basis.T @ basis)
        basis = basis @ (turns / np.sqrt(np.maximum(lengths, 1e-14 * lengths[-1] or 1.0)))
    return for_clusters(
        as_rows(rows.project(basis, moments.mean, moments.variances), rows.weights), n_clusters
    )
