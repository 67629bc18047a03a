"""The default fit: seed on a small sample, search on a larger one, and finish on all the rows."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.kmeans import lloyd, moves
from fewer.kmeans.lloyd import Clustering
from fewer.kmeans.polish import polish
from fewer.kmeans.search import EFFORTS, Effort, breathe, converge, seed
from fewer.kmeans.sketch import directions, sketch
from fewer.progress import announce
from fewer.rows.base import Rows
from fewer.rows.memory import MemoryRows

SEED_ROWS = 1024
FRESH_START_ROWS, MOST_STARTS = 6000, 40
SEARCHED_ROWS = 256
GROWTH = 8  # from one sample to the next
STREAMED_SAMPLE_VALUES = 2**25
SLIGHT_WORK = 2**27  # values × centres in a pass that takes about a millisecond
# In squared distance. A row this many times the mean from its centre shows a heavy tail,
HEAVY_TAIL = 50
# and one this many times beyond all of a sample's rows shows that the sample missed something.
SURPRISE = 4


class Outcome(NamedTuple):
    state: Clustering
    steps: int
    """How many were taken on all the rows."""
    converged: bool


@dataclass
class Pipeline:
    rows: Rows
    n_clusters: int
    effort: Effort
    spherical: bool
    max_iter: int
    tol: float
    random: np.random.Generator

    def run(self) -> Outcome:
        """At the best effort, small data is worth starting on afresh many times."""
        starts = min(max(FRESH_START_ROWS // self.rows.shape[0], 1), MOST_STARTS) if self._thorough else 1
        return min((self._once() for _ in range(starts)), key=lambda attempt: attempt.state.inertia)

    def _once(self) -> Outcome:
        announce("Seeding")
        sketched = directions(self.rows, self.n_clusters) > 0
        state = self._from_sketch() if sketched else self._seeded()
        heavy = state.tracker.reach() * state.totals.weights.sum() > HEAVY_TAIL * state.inertia
        searched = sketched and not self._thorough  # the sketch had a search of its own
        if heavy or not (searched or self._is_tiny or moves.is_well_separated(state)):
            state = self._searched(state, by_distance=heavy)
        sampled, reach = state.rows is not self.rows, state.tracker.reach()
        outcome = self._finished(state)
        if sampled and not heavy and outcome.state.tracker.reach() > SURPRISE * reach:
            again = self._finished(self._searched(outcome.state, by_distance=True))
            return min(outcome, again, key=lambda attempt: attempt.state.inertia)
        return outcome

    @property
    def _thorough(self) -> bool:
        return self.effort is EFFORTS["best"]

    @property
    def _is_tiny(self) -> bool:
        """Whether a search would take several times as long as the rest of the fit."""
        return self.rows.shape[0] < SEARCHED_ROWS and not self._thorough

    @property
    def _seed_size(self) -> int:
        return max(self.effort.seed_rows * self.n_clusters, SEED_ROWS)

    @property
    def _search_size(self) -> int:
        size = min(self.effort.search_rows * self.n_clusters, self.effort.search_share * self.rows.shape[0])
        return max(min(max(int(size), 4 * self._seed_size), self._largest_sample), self._seed_size)

    @property
    def _largest_sample(self) -> int:
        """Rows in memory may be copied in part. Of the others, only a bounded sample is held."""
        n_rows = self.rows.shape[0]
        return n_rows if isinstance(self.rows, MemoryRows) else STREAMED_SAMPLE_VALUES // self.rows.shape[1]

    def _draw(self, size: int, centers: Array | None = None) -> MemoryRows:
        if isinstance(self.rows, MemoryRows) and 2 * size > self.rows.shape[0]:
            return self.rows
        return self.rows.sample(size, int(self.random.integers(2**31)), centers)

    def _moved(self, state: Clustering, rows: Rows) -> Clustering:
        return state if rows is state.rows else Clustering.start(rows, state.means(), self.spherical)

    def _seeded(self) -> Clustering:
        return seed(self._draw(self._seed_size), self.n_clusters, self.spherical, self.random)

    def _from_sketch(self) -> Clustering:
        sample = self._draw(min(self.effort.search_rows * self.n_clusters, self._largest_sample))
        small = sketch(sample, self.n_clusters, self.random)
        inner = replace(self, rows=small, spherical=False, max_iter=4 * self.effort.steps, tol=3e-4)
        labels = inner.run().state.tracker.labels
        return Clustering.from_labels(sample, labels, self.n_clusters, self.spherical)

    def _searched(self, state: Clustering, by_distance: bool) -> Clustering:
        """Mend local minima, on a sample that favours rows far from the centres if `by_distance`."""
        announce("Searching for better centres")
        sample, effort = self._draw(self._search_size, state.means() if by_distance else None), self.effort
        breaths = effort.breaths + 2 * by_distance
        if sample.stored * self.n_clusters > SLIGHT_WORK:  # a sample above its share has fewer rounds
            breaths = math.ceil(breaths * min(1, effort.search_share * self.rows.shape[0] / sample.shape[0]))
        if not breaths and sample is self.rows:
            return state
        state = converge(self._moved(state, sample), 2 * effort.steps, effort.tolerance)
        state = breathe(state, replace(effort, breaths=breaths, patience=effort.patience or 1), self.random)
        size, inertia = sample.shape[0] * GROWTH, state.inertia
        # After a sample by distance, a larger uniform one would lose the rare rows again.
        while breaths and not by_distance and 4 * size < self.rows.shape[0] and size < self._largest_sample:
            state = self._moved(state, self._draw(size))
            state, size = converge(state, 2 * effort.steps, effort.tolerance / 8, inertia), size * GROWTH
        return state

    def _finished(self, state: Clustering) -> Outcome:
        least_gain = self.tol * self.effort.finish * state.inertia
        # At the least effort a converged sample stands, and all the rows are only labelled.
        ample = state.rows is not self.rows and state.rows.shape[0] >= self._search_size * 0.8
        announce_step(1)
        state = self._moved(state, self.rows)
        steps, converged = 1, True
        if self.effort.breaths or not ample or not self.tol:
            steps, converged = lloyd.accelerated(state, self.max_iter, least_gain, announce_step)
        if self._thorough:
            state = polish(state)
        state.finish()
        return Outcome(state, steps, converged)


def announce_step(step: int) -> None:
    announce(f"Step {step} on all rows")
