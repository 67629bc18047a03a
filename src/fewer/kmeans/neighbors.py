"""Which centres lie near which."""

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.rows.base import Tracker

NEIGHBORS = 32
# Below these, trying every centre costs less than sorting the rows and listing the neighbours.
LEAST_CLUSTERS = 6 * NEIGHBORS
LEAST_VALUES = 2**14


def nearest_centers(centers: Array, count: int) -> Array:
    """For each centre, the `count` nearest, itself among them, in no order."""
    shifted = centers - centers.mean(axis=0)
    half_squares = np.vecdot(shifted, shifted) / 2

    def job(span: slice) -> Array:
        scores = shifted[span] @ shifted.T
        np.subtract(half_squares, scores, out=scores)
        np.fill_diagonal(scores[:, span], -np.inf)
        return np.argpartition(scores, count - 1, axis=1)[:, :count].astype(np.uint32)

    return np.concatenate(pool.run(job, pool.spans(len(centers), 128)))


def neighbors_for(tracker: Tracker, centers: Array) -> Array | None:
    """The table that lets `tracker` search only near each row's own centre, if that would pay."""
    pays = tracker.uses_neighbors and len(centers) >= LEAST_CLUSTERS and centers.size >= LEAST_VALUES
    return nearest_centers(centers, NEIGHBORS) if pays else None
