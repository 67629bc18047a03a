"""Clusters that take in rows a batch at a time, by Hartigan's rule."""

import numpy as np

from fewer.arrays import Array
from fewer.kmeans.ward import ward
from fewer.rows.dense_pricer import NOWHERE, Clusters, Pricer

BIRTH_LUCK = 0.04  # blurs the ranking by cost, so that one far group does not take every birth
STRANGER = 4  # a new row that costs so many times the usual starts a cluster
ALONE = 1 - 1e-6  # rows that weigh this share of their cluster are all of it
# A batch moves at once. Small clusters then draw herds of rows and swing about, so they get more
# batches a pass and less momentum. Both are scaled by the rows that a cluster has, up to this many.
STEADY_ROWS = 160
FEWEST_BATCHES, MOST_BATCHES, MOMENTUM = 5, 12, 0.6


class BatchFit:
    """The clusters so far, one for each seed at first, and the labels of the rows that have been seen."""

    def __init__(self, pricer: Pricer, seeds: Array) -> None:
        n_rows, n_columns = pricer.rows.shape
        self.pricer, self.labels = pricer, np.full(n_rows, NOWHERE, np.int32)
        self.clusters = Clusters(np.zeros((0, n_columns), np.float32), np.zeros(0))
        steadiness = min(pricer.rows.count / len(seeds) / STEADY_ROWS, 1)
        self.batches = min(max(round(1 / steadiness), FEWEST_BATCHES), MOST_BATCHES)
        self._momentum = np.float32(MOMENTUM * steadiness)
        self._costs = np.full(n_rows, np.inf)
        self._trail: Array | None = None
        self._move(seeds, np.arange(len(seeds)))

    @property
    def is_in_range(self) -> bool:
        """Whether float32 holds the squares of the means."""
        return bool(self.clusters.means.min() > -1e15 and self.clusters.means.max() < 1e15)

    @np.errstate(over="ignore", invalid="ignore")
    def take(self, batch: Array, births: int, random: np.random.Generator) -> float:
        """Move each row to its cheapest cluster, or up to `births` of them to new ones.

        Return the share by which their cost has changed since the last look, or 0 if none moved.
        """
        own, weights, (means, sizes) = self.labels[batch], self.pricer.weights[batch], self.clusters
        are_placed = not np.any(own == NOWHERE)
        means = self._ahead() if are_placed and not births else means
        targets, costs = self.pricer.cheapest(batch, self.labels, Clusters(means, sizes))
        costs[(own != NOWHERE) & (weights >= ALONE * sizes[own])] = 0
        if not (births or are_placed):
            births = min(int(np.count_nonzero(costs > STRANGER * np.median(costs))), len(sizes) // 4)
        if births := min(births, len(batch) - 1):
            claims = weights * costs * (1 + BIRTH_LUCK * random.gumbel(size=len(batch)))
            targets[np.argpartition(-claims, births)[:births]] = len(sizes)
        staying = self._last_to_leave(own, targets, weights)
        targets[staying] = own[staying]
        change = weights @ (self._costs[batch] - costs) / (weights @ costs or 1.0)
        self._costs[batch] = costs
        return abs(change) if self._move(batch, targets) else 0.0

    def _ahead(self) -> Array:
        """The means, sent on the way that they have come in the last pass or so."""
        means = self.clusters.means
        if self._trail is None:
            self._trail = means.copy()
        stride = means - self._trail
        self._trail += stride / np.float32(self.batches)
        return means + self._momentum * stride

    def _last_to_leave(self, own: Array, targets: Array, weights: Array) -> Array:
        """One row of each cluster that these moves would empty."""
        leaving, sizes = np.flatnonzero((targets != own) & (own != NOWHERE)), self.clusters.sizes
        is_emptied = np.bincount(own[leaving], weights[leaving], len(sizes)) >= ALONE * sizes
        leaving = leaving[is_emptied[own[leaving]]]
        return leaving[np.unique(own[leaving], return_index=True)[1]]

    def _move(self, batch: Array, targets: Array) -> int:
        """Count the rows that move. Each whose target lies past the clusters gets a new one."""
        means, sizes = self.clusters
        if len(born := np.flatnonzero(targets >= len(sizes))):
            targets[born], self._trail = len(sizes) + np.arange(len(born)), None
            self.clusters = Clusters(np.pad(means, ((0, len(born)), (0, 0))), np.pad(sizes, (0, len(born))))
        before, moving = self.labels.copy(), batch[targets != self.labels[batch]]
        self.labels[batch] = targets
        self.pricer.move(moving, before, self.labels, self.clusters)
        return len(moving)

    def merge(self, count: int) -> None:
        """Merge away the clusters beyond `count`."""
        if len(self.clusters.sizes) > count:
            means, sizes, homes = ward(*self.clusters, count, self.pricer.partners)
            self.clusters, self._trail = Clusters(means, sizes), None
            self.labels = np.append(homes, NOWHERE).astype(np.int32)[self.labels]
            self._costs[:] = np.inf
