"""Dividing rows into regions, where a trial shows that few cheap clusters lie far from a row's region."""

import numpy as np

from fewer.arrays import Array
from fewer.kernels.simd import WIDTH, padded
from fewer.kmeans import guessing, lloyd
from fewer.kmeans.batches import BatchFit
from fewer.rows.dense_lens import framed
from fewer.rows.dense_pricer import GUESS_WORK, ROW_WORK, VALUE_WORK
from fewer.rows.dense_regions import MOST_REGIONS, Regions, remoteness

CLUSTERS_A_REGION, ROWS_A_REGION = 16, 1000  # with fewer rows, a panel would span several regions
FEWEST_REGIONS = 16
PRODUCT_WORK = 1 if WIDTH == 16 else 4  # narrow vectors slow the products far more than the rest
FITTED_ROWS, STEPS = 32, 2  # for each region, and of Lloyd's on those
PROBE_ROWS = 2 * guessing.PROBE_ROWS
SHARES = 2 ** np.arange(-4, -0.9, 0.5)  # of the clusters, that a region might keep
MOST_EXCESS = 0.0008  # of the costs. A rival that is missed here is missed in every pass


def regions(fit: BatchFit, seen: Array, unseen: Array) -> Regions | None:
    """None if they would not pay. Both kinds of rows come shuffled."""
    rows, lens, n_columns = fit.rows, fit.pricer.lens, fit.rows.shape[1]
    count = min(fit.n_clusters // CLUSTERS_A_REGION, rows.count // ROWS_A_REGION, MOST_REGIONS)
    # For a row: finding its region, in float32, and one pass of guesses. There are two or more.
    finding = 3 * ROW_WORK + n_columns * (1.5 * VALUE_WORK + 2 * PRODUCT_WORK * count)
    guesses = PRODUCT_WORK * fit.n_clusters * (GUESS_WORK + (lens.count or n_columns))
    shares = SHARES[SHARES + finding / (2 * guesses) < 0.7]
    if count < FEWEST_REGIONS or not len(shares):
        return None
    sample = rows.drawn(seen[: FITTED_ROWS * count])
    state = lloyd.Clustering.start(sample, sample.take(np.arange(count)), spherical=False)
    lloyd.plain(state, STEPS, 0)
    centers = state.means()
    middles = lens.view(padded(framed(rows, centers), count))
    reach = _least_reach(fit, unseen[:PROBE_ROWS], centers, middles, shares)
    return None if reach is None else Regions(rows.labels(centers).astype(np.uint8), middles, reach)


@np.errstate(over="ignore", invalid="ignore")
def _least_reach(fit: BatchFit, probe: Array, centers: Array, middles: Array, shares: Array) -> float | None:
    """That of the least of those shares which adds little to the costs of the unseen rows."""
    lens, (means, sizes), tried = fit.pricer.lens, fit.clusters, fit.rows.drawn(probe)
    guessing.trial(fit, lens, probe)
    rivals, own = fit.ledger.lists[probe, 1:], tried.labels(centers)[:, None]
    gaps = means[rivals, : tried.shape[1]] - framed(fit.rows, fit.rows.take(probe))[:, None]
    costs = np.vecdot(gaps, gaps) * (sizes / (sizes + 1))[rivals]
    listed, places = np.unique(rivals, return_inverse=True)
    table = remoteness(middles, lens.view(means[listed]))
    needs, usual = table[own, places], np.sort(table[own[:64], places[-16:].ravel()], axis=None)
    best, worst = costs.min(axis=1), costs.max(axis=1, keepdims=True)
    for reach in usual[(shares * len(usual)).astype(int)]:
        found = np.where(needs <= reach, costs, worst).min(axis=1)
        if guessing.excess(found, best) <= MOST_EXCESS:
            return float(reach)
    return None
