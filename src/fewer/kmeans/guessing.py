"""How rows' cheapest clusters are guessed: along which directions, and whether 8 bits will do."""

import math

import numpy as np

from fewer.arrays import Array
from fewer.kmeans.batches import BatchFit
from fewer.kmeans.sketch import leading_directions
from fewer.rows.array import ArrayRows
from fewer.rows.dense_lens import Lens, framed
from fewer.rows.dense_pricer import Bids, Clusters, Pricer

LENS_COLUMNS, LENS_CLUSTERS = 64, 200  # with fewer, projecting saves too little
PRODUCTS_A_SQUARE = 512
ROWS_A_DIRECTION = 16
FARTHEST = 16  # in spreads: an outlier should not take a direction for itself
PROBE_ROWS = 256
# What guesses may add to the costs, and so to the inertia. With fewer clusters there is less to save.
MOST_EXCESS, EXCESS_A_CLUSTER = 0.0125, 1.7e-6


def lenses(fit: BatchFit, shuffled: Array, random: np.random.Generator) -> list[Lens]:
    """Those worth trying, from the narrowest to a plain one, for a new fit seeded from `shuffled`."""
    rows, n_clusters, n_columns = fit.rows, fit.n_clusters, fit.rows.shape[1]
    plain = _plain_lens(fit, shuffled[n_clusters:][:PROBE_ROWS])
    if plain is None or not plain.rounds:
        return [plain] if plain else []
    # Finding directions costs as their square, and must be paid for by the products that they spare.
    span = min(n_columns, n_clusters, math.isqrt(rows.count * n_clusters // PRODUCTS_A_SQUARE))
    if span < LENS_COLUMNS or n_clusters < LENS_CLUSTERS:
        return [plain]
    counts = sorted({16 * max(1, round(span / part / 16)) for part in (4, 8, 16)})
    few = framed(rows, rows.take(shuffled[: ROWS_A_DIRECTION * counts[-1]]))
    sample = ArrayRows(few.clip(-FARTHEST, FARTHEST, few))
    sample.drawn_from = rows
    basis = leading_directions(sample, counts[-1], random).basis
    # A turn spreads the first direction over all, so that it does not take up the 8 bits by itself.
    turns = (np.linalg.qr(random.standard_normal((count, count))).Q for count in counts)
    return [*(Lens(basis[:, -len(turn) :] @ turn) for turn in turns), plain]


def _plain_lens(fit: BatchFit, probe: Array) -> Lens | None:
    """One that finds centres nearly as near as the nearest for those unseen rows, in 8 bits if it can."""
    tried, centers = fit.rows.drawn(probe), fit.pricer.centers(fit.clusters)
    evenly = fit.clusters._replace(sizes=np.full(len(centers), 1e9))  # so that a cost is a distance
    best = tried.nearest(centers).distances

    def serves(lens: Lens) -> bool:
        found = tried.squares_to(centers, trial(fit, lens, probe, evenly).targets)
        return excess(found, best) <= MOST_EXCESS

    if serves(fit.pricer.lens):
        return fit.pricer.lens
    unrounded = Lens.plain(fit.rows, rounds=False)
    return unrounded if serves(unrounded) else None


def quickest(fit: BatchFit, choices: list[Lens], unseen: Array) -> Lens:
    """The narrowest lens that does nearly as well as the plain one for some of the `unseen` rows."""
    *narrow, plain = choices
    if not narrow:
        return plain
    probe, most = unseen[:PROBE_ROWS], min(EXCESS_A_CLUSTER * len(fit.clusters.sizes), MOST_EXCESS)
    best = trial(fit, plain, probe).costs
    good = (lens for lens in narrow if excess(trial(fit, lens, probe).costs, best) <= most)
    return next(good, plain)


def trial(fit: BatchFit, lens: Lens, probe: Array, clusters: Clusters | None = None) -> Bids:
    """What those unseen rows would bid. They get lists of rivals, but stay in no cluster."""
    bids = Pricer.of(fit.rows, lens).bid(probe, fit.ledger, clusters or fit.clusters, guessed_weight=1)
    fit.ledger.labels[probe] = bids.sources
    return bids


@np.errstate(invalid="ignore")
def excess(found: Array, best: Array) -> float:
    return float(np.mean(1 - np.add(best, 1e-300, dtype=float) / np.add(found, 1e-300, dtype=float)))
