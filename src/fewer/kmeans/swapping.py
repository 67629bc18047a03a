"""The best effort's search on a small table: hundreds of swaps of single centres, in one kernel.

Most are tried on pieces of the table, which stand in for their rows and move as one: first on its tight
groups, if it has a few for each cluster, and then on small pieces, if clusters have many rows.
"""

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kmeans.lloyd import Clustering
from fewer.rows.memory import MemoryRows
lazy from fewer.rows.dense_lens import framed
lazy from fewer.rows.small_table import Found, SmallTable

# Work is reckoned as rows × centres × (columns + 8).
MOST_WORK, MOST_VALUES = 2**24, 2**20
FEW_CLUSTERS = 32  # with more, moving one at a time is too slow a way to mend them all
BLUR = 1e-5  # of the centres' squared lengths: rows that cost less are lost in float32's rounding
CHAINS = 2  # searches from the same start, side by side
# On each level, a chain may do the work of so many trials on all rows, and this much more.
TRIALS, FREE_WORK = 12, 3e6
GROUPS_A_CLUSTER, GROUP_DROP = 6, 1.2  # once each group has a seed, the greatest squared distance drops
PIECES_A_CLUSTER, MOST_PIECES = 16, 512
LEAST_PIECE_ROWS, PIECE_ROWS = 12, 40


def _work(n_rows: int, centers: Array) -> int:
    return n_rows * len(centers) * (centers.shape[1] + 8)


def _piece_count(n_rows: int, n_clusters: int) -> int:
    """None are cut from too few rows."""
    count = min(max(PIECES_A_CLUSTER * n_clusters, n_rows // PIECE_ROWS), MOST_PIECES)
    return count if n_clusters <= FEW_CLUSTERS and n_rows >= LEAST_PIECE_ROWS * count else 0


def _group_count(reaches: Array, n_clusters: int) -> int:
    """How many tight groups there are, if more than clusters, or 0."""
    drops = reaches[n_clusters - 1 : -1] / (reaches[n_clusters:] + 1e-30)
    return n_clusters + 1 + int(drops.argmax()) if drops.max() > GROUP_DROP else 0


@np.errstate(over="ignore", invalid="ignore")
def serves(state: Clustering) -> bool:
    """Whether the table is small enough, and float32 is fine enough for it."""
    rows, centers = state.rows, state.centers
    if not isinstance(rows, MemoryRows) or len(centers) == 1 or rows.shape[0] * rows.shape[1] > MOST_VALUES:
        return False
    offsets, usual = centers - rows.typical, state.inertia / rows.weight
    is_sharp = BLUR * np.vecdot(offsets, offsets).max() < usual
    is_in_range = 1e-12 < usual * rows.unit_scale * rows.unit_scale < 1e12
    return bool(is_sharp and is_in_range) and _work(rows.shape[0], centers) <= MOST_WORK


def is_enough(state: Clustering) -> bool:
    """Whether swaps can do the whole search. They know nothing of the sphere."""
    return not state.spherical and len(state.centers) <= FEW_CLUSTERS and serves(state)


@np.errstate(over="ignore", invalid="ignore")
def swapped(state: Clustering, random: np.random.Generator, trials: int = TRIALS) -> Clustering:
    """The state, or a better one."""
    rows, n_clusters = state.rows, len(state.centers)
    assert isinstance(rows, MemoryRows)
    weights = rows.unit_weights()
    kept, start = np.flatnonzero(weights), framed(rows, state.centers)
    table, n_rows = SmallTable(framed(rows, rows.take(kept)), weights[kept]), len(kept)
    picks, reaches = table.spread_out(GROUPS_A_CLUSTER * n_clusters)
    n_groups, n_pieces = _group_count(reaches, n_clusters), _piece_count(n_rows, n_clusters)
    budget, most = trials * _work(n_rows, start) + FREE_WORK, 3 * n_clusters**2 + 20
    groups = [(table.pieces(picks[:n_groups]), 0.5)] if n_groups else []

    def chain(random: np.random.Generator) -> Found:
        levels = list(groups)
        if n_pieces:
            seeds = random.integers(n_rows, size=n_pieces)
            far = picks[: n_groups or 2 * n_clusters]
            seeds[: len(far)] = far
            levels.append((table.pieces(seeds), 1))
        levels.append((table, 1 if n_pieces else 1.5 if n_groups else 2))
        centers = start
        for level, share in levels:
            count = min(int(share * budget / _work(len(level.points), centers)), most)
            centers = (found := level.search(centers, count, random)).centers
        return found

    best = min(pool.run(chain, random.spawn(CHAINS)), key=lambda found: found.inertia)
    centers = best.centers / np.float64(rows.unit_scale) + rows.typical
    if not np.isfinite(centers).all():
        return state
    return min(state, Clustering.start(rows, centers, state.spherical), key=lambda either: either.inertia)
