"""Finding good centres on samples, before any work on all the rows."""

import math
from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.kmeans import lloyd, moves
from fewer.kmeans.lloyd import Clustering
from fewer.kmeans.neighbors import neighbors_for
from fewer.progress import announce
from fewer.rows.base import Rows
from fewer.rows.memory import MemoryRows

GROWTH = 5  # from one sample to the next
SEED_ROWS = 1024
LARGEST_SAMPLE_VALUES = 2**26


@dataclass(frozen=True)
class Effort:
    """How much to spend on each part of the pipeline."""

    seed_rows: int
    """For each cluster, in the sample that is seeded."""
    search_rows: int
    """For each cluster, in the sample that is searched."""
    breaths: int
    """The most rounds of adding and removing centres."""
    patience: int
    """How many rounds with a single centre may fail before the search ends."""
    tolerance: float
    """On samples, iteration ends when a step gains less than this share of the inertia."""
    steps: int
    """The most steps after each move."""


EFFORTS = {
    "fast": Effort(seed_rows=16, search_rows=64, breaths=0, patience=0, tolerance=2e-3, steps=4),
    "normal": Effort(seed_rows=20, search_rows=200, breaths=6, patience=1, tolerance=5e-4, steps=8),
    "best": Effort(seed_rows=50, search_rows=2000, breaths=100, patience=12, tolerance=5e-5, steps=40),
}


def converge(state: Clustering, steps: int, tolerance: float, inertia: float | None = None) -> Clustering:
    lloyd.accelerated(state, steps, tolerance * (state.inertia if inertia is None else inertia))
    return state


def seed(rows: MemoryRows, n_clusters: int, spherical: bool, random: np.random.Generator) -> Clustering:
    """Grow more centres than are wanted, many at a pass, and merge the surplus away."""
    shares = None if rows.weights is None else rows.weights / rows.weight
    count = max(1, min(n_clusters // 3, rows.count))
    state = Clustering.start(rows, rows.take(random.choice(rows.shape[0], count, False, shares)), spherical)
    surplus = min(n_clusters + max(1, n_clusters // 3), max(rows.count, n_clusters))
    while len(state.centers) < surplus:
        state.move_to(state.means())
        count = len(state.centers)
        if not state.inertia:  # every row lies on a centre
            break
        state = moves.split(state, min(math.ceil(0.6 * count), surplus - count), random)
    if len(state.centers) <= n_clusters:
        spare = np.repeat(state.centers[:1], n_clusters - len(state.centers), axis=0)
        return Clustering.start(rows, np.concatenate([state.centers, spare]), spherical)
    state.move_to(state.means())
    return moves.merge(state, n_clusters)


def breathe(state: Clustering, effort: Effort, random: np.random.Generator) -> Clustering:
    """Leave local minima by adding centres where the error is high and merging where that costs least.

    This is the idea of Fritzke's "breathing k-means". Fewer centres move after each failure.
    """
    n_clusters, failures = len(state.centers), 0
    depth = math.ceil(n_clusters / 5)
    for _ in range(effort.breaths):
        inertia = state.inertia
        if not inertia or failures >= effort.patience:
            break
        trial = moves.split(state, depth, random, daring=0.5 if failures else 0.1)
        trial = moves.merge(converge(trial, effort.steps // 2, effort.tolerance, inertia), n_clusters)
        trial = converge(trial, effort.steps, effort.tolerance, inertia)
        if trial.inertia < inertia:
            state = trial
        if trial.inertia > inertia * (1 - 2 * effort.tolerance):
            failures += depth == 1
            depth = math.ceil(depth / 3)
    return state


def search(
    rows: Rows, n_clusters: int, effort: Effort, spherical: bool, random: np.random.Generator
) -> Clustering:
    """Seed, mend and converge on growing samples. The result has labelled all the rows."""

    def draw(source: Rows, size: int, centers: Array | None = None) -> MemoryRows:
        whole = isinstance(source, MemoryRows) and 2 * size > source.shape[0]
        return source if whole else source.sample(size, int(random.integers(2**31)), centers)

    def moved(state: Clustering, onto: Rows) -> Clustering:
        if onto is state.rows:
            return state
        state = Clustering.start(onto, state.means(), spherical)
        state.neighbors = neighbors_for(state.tracker, state.centers)
        return state

    announce("Seeding")
    n_rows = rows.shape[0]
    seed_size = max(effort.seed_rows * n_clusters, SEED_ROWS)
    state = seed(draw(rows, seed_size), n_clusters, spherical, random)
    size = max(min(effort.search_rows * n_clusters, n_rows // 6), 4 * seed_size)
    samples: list[Rows] = [rows]
    if state.rows is not rows:
        samples = [draw(rows, size, state.means() if effort.breaths else None)]
        while GROWTH**2 * size < n_rows and GROWTH * size * rows.stored < LARGEST_SAMPLE_VALUES * n_rows:
            size *= GROWTH
            samples.append(draw(rows, size))
    announce("Searching for better centres")
    state = breathe(converge(moved(state, samples[0]), 2 * effort.steps, effort.tolerance), effort, random)
    inertia = state.inertia
    for sample in samples[1:]:
        state = converge(moved(state, sample), 2 * effort.steps, effort.tolerance / 4, inertia)
    return moved(state, rows), inertia
