"""A small dense stand-in for wide sparse rows, on which the search is both quicker and better.

Sparse rows share few columns, so distances between them say little until many are averaged.
Their leading directions do that averaging.
"""

import numpy as np

from fewer.rows.base import Rows
from fewer.rows.choose import as_rows, for_clusters
from fewer.rows.memory import MemoryRows

POWER_STEPS = 2
MOST_DIRECTIONS = 256


def _directions(n_clusters: int) -> int:
    return min(16 * (2 + n_clusters // 16), MOST_DIRECTIONS)


def wants_sketch(rows: Rows, n_clusters: int) -> bool:
    n_rows, n_columns = rows.shape
    return 8 * rows.stored < n_rows * n_columns and min(rows.shape) > 4 * _directions(n_clusters)


def sketch(rows: MemoryRows, n_clusters: int, random: np.random.Generator) -> Rows:
    """The rows' coordinates along, roughly, their leading principal directions."""
    moments = rows.moments()
    basis = random.random((rows.shape[1], _directions(n_clusters)), np.float32) - np.float32(0.5)
    for _ in range(POWER_STEPS):
        basis = rows.scatter_times(moments, basis)
        lengths, turns = np.linalg.eigh(basis.T @ basis)
        basis = basis @ (turns / np.sqrt(np.maximum(lengths, 1e-14 * lengths[-1] or 1.0)))
    return for_clusters(as_rows(rows.affine(basis, before=moments.mean), rows.weights), n_clusters)
