"""Runs the kernels of the swap search over a few weighted points, which it copies into float32."""

from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.kernels.rows import swaps
from fewer.kernels.simd import LANES, aligned, padded

SPARE_CANDIDATES = 2  # centres that are drawn for a swap, of which the least worth moves
MOST_PASSES = 40  # after a swap


class Found(NamedTuple):
    inertia: float
    centers: Array
    sizes: Array
    """Those of the last trial."""


class SmallTable:
    def __init__(self, points: Array, weights: Array) -> None:
        self.points, (n_rows, n_columns) = points, points.shape
        rows = padded(points, n_rows + -n_rows % LANES)
        panels = aligned((len(rows) // LANES, n_columns, LANES), np.float32)
        panels[:] = rows[:, :n_columns].reshape(-1, LANES, n_columns).transpose(0, 2, 1)
        self._weights = np.concatenate([weights, np.zeros(len(rows) - n_rows)], dtype=np.float32)
        self._parts = rows[:n_rows], self._weights, panels, np.vecdot(rows, rows)

    def search(self, centers: Array, trials: int, random: np.random.Generator) -> Found:
        return self._run(centers, random.random((1 + trials, 1 + SPARE_CANDIDATES)), MOST_PASSES)

    def pieces(self, seeds: Array) -> SmallTable:
        """The weighted means of the points that are nearest to each of those."""
        _, means, sizes = self._run(self.points[seeds], np.empty((1, 0)), passes=0)
        return SmallTable(means[sizes > 0], sizes[sizes > 0])

    def spread_out(self, count: int) -> tuple[Array, Array]:
        """Points that are each the farthest from those before, and the squared distance then left."""
        picks, reaches = np.empty(count, np.intp), np.empty(count)
        least = np.where(self._weights > 0, np.float32(np.inf), np.float32(0))
        swaps.spread_out(self._parts, picks, reaches, least)
        return picks, reaches

    def _run(self, centers: Array, draws: Array, passes: int) -> Found:
        count, best = len(centers), padded(centers, len(centers))
        (means, sums), (sizes, lengths) = (
            aligned((2, *best.shape), np.float32),
            np.empty((2, count), np.float32),
        )
        labels, targets = np.empty(len(self._weights), np.int32), np.empty(LANES, np.int32)
        outlook = np.empty(len(self.points)), np.empty(count), np.empty(LANES, np.float32)
        scratch = (means, sizes, lengths), labels, targets, sums, outlook
        inertia = swaps.try_swaps(self._parts, best, draws, passes, scratch)
        return Found(inertia, best[:, : centers.shape[1]], sizes)
