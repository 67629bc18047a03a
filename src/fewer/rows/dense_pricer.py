"""Runs the shortlist kernels over dense rows."""

from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows import coarse, shortlist
from fewer.kernels.simd import LANES, read_only
from fewer.rows.dense import DenseRows
from fewer.rows.dense_source import Source

NOWHERE = -1  # the label of a row that is in no cluster yet
JOB_PRODUCTS = 2**30  # about two milliseconds


class Clusters(NamedTuple):
    means: Array
    """In float32, in the pricer's frame."""
    sizes: Array


class Pricer:
    """Finds cheap clusters for rows, among many, by looking first along a few `directions` (or none)."""

    def __init__(self, rows: DenseRows, directions: Array | None) -> None:
        self.rows, n_columns = rows, rows.shape[1]
        self.weights = read_only(np.ones(rows.shape[0]) if rows.weights is None else rows.weights)
        self._directions = np.empty((0, n_columns)) if directions is None else directions.T
        self._directions = np.ascontiguousarray(self._directions, np.float32)
        self._frame = rows.source.frame(rows.typical, rows.unit_scale)

    @staticmethod
    def directions_pay(n_columns: int, n_clusters: int) -> bool:
        """Whether guessing along a quarter as many directions saves well more than it costs to project."""
        return n_columns >= 128 and n_clusters >= 3 * n_columns + 300

    def centers(self, clusters: Clusters) -> Array:
        """The means in the rows' own units."""
        return clusters.means.astype(np.float64) / self.rows.unit_scale + self._frame[0]

    def cheapest(self, positions: Array, labels: Array, clusters: Clusters) -> tuple[Array, Array]:
        """For each of those rows, the cluster where it costs least, and that cost for a unit of weight."""
        rows = self.weights, labels
        choices, costs = self._priced(self.rows.source, positions, rows, self._frame, clusters, 1)
        return choices[:, 0], costs[:, 0]

    def partners(self, means: Array, sizes: Array) -> tuple[Array, Array]:
        """For each cluster, two others that are cheap to join, and what each would cost."""
        own, frame = np.arange(len(means), dtype=np.int32), (np.zeros_like(means[0]), np.ones(1, np.float32))
        source, clusters = Source(means, means.dtype), Clusters(means, sizes)
        choices, costs = self._priced(source, own, (read_only(sizes), own), frame, clusters, 2)
        return choices, costs * sizes[:, None]

    def _priced(
        self,
        source: Source,
        positions: Array,
        rows: tuple[Array, Array],
        frame: tuple[Array, Array],
        clusters: Clusters,
        count: int,
    ) -> tuple[Array, Array]:
        sketch = self._sketch(clusters, float(rows[0][positions].mean()))
        choices, costs = np.empty((len(positions), count), np.int32), np.empty((len(positions), count))
        listed, directions = positions.astype(np.uint32), self._directions

        def job(span: slice) -> None:
            scratch, start = shortlist.scratch_for(*directions.shape[::-1]), span.start
            for piece in source.pieces(listed[span]):
                found = choices[start:], costs[start:]
                shortlist.price(piece, rows, frame, directions, sketch, tuple(clusters), found, scratch)
                start += len(piece[1])

        products = len(clusters.means) * (len(directions) or directions.shape[1]) + 4 * directions.size
        length = min(JOB_PRODUCTS // products, len(positions) // 8)
        pool.run(job, pool.spans(len(positions), LANES * (1 + length // LANES)))
        return choices, costs

    @np.errstate(over="ignore", invalid="ignore")
    def _sketch(self, clusters: Clusters, weight: float) -> tuple[Array, ...]:
        """The means in 8 bits, and the factors that turn a product with them into a cost for that weight."""
        means, directions = clusters.means, self._directions
        if len(directions):
            parts = pool.run(lambda span: means[span] @ directions.T, pool.spans(len(means), 1024))
            means = np.concatenate(parts)
        packed, biases, steps, lengths, _ = coarse.rounded(means)
        shares = (clusters.sizes / (clusters.sizes + weight)).astype(np.float32)
        return packed, biases, -2 * shares * steps, shares * lengths**2, shares

    def move(self, positions: Array, sources: Array, targets: Array, clusters: Clusters) -> None:
        """Update the clusters for those rows' move. The labels are those of all rows."""
        count = len(clusters.means)

        def job(own: slice) -> None:
            ends = sources[positions], targets[positions]
            concerned = np.logical_or(*((own.start <= end) & (end < own.stop) for end in ends))
            given = self.weights, (sources, targets), self._frame, tuple(clusters), (own.start, own.stop)
            for piece in self.rows.source.pieces(positions[concerned].astype(np.uint32)):
                shortlist.shift_means(piece, *given)

        pool.run(job, pool.spans(count, -(-count // pool.thread_count())))
