"""The default fit: seed on a small sample, search on a larger one, and finish on all the rows."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.kmeans import lloyd, moves, swapping
from fewer.kmeans.lloyd import Clustering
from fewer.kmeans.polish import polish
from fewer.kmeans.search import EFFORTS, WORTHWHILE, Effort, breathe, converge, isolate, seed
from fewer.kmeans.sketch import directions, sketch
from fewer.progress import announce
from fewer.rows.base import Nearest, Rows
from fewer.rows.choose import for_clusters
from fewer.rows.dense import DenseRows
from fewer.rows.memory import MemoryRows
from fewer.rows.tracker import MemoryTracker
lazy from fewer.kmeans.absorb import absorb
lazy from fewer.rows.dense_sieve import tracker_for

SEED_ROWS = 1024
TELLING_ROWS = 8192  # with fewer, a search ranks near-equal minima by luck
PATIENT_WORK = 150_000  # rows × centres, from which the best effort has twice the patience
SEARCHED_ROWS, SEARCHED_COLUMNS = 256, 64  # in many columns, Lloyd's steps stall far from the best
# Rows are absorbed in batches from these on: clusters × (columns + 4), and rows for each cluster.
CROWD_WORK, CROWD_ROWS = 1600, 8
ABSORBED_ROWS = 300  # for each cluster
FEW_ABSORBED_ROWS = 6000  # up to so many, twice as many cost little
NARROW_COLUMNS = 64  # with fewer, a sample costs little to copy, and the last pass gains little from labels
GROWTH = 8  # from one sample to the next
GATHERED_SAMPLE_VALUES = 2**25
GATHERED_ROWS_A_CLUSTER = 5000
DEAR_PASSES = 10  # a pass over chunks must gain this many times what one in memory must
MOST_FORGONE = 1 / 256  # of the inertia: what centres from 256 rows each would lose
SLIGHT_WORK = 2**27  # values × centres in a pass that takes about a millisecond
READING = 32  # reading a value costs as much as comparing it with so many centres
# In squared distance. A row this many times the mean from its centre shows a heavy tail,
HEAVY_TAIL = 50
# and one this many times beyond all of a sample's rows shows that the sample missed something.
SURPRISE = 4
HASTY_SHARE = 0.01  # of the inertia: at the least effort, missed rows that make less are not worth a pass
LONE_SHARE = 0.1  # of the inertia: one row that makes so much is worth a second look in a tiny fit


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
    _has_swapped: bool = field(default=False, init=False)

    def run(self) -> Outcome:
        if not isinstance(self.rows, MemoryRows):
            return self._chunked()
        announce("Seeding")
        sketched = self._from_sketch() if directions(self.rows, self.n_clusters) else None
        if not sketched and self._is_crowded and (outcome := self._absorbed()):
            return outcome
        state, searched = sketched or self._seeded(), sketched and not self._thorough
        del sketched
        heavy = state.tracker.reach() > _heavy_reach(state)
        if heavy or not (searched or self._is_tiny or moves.is_well_separated(state)):
            state = self._searched(state, by_distance=heavy)
        elif self._is_tiny and state.tracker.reach() > LONE_SHARE * state.inertia:
            state = isolate(state, self.effort)
        if state.rows is self.rows:
            return self._finished(state)
        means, reach = state.means(), state.tracker.reach()
        least_gain, needs_steps = self._least_gain(state), self._needs_steps(state)
        announce_step(1)
        del state  # the sample's rows are freed before all are read
        state = Clustering.start(self.rows, means, self.spherical)
        if not heavy and _is_surprising(state, SURPRISE * reach):
            return self._mended(state)
        return self._iterated(state, least_gain, needs_steps)

    def _absorbed(self) -> Outcome | None:
        size = ABSORBED_ROWS * self.n_clusters
        size = max(size, min(2 * size, FEW_ABSORBED_ROWS), 2 * SEED_ROWS)
        sample = self._draw(size, least_saving=1.25 if self.rows.shape[1] < NARROW_COLUMNS else 2)
        assert isinstance(sample, DenseRows)
        is_whole = sample is self.rows
        is_ample = sample.count >= CROWD_ROWS * self.n_clusters
        found = absorb(sample, self.n_clusters, self.effort, self.random) if is_ample else None
        if found is None:
            return None
        tracker = tracker_for(sample, *found) if is_whole else None
        del sample  # its rows are freed before all are read
        announce_step(1)
        state = Clustering.start(self.rows, found.centers, self.spherical, tracker)
        if not is_whole and _is_surprising(state, reach := _heavy_reach(state)):
            if self.effort.breaths:
                return self._mended(state)
            if _cost_beyond(state, reach) > HASTY_SHARE * state.inertia:
                state = Clustering.start(self.rows, moves.adopt(state, reach), self.spherical)
        if self._thorough:
            return self._finished(self._searched(state, by_distance=False))
        return self._iterated(state, self._least_gain(state), needs_steps=bool(self.effort.breaths))

    def _mended(self, state: Clustering) -> Outcome:
        """Search again, more briefly, for rows that the first sample missed."""
        brief = self.effort if self._thorough else replace(self.effort, breaths=min(self.effort.breaths, 1))
        return self._finished(replace(self, effort=brief)._searched(state, by_distance=True))

    def _chunked(self) -> Outcome:
        """Passes are dear, so the whole pipeline runs on one bounded sample, and few are left to make."""
        size = max(GATHERED_SAMPLE_VALUES // self.rows.shape[1], self._seed_size)
        size = min(size, GATHERED_ROWS_A_CLUSTER * max(self.n_clusters, 20))

        def attempt(centers: Array | None) -> tuple[Outcome, float]:
            announce("Drawing a sample")
            sample = self.rows.sample(size, int(self.random.integers(2**31)), centers)
            state = replace(self, rows=for_clusters(sample, self.n_clusters)).run().state
            del sample
            least_gain = min(self._least_gain(state) * DEAR_PASSES, MOST_FORGONE * state.inertia)
            reach = state.tracker.reach()
            # The sample's state is dropped before the passes, to free its rows.
            state = Clustering.start(self.rows, state.means(), self.spherical)
            settled = state.sure_gain(state.means()) < least_gain
            return self._iterated(state, least_gain, needs_steps=not settled), reach

        outcome, reach = attempt(None)
        if outcome.state.tracker.reach() <= SURPRISE * reach:
            return outcome
        return min(outcome, attempt(outcome.state.centers)[0], key=lambda found: found.state.inertia)

    @property
    def _thorough(self) -> bool:
        return self.effort is EFFORTS["best"]

    @property
    def _is_crowded(self) -> bool:
        work = self.n_clusters * (self.rows.shape[1] + 4)
        least = CROWD_WORK / 2 if self._thorough else CROWD_WORK  # its lower minima are worth more time
        return self.n_clusters > 1 and work >= least and isinstance(self.rows, DenseRows)

    @property
    def _is_tiny(self) -> bool:
        """Whether a search would take several times as long as the rest of the fit."""
        n_rows, n_columns = self.rows.shape
        return n_rows < SEARCHED_ROWS and n_columns < SEARCHED_COLUMNS and not self._thorough

    @property
    def _seed_size(self) -> int:
        return max(self.effort.seed_rows * self.n_clusters, SEED_ROWS)

    @property
    def _search_size(self) -> int:
        size = min(self.effort.search_rows * self.n_clusters, self.effort.search_share * self.rows.shape[0])
        least = min(self.rows.shape[0] // 8, TELLING_ROWS) if self.effort.breaths else 0
        return max(int(size), 4 * self._seed_size, least)

    def _draw(self, size: int, far_from: Clustering | None = None, least_saving: float = 2) -> MemoryRows:
        rows = self.rows
        assert isinstance(rows, MemoryRows)
        if least_saving * size > rows.shape[0]:
            return rows
        seed = int(self.random.integers(2**31))
        if far_from and far_from.rows is rows:  # the distances are known
            tracker = far_from.tracker
            assert isinstance(tracker, MemoryTracker)
            return rows.sample_by(size, seed, Nearest(tracker.labels, tracker.distances().copy()))
        return rows.sample(size, seed, far_from.means() if far_from else None)

    def _moved(self, state: Clustering, rows: Rows) -> Clustering:
        return state if rows is state.rows else Clustering.start(rows, state.means(), self.spherical)

    def _seeded(self) -> Clustering:
        return seed(self._draw(self._seed_size), self.n_clusters, self.spherical, self.random)

    def _from_sketch(self) -> Clustering:
        sample = self._draw(self.effort.search_rows * self.n_clusters)
        small = sketch(sample, self.n_clusters, self.random)
        inner = replace(self, rows=small, spherical=False, max_iter=4 * self.effort.steps, tol=3e-4)
        labels = inner.run().state.tracker.labels
        return Clustering.from_labels(sample, labels, self.n_clusters, self.spherical)

    def _searched(self, state: Clustering, by_distance: bool) -> Clustering:
        """Mend local minima, on a sample that favours rows far from the centres if `by_distance`."""
        announce("Searching for better centres")
        sample, effort = self._draw(self._search_size, state if by_distance else None), self.effort
        breaths = effort.breaths + 2 * by_distance
        # A sample above its share has fewer rounds.
        if sample.stored * (self.n_clusters + READING) > SLIGHT_WORK:
            breaths = math.ceil(breaths * min(1, effort.search_share * self.rows.shape[0] / sample.shape[0]))
        if not breaths and sample is self.rows:
            return state
        state = self._moved(state, sample)
        if by_distance:
            before = state.inertia
            state = isolate(converge(state, 2 * effort.steps, effort.tolerance), effort)
            # A few huge rows drew the sample to themselves. With those served, the next ones show.
            if sample is not self.rows and 0 < SURPRISE * state.inertia < before:
                return self._searched(state, by_distance)
        elif self._thorough and state.tracker.reach() > _heavy_reach(state):
            state = isolate(state, effort)  # a huge row that the seeds missed would swamp float32
        if self._thorough and swapping.is_enough(state):
            state, self._has_swapped = swapping.swapped(state, self.random), sample is self.rows
        else:
            state = state if by_distance else converge(state, 2 * effort.steps, effort.tolerance)
            is_large = self._thorough and sample.shape[0] * self.n_clusters >= PATIENT_WORK
            patience = effort.patience * (1 + is_large) or 1
            state = breathe(state, replace(effort, breaths=breaths, patience=patience), self.random)
        size, inertia = sample.shape[0] * GROWTH, state.inertia
        # After a sample by distance, a larger uniform one would lose the rare rows again.
        while breaths and not by_distance and GROWTH * size < self.rows.shape[0]:
            state = self._moved(state, self._draw(size))
            state, size = converge(state, 2 * effort.steps, effort.tolerance / 8, inertia), size * GROWTH
        return state

    def _least_gain(self, state: Clustering) -> float:
        return self.tol * self.effort.finish * state.inertia

    def _needs_steps(self, state: Clustering) -> bool:
        """At the least effort a converged sample stands, and all the rows are only labelled."""
        ample = state.rows is not self.rows and state.rows.shape[0] >= self._search_size * 0.8
        return bool(self.effort.breaths) or not ample

    def _finished(self, state: Clustering) -> Outcome:
        least_gain, needs_steps = self._least_gain(state), self._needs_steps(state)
        announce_step(1)
        return self._iterated(self._moved(state, self.rows), least_gain, needs_steps)

    def _iterated(self, state: Clustering, least_gain: float, needs_steps: bool) -> Outcome:
        steps, converged, may_swap = 1, True, self._thorough and swapping.serves(state)
        if may_swap and not self._has_swapped:
            state = swapping.swapped(state, self.random, trials=0)
        if needs_steps or not self.tol:
            steps, converged = lloyd.accelerated(state, self.max_iter, least_gain, announce_step)
        if self._thorough and not may_swap:
            state = polish(state)
        state.finish()
        return Outcome(state, steps, converged)


def _heavy_reach(state: Clustering) -> float:
    return HEAVY_TAIL * state.inertia / float(state.totals.weights.sum())


def _is_surprising(state: Clustering, reach: float) -> bool:
    """Whether the rows beyond that squared distance cost enough to deserve a centre."""
    if state.tracker.reach() <= reach:
        return False
    return bool(_cost_beyond(state, reach) >= WORTHWHILE * moves.join_costs(state).min())


def _cost_beyond(state: Clustering, reach: float) -> float:
    tracker = state.tracker
    assert isinstance(tracker, MemoryTracker)
    return float(tracker.costs() @ (tracker.distances() > reach))


def announce_step(step: int) -> None:
    announce(f"Step {step} on all rows")
