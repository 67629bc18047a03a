"""A tracker for many centres that is told roughly where the rows belong, and so tries few for each."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows import project
from fewer.kernels.rows.sieve import room_for
from fewer.kernels.simd import LANES
from fewer.rows.dense import DenseRows
from fewer.rows.dense_lens import Lens, framed
from fewer.rows.dense_rings import ring_count
from fewer.rows.dense_tracker import DenseTracker
from fewer.rows.tracker import MemoryTracker, by_label

LEAST_CLUSTERS, LEAST_VALUES = 200, 10_000  # of the centres
PLAIN_COLUMNS = 128  # with more, a sieve on all columns is no quicker than the 8-bit screen
PROBE_PANELS = 4
LOOSENESS = 1.1  # in squared distance: about what the sieve allows for rounding
TEST_COLUMNS = 16  # testing a product costs as much as so many more columns would


def tracker_for(rows: DenseRows, centers: Array, hints: Array, lenses: list[Lens]) -> MemoryTracker | None:
    """One that gains from the hints, if any does. The lenses run from the narrowest to the plain one."""
    if ring_count(*rows.shape, len(centers)):
        (tracker := rows.tracker(len(centers))).start_from(hints)
        return tracker
    *narrow, plain = lenses
    is_plain_enough = plain.rounds and rows.shape[1] <= PLAIN_COLUMNS
    if len(centers) < LEAST_CLUSTERS or centers.size < LEAST_VALUES or not (narrow or is_plain_enough):
        return None
    order, best = by_label(hints, len(centers)), plain
    if narrow:
        starts = (np.arange(PROBE_PANELS) + 0.5) * ((len(order) - LANES) / PROBE_PANELS)
        probe = order[(starts.astype(int)[:, None] + np.arange(LANES)).ravel()]
        points, means = framed(rows, rows.take(probe)), framed(rows, centers)
        works = [_work(lens, points, means, hints[probe]) for lens in narrow]
        best = narrow[np.argmin(works)] if min(works) < 1 else plain
    if best is plain and not is_plain_enough:
        return None
    return SievedTracker(rows, len(centers), hints, order, best)


@np.errstate(over="ignore", invalid="ignore")
def _work(lens: Lens, points: Array, means: Array, hints: Array) -> float:
    """What sifting panels of these points and screening the rest costs, beside screening all the means."""
    (n_clusters, n_columns), gaps = means.shape, points - means[hints]
    points, means = lens.view(points), lens.view(means)
    limits = np.vecdot(points, points) - LOOSENESS * np.vecdot(gaps, gaps)
    are_near = 2 * points @ means.T - np.vecdot(means, means) >= limits[:, None]
    sifting = (lens.count * (1 + n_columns / n_clusters) + TEST_COLUMNS) / (n_columns + TEST_COLUMNS)
    return sifting + float(are_near.reshape(PROBE_PANELS, LANES, -1).any(axis=1).mean())


class SievedTracker(DenseTracker):
    """Takes the rows cluster by cluster. It keeps no slack, which many centres would soon use up."""

    def __init__(self, rows: DenseRows, n_clusters: int, hints: Array, order: Array, lens: Lens) -> None:
        super().__init__(rows, rows.source, n_clusters)
        self._first: tuple[Array, Array] | None = hints.view(np.uint32), order
        self._lens = lens

    def _relabel_blocks(self, blocks: list[slice], rounded: Any, keep_tally: bool) -> tuple[int, int, float]:
        before, first, self._first = self._labels.copy(), self._first, None
        hints, order = first or (before, self.by_cluster())
        meshes = self._lens.sieve(self._screened[0][:-1])

        def job(span: slice) -> tuple[int, float, Array]:
            rows, own = order[span].astype(np.uint32), (0, 0)
            if first:  # each block adds up the clusters that start in it, while their rows are in the cache
                own = int(hints[order[span.start - 1]]) + 1 if span.start else 0, int(hints[rows[-1]]) + 1
            rounding = project.scratch_for(self.rows.shape[1], self._lens.count)
            sieve = hints, meshes, rounding, room_for(len(self.centers))
            moved, reach = self._screen(rows, rounded, sieve, (self._sums, self._errors), own)
            labels = self._labels[rows]
            return moved, reach, rows[((labels < own[0]) | (labels >= own[1])) & (labels != before[rows])]

        moved, reaches, strays = zip(*pool.run(job, blocks), strict=True)
        return len(order), sum(moved), max(*reaches, self._move(np.concatenate(strays), before))
