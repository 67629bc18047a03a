"""Clusters that take in rows a batch at a time, by Hartigan's rule."""

import numpy as np

from fewer.arrays import Array
from fewer.kernels.rows.hartigan import rename
from fewer.kernels.rows.means import send_ahead
from fewer.rows.dense import DenseRows
from fewer.rows.dense_lens import Lens
from fewer.rows.dense_pricer import NOWHERE, Bids, Clusters, Ledger, Pricer, joined
from fewer.rows.dense_regions import Regions

BIRTH_LUCK = 0.04  # blurs the ranking by cost, so that one far group does not take every birth
STRANGER = 4  # a new row that costs so many times the usual starts a cluster
MISFIT = 1.3  # a placed one may, in a breath
# A batch moves at once. Small clusters then draw herds of rows and swing about, so they get more
# batches a pass and less momentum. Both are scaled by the rows that a cluster has, up to this many.
STEADY_ROWS = 100
FEWEST_BATCHES, MOST_BATCHES = 6, 8
LEAST_MOMENTUM, MOMENTUM = 0.1, 0.6


class OutOfRangeError(ArithmeticError):
    """A mean is NaN, or too large for float32 to hold its square."""


def _standing_out(costs: Array, factor: float) -> Array:
    """The places of the costs that are so many times the usual."""
    some = np.sort(costs[:: 1 + len(costs) // 256])
    return np.flatnonzero(costs / factor > some[len(some) // 2])


class BatchFit:
    """The clusters so far, one for each seed at first, and the labels of the rows that have been seen."""

    def __init__(self, rows: DenseRows, seeds: Array) -> None:
        self.rows, self.n_clusters, self.pricer = rows, len(seeds), Pricer.of(rows, Lens.plain(rows))
        self.clusters = self.pricer.no_clusters()
        self.ledger = Ledger.of(rows.unit_weights())  # rivals are guessed for a weight of 1
        steadiness = min(rows.count / len(seeds) / STEADY_ROWS, 1)
        self.batches = min(max(round(1 / steadiness), FEWEST_BATCHES), MOST_BATCHES)
        self._momentum = MOMENTUM * steadiness
        self._trail: tuple[Array, Array] | None = None
        self.regions: Regions | None = None
        self._marks: Array | None = None
        bids = Bids(*np.full((2, len(seeds)), NOWHERE, np.int32), *np.zeros((2, len(seeds)), np.float32))
        self._settle(seeds, bids, np.arange(len(seeds)))

    @property
    def is_in_range(self) -> bool:
        return bool(self.clusters.means.min() > -1e15 and self.clusters.means.max() < 1e15)

    def look_through(self, lens: Lens) -> None:
        if lens is not self.pricer.lens:
            self.pricer = Pricer.of(self.rows, lens)

    def _guessed(self, batch: Array, clusters: Clusters) -> tuple[Array, Bids]:
        """The rows, perhaps in another order, and their bids from fresh lists."""
        if self.regions is None:
            return batch, self.pricer.bid(batch, self.ledger, clusters, 1)
        if self._marks is None:  # means move little beside a region's size, so marks last
            self._marks = self.regions.marks(self.pricer.lens.view(clusters.means))
        batch = self.regions.in_order(batch)
        return batch, self.pricer.bid(batch, self.ledger, clusters, 1, (self.regions.labels, self._marks))

    def place(self, batch: Array, random: np.random.Generator, births: int = 0) -> None:
        """Put new rows in their cheapest clusters. `births` of them, or else strangers, start their own."""
        batch, bids = self._guessed(batch, self.clusters)
        among = np.arange(len(batch)) if births else _standing_out(bids.costs, STRANGER)
        born = self._costliest(batch, bids, among, births or len(self.clusters.sizes) // 4, random)
        self._settle(batch, bids, born)

    def revisit(self, batch: Array, fresh: bool) -> float:
        """Move each row to its cheapest cluster, and return the share of their cost that this gains."""
        if fresh:
            batch, bids = self._guessed(batch, self._ahead())
        else:
            bids = self.pricer.bid(batch, self.ledger, self._ahead(), None)
        return self.pricer.move(batch, bids, self.ledger, self.clusters)

    def dissolve(self) -> None:
        """Rehome the rows of clusters that only stale lists hold together, which an exact pass empties."""
        labels, witnesses = self.ledger.labels, np.empty(len(self.clusters.sizes) + 1, np.uint32)
        witnesses[labels] = np.arange(len(labels))  # one row of each, and last of those in none
        self.revisit(witnesses[:-1], fresh=True)
        has_left = np.append(labels[witnesses[:-1]] != np.arange(len(witnesses) - 1), False)
        if len(rows := np.flatnonzero(has_left[labels])):
            self.revisit(rows.astype(np.uint32), fresh=True)

    def breathe(self, batch: Array, births: int, random: np.random.Generator) -> float:
        """Revisit, but let up to `births` rows that fit badly start clusters."""
        bids, sizes = self.pricer.bid(batch, self.ledger, self.clusters, None), self.clusters.sizes
        misfits = _standing_out(bids.costs, MISFIT)
        born = self._costliest(batch, bids, misfits, births, random)
        # A row that is kept back, as the last of its cluster, would leave its new one empty.
        here = np.bincount(bids.sources, self.ledger.weights[batch], len(sizes))
        return self._settle(batch, bids, born[(here < 0.999 * sizes)[bids.sources[born]]])

    @np.errstate(over="ignore", invalid="ignore")
    def _costliest(
        self, batch: Array, bids: Bids, among: Array, count: int, random: np.random.Generator
    ) -> Array:
        if len(among) <= count:
            return among
        luck = 1 + BIRTH_LUCK * random.gumbel(size=len(among))
        claims = self.ledger.weights[batch[among]] * bids.costs[among] * luck
        return among[np.argpartition(-claims, count)[:count]]

    def _settle(self, batch: Array, bids: Bids, born: Array) -> float:
        if len(born):
            new = len(self.clusters.sizes) + np.arange(len(born))
            self.ledger.labels[batch[born]] = bids.targets[born] = new
            self._regroup(self.clusters.grown(len(born)))
        return self.pricer.move(batch, bids, self.ledger, self.clusters)

    def _regroup(self, clusters: Clusters) -> None:
        self.clusters, self._trail, self._marks = clusters, None, None

    def _ahead(self) -> Clusters:
        """With the means sent on the way that they have come in the last pass or so."""
        if self._momentum < LEAST_MOMENTUM:
            return self.clusters
        if self._trail is None:
            self._trail = self.clusters.means.copy(), self.clusters.grown(0).means
        send_ahead(self.clusters.means, self._trail[0], self.batches, self._momentum, self._trail[1])
        return Clusters(self._trail[1], self.clusters.sizes)

    def merge(self) -> None:
        """Merge away the surplus of clusters."""
        if not self.is_in_range:
            raise OutOfRangeError
        if len(self.clusters.sizes) > self.n_clusters:
            clusters, homes = joined(self.clusters, self.n_clusters, self.pricer.lens)
            self._regroup(clusters)
            rename(self.ledger.lists, homes)
