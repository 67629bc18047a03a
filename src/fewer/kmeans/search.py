"""Finding good centres on a sample: seeding, and leaving local minima."""

import math
from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.kmeans import lloyd, moves
from fewer.kmeans.lloyd import Clustering
from fewer.rows.memory import MemoryRows
from fewer.rows.tracker import MemoryTracker

SPLIT_SHARE = 0.6  # of the centres, added in each round of seeding
# Rows may deserve a centre if they cost this share of a join: others follow them, and the rest settle.
WORTHWHILE = 0.125
ROUGH = 8  # centres that may not last converge to this many times the tolerance
WIDE_SURPLUS = 24
MOST_RANDOM_CENTERS = 128  # to start from: growing the rest is cheaper than moving them


@dataclass(frozen=True)
class Effort:
    """How much to spend on each part of the pipeline."""

    seed_rows: int
    """For each cluster, in the sample that is seeded."""
    search_rows: int
    """For each cluster, in the sample that is searched."""
    search_share: float
    """The most of the rows that the searched sample takes, if that leaves enough for each cluster."""
    breaths: int
    """The most rounds of adding and removing centres."""
    patience: int
    """How many rounds in a row with a single centre may fail before the search ends."""
    steps: int
    """The most steps after each move."""
    tolerance: float
    """On samples, iteration ends when a step gains less than this share of the inertia."""
    finish: float
    """On all rows, that share is `tol` times this."""
    passes: float
    """Where rows are absorbed, the most passes are this many times those that match Lloyd's result."""


EFFORTS = {
    "fast": Effort(8, 400, 1, breaths=0, patience=0, steps=5, tolerance=1e-3, finish=10, passes=1),
    "normal": Effort(16, 200, 1 / 6, breaths=6, patience=1, steps=8, tolerance=5e-4, finish=0.4, passes=3),
    "best": Effort(50, 2000, 1, breaths=60, patience=5, steps=24, tolerance=5e-5, finish=0.01, passes=6),
}


def random_rows(rows: MemoryRows, count: int, random: np.random.Generator) -> Array:
    """Rows drawn by weight, with repeats only if too few have any."""
    if rows.weights is None:
        return rows.take(random.choice(rows.shape[0], count, replace=count > rows.shape[0]))
    with np.errstate(divide="ignore"):
        order = np.argsort(random.standard_exponential(rows.shape[0]) / rows.weights)
    return rows.take(np.resize(order[: rows.count], count))


def seed(rows: MemoryRows, n_clusters: int, spherical: bool, random: np.random.Generator) -> Clustering:
    """Centres as good as greedy k-means++ gives, in a number of passes that grows only as log k."""
    # In many columns rows seldom change cluster, so merging must do more of the work.
    surplus = max(1, n_clusters // 3, min(min(rows.shape) // 4, WIDE_SURPLUS))
    count = min(math.ceil((n_clusters + surplus) / (1 + SPLIT_SHARE) ** 2), MOST_RANDOM_CENTERS)
    return grow(
        Clustering.start(rows, random_rows(rows, count, random), spherical), n_clusters, surplus, random
    )


def grow(state: Clustering, n_clusters: int, surplus: int, random: np.random.Generator) -> Clustering:
    """Split clusters, many at a pass, until there are `surplus` too many, and merge those away."""
    goal = n_clusters + surplus if n_clusters > 1 else 1
    while True:
        state.move_to(state.means())
        count = len(state.centers)
        if count >= goal or not state.inertia:  # with no inertia, every row lies on a centre
            break
        state = moves.split(state, min(math.ceil(SPLIT_SHARE * count), goal - count), random)
    if count > n_clusters:
        return moves.merge(state, n_clusters)
    spare = np.repeat(state.centers[:1], n_clusters - count, axis=0)
    return Clustering.start(state.rows, np.concatenate([state.centers, spare]), state.spherical)


def converge(state: Clustering, steps: int, tolerance: float, inertia: float | None = None) -> Clustering:
    """Iterate until a step gains less than `tolerance` of the inertia, which is measured if not given."""
    lloyd.accelerated(state, steps, tolerance * (state.inertia if inertia is None else inertia))
    return state


def isolate(state: Clustering, effort: Effort) -> Clustering:
    """Offer each of the costliest rows a centre of its own, for as long as that gains.

    Under a heavy tail a few rows make most of the inertia, and random draws miss some of them.
    """
    n_clusters = len(state.centers)
    for _ in range(effort.steps):
        tracker, inertia = state.tracker, state.inertia
        assert isinstance(tracker, MemoryTracker)
        costs = tracker.costs()
        prices = WORTHWHILE * np.sort(moves.join_costs(state))
        worst = np.flatnonzero(costs > prices[0])
        worst = worst[np.argsort(-costs[worst], kind="stable")[:n_clusters]]
        if not len(worst):
            break
        rows = tracker.rows.take(worst[costs[worst] > prices[: len(worst)]])
        trial = Clustering.start(state.rows, np.concatenate([state.centers, rows]), state.spherical)
        trial = converge(moves.merge(trial, n_clusters), effort.steps, effort.tolerance, inertia)
        if trial.inertia < inertia:
            state = trial
        if trial.inertia > inertia * (1 - 2 * effort.tolerance):
            break
    return state


def breathe(state: Clustering, effort: Effort, random: np.random.Generator) -> Clustering:
    """Leave local minima by adding centres where the error is high and merging where that costs least.

    This is the idea of Fritzke's "breathing k-means". Fewer centres move after each failure, and once a
    single one has failed, centres are swapped.
    """
    n_clusters, failures = len(state.centers), 0
    depth = math.ceil(n_clusters / 5)
    for _ in range(effort.breaths):
        inertia = state.inertia
        if not inertia or failures >= effort.patience or n_clusters == 1:
            break
        if failures:
            trial = converge(moves.swap(state, random), effort.steps, ROUGH * effort.tolerance, inertia)
        else:
            trial = moves.split(state, depth, random, daring=0.1)
            converge(trial, effort.steps // 2, ROUGH * effort.tolerance, inertia)
            trial = moves.merge(trial, n_clusters)
        if not failures or trial.inertia < inertia:  # most swaps lead nowhere, and show it early
            converge(trial, effort.steps, effort.tolerance, inertia)
        if trial.inertia < inertia:
            state = trial
        if trial.inertia > inertia * (1 - 2 * effort.tolerance):
            failures += depth == 1
            depth = math.ceil(depth / 3)
        else:
            failures = min(failures, 1)
    return state
