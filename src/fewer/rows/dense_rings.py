"""The centres around each centre, by which most rows of few columns are spared a look at all the rest."""

import math

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows.rings import BATCH, RING, find_rings, renew
from fewer.kernels.simd import aligned
from fewer.rows.dense_source import Source

# Within twice a row's distance from its centre lie about 2 ** columns others. They must be a small share.
MOST_COLUMNS, FEWEST_CLUSTERS, CLUSTERS_A_NEIGHBOR = 6, 64, 12
ROWS_A_CLUSTER = 50  # with fewer, finding the rings costs more than they spare
MOST_RINGS = 4


def ring_count(n_rows: int, n_columns: int, n_clusters: int) -> int:
    """How many rings pay for so many rows without slack. It may be 0."""
    if n_columns > MOST_COLUMNS or n_rows < ROWS_A_CLUSTER * n_clusters:
        return 0
    neighbors = 2**n_columns
    are_many = n_clusters >= max(FEWEST_CLUSTERS, CLUSTERS_A_NEIGHBOR * neighbors)
    return min(math.ceil(2 * neighbors / RING), MOST_RINGS) if are_many else 0


class Rings:
    def __init__(self, centers: Array, scale: float, count: int) -> None:
        (n_clusters, n_columns), self._given = centers.shape, (centers, scale)
        columns = np.full((n_columns, n_clusters + -n_clusters % RING), np.inf)
        columns[:, :n_clusters] = scale * centers.T
        offsets = aligned((n_clusters, count, n_columns, RING), np.float32)
        self._rings = offsets, np.empty((n_clusters, count), np.float32)

        def job(span: slice) -> None:
            nearest = np.empty(count * RING + 1), np.empty(count * RING + 1, np.uint32), np.empty(RING)
            find_rings(columns, (span.start, span.stop), self._rings, nearest)

        pool.run(job, pool.spans(n_clusters, 128))

    def unsure(self, source: Source, due: Array, marks: tuple[Array, Array]) -> Array:
        """Those of the `due` rows that cannot be given slack. `due` is written over."""
        count, room = 0, np.zeros((3, BATCH), np.float32)
        for piece in source.pieces(due):
            count += renew(piece, *self._given, self._rings, marks, room, due[count:])
        return due[:count]
