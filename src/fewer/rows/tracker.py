"""What the trackers of rows in memory share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.rows.base import Totals, Tracker


def by_label(labels: Array, n_clusters: int) -> Array:
    """The rows' positions, cluster by cluster. NumPy sorts keys of 8 or 16 bits in linear time."""
    return labels.astype(np.min_scalar_type(n_clusters)).argsort(kind="stable")


class MemoryTracker(Tracker):
    """A tracker that keeps a label for each row."""

    rows: Any
    centers: Array

    @abstractmethod
    def distances(self) -> Array:
        """Each row's squared distance to its centre in float64, as of the last update."""

    def costs(self) -> Array:
        """Each row's part of the inertia."""
        return self.distances() if self.rows.weights is None else self.distances() * self.rows.weights

    def errors(self) -> Array:
        return np.bincount(self.rows.device.get(self.labels), self.costs(), len(self.centers))

    def _weighted_distances(self) -> Array:
        weights = self.rows.weights
        return self.distances() if weights is None else np.where(weights, self.distances(), -1)

    def reach(self) -> float:
        return float(self._weighted_distances().max())

    def farthest(self) -> tuple[Array, Array]:
        labels, distances = self.rows.device.get(self.labels), self._weighted_distances()
        reach, positions = np.full(len(self.centers), -1.0), np.zeros(len(self.centers), np.intp)
        np.maximum.at(reach, labels, distances)
        winners = np.flatnonzero(distances == reach[labels])
        positions[labels[winners]] = winners
        return self.rows.take(positions), reach

    def by_cluster(self) -> Array:
        return by_label(self.rows.device.get(self.labels), len(self.centers))

    def draw(self, clusters: Array, random: np.random.Generator) -> Array:
        """The position of one row of each of `clusters`, drawn by its cost."""
        errors = self.errors()
        if len(clusters) == 1:  # which spares sorting all rows
            order, ends = np.flatnonzero(self.rows.device.get(self.labels) == clusters[0]), errors
        else:
            order, ends = self.by_cluster(), errors.cumsum()
        places = ends[clusters] - errors[clusters] * random.random(len(clusters))
        return order[np.minimum(self.costs().take(order).cumsum().searchsorted(places), len(order) - 1)]


class MovingSumsTracker(MemoryTracker):
    """A tracker that keeps each cluster's sums, and moves only the rows whose label changed."""

    def __init__(self, rows: Any, n_clusters: int) -> None:
        self.rows = rows
        self.labels = rows.device.empty(rows.shape[:1], np.int32)
        self.labels[:] = n_clusters  # in no cluster yet
        self._sums = np.zeros((n_clusters, rows.shape[1] + 1))  # the last column holds weights
        self._peaks = np.zeros(n_clusters)

    @abstractmethod
    def _move(self, positions: Array, sources: Array) -> object:
        """Move those rows' sums from their clusters in `sources` to their present ones."""

    def start_from(self, labels: Array) -> Totals:
        self.labels[:] = labels
        self._sums[:], self._peaks[:] = 0, 0
        xp, place = self.rows.device.xp, self.rows.device.place
        self._move(xp.arange(len(self.labels), device=place), xp.full_like(self.labels, len(self._sums)))
        return self._totals(len(self.labels))

    def _totals(self, moved: int) -> Totals:
        sums, weights = self._sums[:, :-1], self._sums[:, -1]
        sizes = np.sqrt(np.vecdot(self._sums, self._sums))
        # A huge row or weight leaves its rounding error behind when it moves out. Then add up afresh.
        if np.count_nonzero(sizes < 1e-6 * self._peaks):
            return self.start_from(self.labels)._replace(moved=moved)
        np.maximum(self._peaks, sizes, out=self._peaks)
        return Totals(sums, weights, moved)
