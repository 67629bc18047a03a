"""Finding many centres of many columns, where a pass is dear and Lloyd's steps gain little.

Rows come in batches, and each goes where it adds least to the inertia (Hartigan's rule), so the centres
improve during a pass. At first the costliest rows start clusters of their own. That surplus is merged
away once the clusters have grown.
"""

import math

import numpy as np

from fewer.arrays import Array
from fewer.kmeans.batches import BatchFit
from fewer.kmeans.search import Effort
from fewer.kmeans.sketch import leading_directions
from fewer.progress import announce
from fewer.rows.dense import DenseRows
from fewer.rows.dense_pricer import Clusters, Pricer

# Counts of rows, visits and new clusters are for each cluster that is wanted.
OPENING = ((2, 1), (4, 0.3))  # the first batches: their rows, and how many of those start clusters
# The surplus is merged after this share of the visits, within these limits.
SURPLUS_SHARE, SURPLUS_VISITS, SURPLUS_PASSES = 0.3, 21, 1.5
FEWEST_PASSES, MOST_VISITS = 1.4, 1200
PROBE_ROWS = 256
# What guesses may add to the distances, and so to the inertia. With fewer clusters there is less to save.
MOST_EXCESS, EXCESS_A_CLUSTER = 0.01, 2.5e-6


def absorb(rows: DenseRows, n_clusters: int, effort: Effort, random: np.random.Generator) -> Array | None:
    """The centres, or None if 8-bit guesses or float32's range do not serve these rows."""
    order = random.permutation(rows.shape[0] if rows.weights is None else np.flatnonzero(rows.weights))
    fit = _start(rows, order[:n_clusters], order[-PROBE_ROWS:], random)
    if fit is None:
        return None
    seen, n_rows = n_clusters, len(order)

    def take(size: int, births: int = 0) -> float:
        nonlocal seen
        seen += size
        return fit.take(np.sort(order.take(np.arange(seen - size, seen), mode="wrap")), births, random)

    for size, births in OPENING:
        take(size * n_clusters, int(births * n_clusters))
    visits = int(effort.passes * _visits(n_rows, rows.shape[1], n_clusters))
    early = max(SURPLUS_VISITS * n_clusters, int(min(SURPLUS_SHARE * visits, SURPLUS_PASSES * n_rows)))
    # Rare groups start clusters all through the first pass, so its end has a merge too.
    for goal in (early, n_rows, max(visits, early + n_rows // 2)):
        changes = [math.inf] * 2
        while seen < goal and max(changes[-2:]) >= effort.tolerance:
            announce(f"Pass {1 + seen // n_rows}")
            changes.append(take(min(seen, -(-n_rows // fit.batches), max(goal - seen, n_clusters))))
        if not fit.is_in_range:
            return None
        fit.merge(n_clusters)
    return fit.pricer.centers(fit.clusters)


def _visits(n_rows: int, n_columns: int, n_clusters: int) -> float:
    """How many looks at rows match Lloyd's steps, which stall sooner in small, many and wide clusters."""
    stall = math.sqrt(n_clusters * min(max(n_columns, 96), 384)) / (n_rows / n_clusters)
    return min(n_rows * max(7.6 / math.sqrt(stall), FEWEST_PASSES), MOST_VISITS * n_clusters)


def _start(rows: DenseRows, seeds: Array, probe: Array, random: np.random.Generator) -> BatchFit | None:
    """With the quickest pricer that, for the `probe` rows, finds seeds nearly as near as the nearest."""
    n_columns, tried, exact = rows.shape[1], rows.subset(probe, None), None
    tried.drawn_from = rows
    for count in (n_columns // 64 * 16, 0) if Pricer.directions_pay(n_columns, len(seeds)) else (0,):
        fit = BatchFit(Pricer(rows, leading_directions(rows, count, random).basis if count else None), seeds)
        if not fit.is_in_range:
            return None
        centers = fit.pricer.centers(fit.clusters)
        exact = tried.nearest(centers).distances if exact is None else exact
        evenly = Clusters(fit.clusters.means, np.full(len(seeds), rows.weight))
        found = tried.squares_to(centers, fit.pricer.cheapest(probe, fit.labels, evenly)[0])
        excess = np.mean(1 - (exact + 1e-300) / (found + 1e-300))
        if excess <= (min(EXCESS_A_CLUSTER * len(seeds), MOST_EXCESS) if count else MOST_EXCESS):
            return fit
    return None
