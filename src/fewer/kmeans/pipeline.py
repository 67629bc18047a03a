"""The default fit: seed on a small sample, search on a larger one, and finish on all the rows."""

from dataclasses import dataclass, replace

import numpy as np

from fewer.arrays import Array
from fewer.kmeans import lloyd, moves
from fewer.kmeans.lloyd import Clustering
from fewer.kmeans.neighbors import neighbors_for
from fewer.kmeans.search import Effort, breathe, converge, seed
from fewer.kmeans.sketch import sketch, wants_sketch
from fewer.progress import announce
from fewer.rows.base import Rows
from fewer.rows.memory import MemoryRows

SEED_ROWS = 1024
GROWTH = 8  # from one sample to the next
LARGEST_SAMPLE_VALUES = 2**25
# In squared distance. A row this many times the mean from its centre shows a heavy tail,
HEAVY_TAIL = 50
# and one this many times beyond all of a sample's rows shows that the sample missed something.
SURPRISE = 4


@dataclass
class Pipeline:
    rows: Rows
    n_clusters: int
    effort: Effort
    spherical: bool
    max_iter: int
    tol: float
    random: np.random.Generator

    def run(self) -> tuple[Clustering, int, bool]:
        """The clustering of all rows, the steps taken on them, and whether those converged."""
        announce("Seeding")
        state = self._seeded()
        heavy = state.tracker.reach() * state.totals.weights.sum() > HEAVY_TAIL * state.inertia
        state = self._searched(state, by_distance=heavy)
        sampled, reach = state.rows is not self.rows, state.tracker.reach()
        outcome = self._finished(state)
        if sampled and not heavy and outcome[0].tracker.reach() > SURPRISE * reach:
            again = self._finished(self._searched(outcome[0], by_distance=True))
            return min(outcome, again, key=lambda attempt: attempt[0].inertia)
        return outcome

    @property
    def _seed_size(self) -> int:
        return max(self.effort.seed_rows * self.n_clusters, SEED_ROWS)

    @property
    def _search_size(self) -> int:
        share = self.rows.shape[0] // 6 if self.effort.patience <= 1 else self.rows.shape[0]
        wanted = max(min(self.effort.search_rows * self.n_clusters, share), 4 * self._seed_size)
        return max(min(wanted, self._largest_sample), self._seed_size)

    @property
    def _largest_sample(self) -> int:
        return LARGEST_SAMPLE_VALUES * self.rows.shape[0] // max(self.rows.stored, 1)

    def _draw(self, size: int, centers: Array | None = None) -> MemoryRows:
        if isinstance(self.rows, MemoryRows) and 2 * size > self.rows.shape[0]:
            return self.rows
        return self.rows.sample(size, int(self.random.integers(2**31)), centers)

    def _moved(self, state: Clustering, rows: Rows) -> Clustering:
        if rows is state.rows:
            return state
        state = Clustering.start(rows, state.means(), self.spherical)
        state.neighbors = neighbors_for(state.tracker, state.centers)
        return state

    def _seeded(self) -> Clustering:
        if not wants_sketch(self.rows, self.n_clusters):
            return seed(self._draw(self._seed_size), self.n_clusters, self.spherical, self.random)
        sample = self._draw(max(self._search_size, 200 * self.n_clusters))
        inner = replace(self, rows=sketch(sample, self.n_clusters, self.random), spherical=False, tol=1e-3)
        return Clustering.from_labels(sample, inner.run()[0].tracker.labels, self.n_clusters, self.spherical)

    def _searched(self, state: Clustering, by_distance: bool) -> Clustering:
        """Mend local minima, on a sample that favours rows far from the centres if `by_distance`."""
        effort = self.effort
        if not by_distance and (not effort.breaths or wants_sketch(self.rows, self.n_clusters)):
            return state
        if not by_distance and moves.is_well_separated(state):
            return state
        announce("Searching for better centres")
        state = self._moved(state, self._draw(self._search_size, state.means() if by_distance else None))
        effort = replace(effort, breaths=effort.breaths + 4 * by_distance, patience=max(effort.patience, 1))
        state = breathe(converge(state, 2 * effort.steps, effort.tolerance), effort, self.random)
        size, inertia = state.rows.shape[0] * GROWTH, state.inertia
        # A larger uniform sample would lose the rare rows again.
        while not by_distance and 4 * size < self.rows.shape[0] and size < self._largest_sample:
            state = converge(
                self._moved(state, self._draw(size)), 2 * effort.steps, effort.tolerance / 8, inertia
            )
            size *= GROWTH
        return state

    def _finished(self, state: Clustering) -> tuple[Clustering, int, bool]:
        least_gain = self.tol * self.effort.finish * state.inertia
        announce_step(1)
        state = self._moved(state, self.rows)
        if not self.tol:  # a true fixed point is asked for, which needs exact labels at each step
            state.neighbors = None
        steps, converged = lloyd.accelerated(state, self.max_iter, least_gain, announce_step)
        state.finish()
        return state, steps, converged


def announce_step(step: int) -> None:
    announce(f"Step {step} on all rows")
