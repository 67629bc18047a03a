"""Finding many or wide centres, where a pass is dear and Lloyd's steps gain little.

Rows come in batches, and each goes where it adds least to the inertia (Hartigan's rule), so the centres
improve during a pass. At first the costliest rows start clusters of their own. That surplus is merged
away once the clusters have grown. Most later passes try only a few rival clusters for each row.
"""

import math
from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.kmeans import dividing, guessing
from fewer.kmeans.batches import BatchFit, OutOfRangeError
from fewer.kmeans.search import Effort
from fewer.progress import announce
from fewer.rows.dense import DenseRows
from fewer.rows.dense_lens import Lens

# For each cluster that is wanted: the first batches' rows and how many of those start clusters, the rows
# that are seen while that surplus lasts at the least effort, and the clusters that a breath starts.
BIRTHS, OPENING_ROWS, BREATH = ((2, 1), (4, 0.3)), 24, 0.2
FEW_CLUSTERS = 64  # fewer count as more, up to this many: a pass then costs little more than reading the rows
# In many columns, merged groups seldom part again, so the surplus lasts for up to half of the rows.
MANY_COLUMNS = 128
# Batches take turns at runs of rows, which are quicker to read than scattered ones.
SHORTEST_RUN, LONGEST_RUN = 16, 64
FRESH_PASSES = 4  # one in so many tries all clusters
FEWEST_PASSES, MOST_PASSES, SLIGHT_GAIN = 3, 5, 0.006  # after the first, at the least effort


class Absorbed(NamedTuple):
    centers: Array
    labels: Array
    """Mostly those of the nearest centres."""
    lenses: list[Lens]


def absorb(rows: DenseRows, n_clusters: int, effort: Effort, random: np.random.Generator) -> Absorbed | None:
    """None if float32's precision or range does not serve these rows."""
    every = np.arange(rows.shape[0], dtype=np.uint32)
    every = every if rows.weights is None else every[rows.weights > 0]
    basis = min(max(n_clusters, min(4 * n_clusters, FEW_CLUSTERS)), len(every) // 8)
    opening = max(OPENING_ROWS * basis, len(every) * min(rows.shape[1], MANY_COLUMNS) / (2 * MANY_COLUMNS))
    early = random.choice(every, min(len(every), int(effort.passes * opening)), replace=False)
    fit = BatchFit(rows, early[:n_clusters])
    lenses = guessing.lenses(fit, early, random) if fit.is_in_range else []
    if not lenses:
        return None
    batches = _dealt(every, fit.batches, n_clusters)
    try:
        announce("Pass 1")
        _open(fit, early, basis, lenses, random)
        _place_the_rest(fit, early, batches, random)
        _refine(fit, batches, basis, effort, random)
    except OutOfRangeError:
        return None
    return Absorbed(fit.pricer.centers(fit.clusters), np.maximum(fit.ledger.labels, 0), lenses)


def _open(fit: BatchFit, early: Array, basis: int, lenses: list[Lens], random: np.random.Generator) -> None:
    """Take in the `early` rows with a surplus of clusters, and merge that away."""
    seen = fit.n_clusters
    fit.look_through(lenses[-2] if len(lenses) > 1 else lenses[0])
    for size, births in BIRTHS:
        fit.place(np.sort(early[seen : seen + size * basis]), random, int(births * basis))
        seen += size * basis
    first = early[:seen]
    fit.look_through(guessing.quickest(fit, lenses, early[seen:]))
    fit.regions = dividing.regions(fit, first, early[seen:])
    while seen < len(early):
        size = min(seen, fit.rows.count // fit.batches)
        size = size if seen + 1.5 * size < len(early) else len(early)
        fit.place(np.sort(early[seen : seen + size]), random)
        seen += size
    for batch in np.array_split(early, 4):
        fit.revisit(np.sort(batch), fresh=False)
    fit.merge()
    fit.revisit(np.sort(first), fresh=True)  # they came before most clusters did


def _place_the_rest(fit: BatchFit, early: Array, batches: list[Array], random: np.random.Generator) -> None:
    is_new = np.ones(fit.rows.shape[0], bool)
    is_new[early] = False
    for batch in batches:
        if len(new := batch[is_new[batch]]):
            fit.place(new, random)
    fit.merge()  # rare groups have started clusters all the way


def _dealt(positions: Array, count: int, n_clusters: int) -> list[Array]:
    # Rows may come sorted by group, and a cluster should still span several batches.
    run = min(max(len(positions) // (4 * n_clusters), SHORTEST_RUN), LONGEST_RUN)
    whole = len(positions) - len(positions) % (count * run)
    runs = positions[:whole].reshape(-1, count, run)
    return [np.concatenate([runs[:, at].ravel(), positions[whole + at :: count]]) for at in range(count)]


def _refine(
    fit: BatchFit, batches: list[Array], basis: int, effort: Effort, random: np.random.Generator
) -> None:
    """Make the later passes, until one gains little."""
    # The least effort matches Lloyd's steps, which stall sooner in small, many and wide clusters.
    n_rows, n_columns = fit.rows.count, fit.rows.shape[1]
    stall = math.sqrt(fit.n_clusters * min(max(n_columns, 96), 384)) / (n_rows / fit.n_clusters)
    passes = min(max(6.6 / math.sqrt(stall), FEWEST_PASSES), MOST_PASSES)
    for number in range(round(effort.passes * passes)):
        announce(f"Pass {number + 2}")
        if number == 0 and effort.breaths:
            gains = [fit.breathe(batch, 1 + int(BREATH * basis / len(batches)), random) for batch in batches]
        else:
            gains = [fit.revisit(batch, fresh=number % FRESH_PASSES == 1) for batch in batches]
        # The first lists are the stalest, so a small gain from them says least.
        enough = SLIGHT_GAIN * ((1 if number else 0.25) + (stall / 10) ** 2) / effort.passes**1.5
        if len(fit.clusters.sizes) > fit.n_clusters:
            if number:  # the fresh pass has filled the clusters that the breath started
                fit.merge()
        elif np.mean(gains) < enough:
            if not number:
                fit.dissolve()
            return
