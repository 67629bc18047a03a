"""Finding many centres of many columns, where a pass is dear and Lloyd's steps gain little.

Rows come in batches, and each goes where it adds least to the inertia (Hartigan's rule), so the centres
improve during a pass. At first the costliest rows start clusters of their own. That surplus is merged
away once the clusters have grown.
"""

import math

import numpy as np

from fewer.arrays import Array
from fewer.kmeans.lloyd import MOMENTUM
from fewer.kmeans.sketch import leading_directions
from fewer.kmeans.ward import ward
from fewer.progress import announce
from fewer.rows.dense import DenseRows
from fewer.rows.dense_pricer import NOWHERE, Clusters, Pricer

# The first batches, as rows and as new clusters for each cluster that is wanted.
OPENING = ((2, 1), (4, 0.3), (6, 0), (8, 0))
BIRTH_LUCK = 0.04  # blurs the ranking by cost, so that one far group does not take every birth
STRANGER = 4  # a row that costs so many times the usual starts a cluster
BATCHES = 4  # in a pass
FEWEST_PASSES, MOST_VISITS = 1.4, 1200  # the latter for each cluster
SURPLUS_SHARE = 0.3  # of the visits are made before the surplus is merged
SETTLED_SHARE = 0.002  # of a batch's rows: when no more move, the centres stand
PROBE_ROWS, MOST_EXCESS = 256, 0.03


def absorb(rows: DenseRows, n_clusters: int, patience: float, random: np.random.Generator) -> Array | None:
    """The centres, or None if 8-bit guesses do not serve these rows. `patience` multiplies the passes."""
    order = random.permutation(rows.shape[0] if rows.weights is None else np.flatnonzero(rows.weights))
    fit = _start(rows, order[:n_clusters], order[-PROBE_ROWS:], random)
    if fit is None:
        return None
    seen = n_clusters

    def batch(size: int) -> Array:
        nonlocal seen
        seen += (size := min(size, len(order)))
        return np.sort(order.take(np.arange(seen - size, seen), mode="wrap"))

    visits = int(patience * _visits(len(order), rows.shape[1], n_clusters))
    for size, births in OPENING:
        fit.take(batch(size * n_clusters), int(births * n_clusters), random)
    early = int(SURPLUS_SHARE * visits)
    for goal in (early, max(early, len(order)), visits):
        while seen < goal:
            announce(f"Pass {1 + seen // len(order)} of {math.ceil(visits / len(order))}")
            listed = batch(min(seen, -(-len(order) // BATCHES), max(goal - seen, n_clusters)))
            if fit.take(listed, 0, random) <= SETTLED_SHARE * len(listed):
                break
        if not fit.is_in_range:
            return None
        fit.merge(n_clusters)
    return fit.pricer.centers(fit.clusters)


def _visits(n_rows: int, n_columns: int, n_clusters: int) -> float:
    """How many looks at rows match Lloyd's steps, which stall sooner in small, many and wide clusters."""
    stall = math.sqrt(n_clusters * min(max(n_columns, 96), 384)) / (n_rows / n_clusters)
    return min(n_rows * max(7.6 / math.sqrt(stall), FEWEST_PASSES), MOST_VISITS * n_clusters)


def _start(rows: DenseRows, seeds: Array, probe: Array, random: np.random.Generator) -> "_Fit | None":
    """With the quickest pricer that, on a few rows, finds seeds nearly as near as the nearest."""
    n_columns, exact = rows.shape[1], None
    for count in (n_columns // 64 * 16, 0) if Pricer.directions_pay(n_columns, len(seeds)) else (0,):
        fit = _Fit(Pricer(rows, leading_directions(rows, count, random).basis if count else None), seeds)
        if not fit.is_in_range:
            return None
        centers, tried = fit.pricer.centers(fit.clusters), rows.subset(probe, None)
        tried.drawn_from = rows
        exact = tried.nearest(centers).distances if exact is None else exact
        evenly = Clusters(fit.clusters.means, np.full(len(seeds), rows.weight))
        found = tried.squares_to(centers, fit.pricer.cheapest(probe, fit.labels, evenly)[0])
        excess = np.mean(1 - (exact + 1e-300) / (found + 1e-300))
        if excess <= MOST_EXCESS:
            return fit
    return None


class _Fit:
    """The clusters so far, and the labels of the rows that have been seen."""

    def __init__(self, pricer: Pricer, seeds: Array) -> None:
        self.pricer, self.labels = pricer, np.full(pricer.rows.shape[0], NOWHERE, np.int32)
        self.clusters = Clusters(np.zeros((0, pricer.rows.shape[1]), np.float32), np.zeros(0))
        self._trail: Array | None = None
        self._move(seeds, np.arange(len(seeds)), len(seeds))

    @property
    def is_in_range(self) -> bool:
        """Whether float32 holds the squares of the means."""
        return bool(self.clusters.means.min() > -1e15 and self.clusters.means.max() < 1e15)

    @np.errstate(over="ignore", invalid="ignore")
    def take(self, batch: Array, births: int, random: np.random.Generator) -> int:
        """Move each row to its cheapest cluster, or `births` of them to new ones, and count the moves."""
        own, weights, (means, sizes) = self.labels[batch], self.pricer.weights[batch], self.clusters
        is_new = own == NOWHERE
        if not (births or is_new.any()):
            means = self._ahead()
        targets, costs = self.pricer.cheapest(batch, self.labels, Clusters(means, sizes))
        stays = ~is_new & (sizes[own] <= weights * (1 + 1e-6))
        targets[stays], costs[stays] = own[stays], 0
        if not births and is_new.any():  # a group too rare to show earlier
            births = min(int(np.count_nonzero(costs > STRANGER * np.median(costs))), len(sizes) // 4)
        if births:
            claims = weights * costs * (1 + BIRTH_LUCK * random.gumbel(size=len(batch)))
            targets[np.argpartition(-claims, births)[:births]] = len(sizes) + np.arange(births)
        return self._move(batch, targets, births)

    def _ahead(self) -> Array:
        """The means, sent on the way that they have come in the last pass or so."""
        means = self.clusters.means
        if self._trail is None:
            self._trail = means.copy()
        stride = means - self._trail
        self._trail += stride / np.float32(BATCHES)
        return means + np.float32(MOMENTUM) * stride

    def _move(self, batch: Array, targets: Array, births: int) -> int:
        if births:
            (means, sizes), self._trail = self.clusters, None
            self.clusters = Clusters(np.pad(means, ((0, births), (0, 0))), np.pad(sizes, (0, births)))
        before, moving = self.labels.copy(), batch[targets != self.labels[batch]]
        self.labels[batch] = targets
        self.pricer.move(moving, before, self.labels, self.clusters)
        return len(moving)

    def merge(self, count: int) -> None:
        if len(self.clusters.sizes) == count:
            return
        means, sizes, homes = ward(*self.clusters, count, self.pricer.partners)
        self.clusters, self._trail = Clusters(means, sizes), None
        self.labels = np.append(homes, NOWHERE).astype(np.int32)[self.labels]
