"""Follows the nearest centres of sparse rows, and each cluster's sums."""

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.rows.base import Totals
from fewer.rows.tracker import MovingSumsTracker

BLOCK_VALUES = 2**18


class SparseTracker(MovingSumsTracker):
    def update(self, centers: Array) -> Totals:
        before, self.centers = self.labels, centers
        self.labels, self._distances = self.rows.nearest(centers)
        moved = np.flatnonzero(before != self.labels)
        self._move(moved, before)
        return self._totals(len(moved))

    def _move(self, positions: Array, sources: Array) -> None:
        values, weights, sums = self.rows.values, self.rows.weights, self._sums
        for span in pool.spans(len(positions), 1 + BLOCK_VALUES * values.shape[0] // max(values.nnz, 1)):
            for labels, sign in ((self.labels, 1.0), (sources, -1.0)):
                rows = positions[span][labels[positions[span]] < len(sums)]
                block, amounts = (
                    values[rows],
                    sign * (np.ones(len(rows)) if weights is None else weights[rows]),
                )
                lengths = np.diff(block.indptr)
                cells = np.repeat(labels[rows].astype(np.intp) * sums.shape[1], lengths) + block.indices
                np.add.at(sums.reshape(-1), cells, np.repeat(amounts, lengths) * block.data)
                np.add.at(sums[:, -1], labels[rows], amounts)

    def distances(self) -> Array:
        return self._distances
