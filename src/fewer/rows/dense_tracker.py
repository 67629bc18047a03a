"""Runs the K-means kernels over a dense array."""

import math
import threading
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows import coarse, direct, follow, relabel, rounding, tally
from fewer.kernels.simd import LANES, padded, read_only
from fewer.rows.base import Totals
from fewer.rows.dense_rings import Rings, ring_count
from fewer.rows.dense_source import Source
from fewer.rows.memory import MemoryRows
from fewer.rows.tracker import MovingSumsTracker

# Work is reckoned in rough CPU cycles, and never from the clock, so that blocks repeat.
LEAST_BLOCK_CYCLES = 400_000  # less is not worth waking a thread for
MOST_BLOCK_CYCLES = 200_000_000  # more would delay Ctrl-C
OWN_SUMS_BYTES = 2**17  # larger sums are not copied for each block, but moved in a pass of their own
MOST_DOUBT = 1e-9  # of a cluster's error: beyond it, the error is measured afresh
NO_WEIGHTS, NO_DISTANCES, NO_TALLY = read_only(np.empty(0)), np.empty(0), (np.empty((0, 0)), np.empty(0))


def _blocks(n_rows: int, expected_cycles: float, worst_cycles: float) -> list[slice]:
    """Few blocks for little work, and more, in powers of two, as it grows."""
    units = expected_cycles / LEAST_BLOCK_CYCLES
    if units < 2 and worst_cycles < MOST_BLOCK_CYCLES:
        return [slice(0, n_rows)]
    count = 2 ** int(math.log2(max(1, min(units, 2 * math.sqrt(units), 128))))
    count = max(count, math.ceil(worst_cycles / MOST_BLOCK_CYCLES))
    return pool.spans(n_rows, -(-n_rows // (count * LANES)) * LANES)


class _Scratch(threading.local):
    """Working space, which each thread makes for itself when it first asks."""

    def __init__(self, n_columns: int, n_clusters: int, is_coarse: bool) -> None:
        self.plain = relabel.scratch_for(n_columns, n_clusters)
        self.coarse = coarse.scratch_for(n_columns, n_clusters) if is_coarse else None


class DenseTracker(MovingSumsTracker):
    """Keeps the clusters' errors as it does their sums, so that the inertia needs no pass of its own."""

    def __init__(self, rows: MemoryRows, source: Source, n_clusters: int) -> None:
        super().__init__(rows, n_clusters)
        n_rows, n_columns = rows.shape
        self._source, self._weights = source, NO_WEIGHTS if rows.weights is None else read_only(rows.weights)
        self._labels, self._slack = self.labels.view(np.uint32), np.zeros(n_rows, np.float32)
        self._due = n_rows
        self._errors, self._doubts = np.zeros((2, n_clusters))
        self._distances: Array | None = None
        self._reach: float | None = None
        self._rings: Rings | None = None
        self.centers = read_only(np.zeros((n_clusters, n_columns)))
        self._frame = source.frame(rows.typical, rows.unit_scale)
        self._few = padded(self.centers, n_clusters) if direct.pays(n_columns, n_clusters) else None
        # With a last centre that is never the nearest, and a last drift for rows in no cluster.
        self._screened = (
            np.zeros((n_clusters + 1, n_columns), np.float32),
            np.empty(n_clusters + 1, np.float32),
        )
        self._screened[1][-1], self._drift = np.inf, np.zeros(n_clusters + 1, np.float32)
        self._scratch = _Scratch(n_columns, n_clusters, coarse.pays(n_rows, n_columns, n_clusters))

    def update(self, centers: Array) -> Totals:
        return self._totals(self.relabel(centers, keep_tally=True))

    def relabel(self, centers: Array, *, keep_tally: bool, measure: bool = False) -> int:
        """Set the labels, and return how many changed. The first call can `measure` rows as it reads them."""
        rows, (n_rows, n_columns), centers = self.rows, self.rows.shape, read_only(centers)
        follow.shift_errors(self.centers, centers, self._sums, self._peaks, self._errors, self._doubts)
        follow.drift_between(self.centers, centers, rows.unit_scale, self._drift)
        follow.frame_centers(centers, rows.typical, rows.squared_spread, self._frame, self._screened)
        negated, half_squares = self._screened
        if self._few is not None:
            np.negative(negated[:-1], out=self._few[:, :n_columns])
        rounded = (
            rounding.rounded(negated) if self._scratch.coarse and half_squares[:-1].max() < 1e30 else None
        )
        self.centers, self._distances = centers, np.empty(n_rows) if measure else None
        are_placed = self._labels[0] < len(centers)  # all rows are in clusters, or none is yet
        count = ring_count(self._due, n_columns, len(centers)) if are_placed else 0
        self._rings = Rings(centers, rows.unit_scale, count) if count else None
        row_cycles = 20 + n_columns + len(centers) * (n_columns + 5) / 32
        blocks = _blocks(n_rows, 2 * n_rows + self._due * row_cycles, n_rows * row_cycles)
        self._due, moved, reach = self._relabel_blocks(blocks, rounded, keep_tally)
        self._reach = reach if keep_tally and moved == n_rows else None
        return moved

    def _relabel_blocks(self, blocks: list[slice], rounded: Any, keep_tally: bool) -> tuple[int, int, float]:
        if len(blocks) == 1:
            return self._relabel(blocks[0], rounded, (self._sums, self._errors) if keep_tally else NO_TALLY)
        by_block = keep_tally and self._sums.nbytes <= OWN_SUMS_BYTES
        before = self._labels.copy() if keep_tally and not by_block else None

        def job(span: slice) -> tuple[tuple[int, int, float], tuple[Array, Array]]:
            own = (np.zeros(self._sums.shape), np.zeros(len(self._sums))) if by_block else NO_TALLY
            return self._relabel(span, rounded, own), own

        due, moved, reach = 0, 0, 0.0
        for found, (sums, errors) in pool.results(job, blocks, 8 + by_block * self._sums.nbytes):
            due, moved, reach = due + found[0], moved + found[1], max(reach, found[2])
            if by_block:
                self._sums += sums
                self._errors += errors
        if before is not None:
            reach = self._move(np.flatnonzero(before != self._labels), before)
        return due, moved, reach

    def _relabel(self, span: slice, rounded: Any, own_tally: Any) -> tuple[int, int, float]:
        """For one block: how many rows were looked at, how many moved, and the farthest of those."""
        marks, due = (self._labels, self._slack), np.empty(span.stop - span.start, np.uint32)
        due = due[: follow.due_rows(*marks, self._drift, span.start, span.stop, due)]
        unsure = self._rings.unsure(self._source, due, marks) if self._rings else due
        return len(due), *self._screen(unsure, rounded, None, own_tally, (0, len(own_tally[0])))

    def _screen(self, due: Array, rounded: Any, sieve: Any, own_tally: Any, kept: Any) -> tuple[int, float]:
        screens = (
            (self.centers, *self._screened),
            self._few,
            rounded and (rounded, self._scratch.coarse),
            sieve,
        )
        marks = self._labels, self._slack, NO_DISTANCES if self._distances is None else self._distances
        given = self._weights, self._frame, *screens, marks, own_tally, kept
        moved, reach = 0, 0.0
        for piece in self._source.pieces(due):
            found = relabel.relabel(piece, *given, self._scratch.plain)
            if found[0] < 0:
                self.rows.refuse_non_finite()
            moved, reach = moved + found[0], max(reach, found[1])
        return moved, reach

    def start_from(self, labels: Array) -> Totals:
        self._errors[:], self._doubts[:] = 0, 0
        return super().start_from(labels)

    def _move(self, positions: Array, sources: Array) -> float:
        """Threads share out the clusters, not the rows, so each sum is made in one order."""
        (n_clusters, n_columns), reach = self._sums.shape, 0.0
        ways, kept = (sources.view(np.uint32), self._labels), (self._sums, self._errors)
        for span in pool.spans(len(positions), 1 + MOST_BLOCK_CYCLES // n_columns):
            listed = positions[span].astype(np.uint32)

            def job(own: slice, listed: Array = listed) -> float:
                given = self._weights, ways, self.centers, kept, (own.start, own.stop)
                return max(tally.move_rows(piece, *given) for piece in self._source.pieces(listed))

            shares = min(pool.thread_count(), 1 + len(listed) * n_columns // LEAST_BLOCK_CYCLES)
            reach = max(reach, *pool.run(job, pool.spans(n_clusters, -(-n_clusters // shares))))
        return reach

    def distances(self) -> Array:
        if self._distances is None:
            self._distances = self._measured(np.arange(self.rows.shape[0], dtype=np.uint32))
        return self._distances

    def _measured(self, positions: Array) -> Array:
        """An array for all rows, which holds the squared distances of those."""
        distances, cycles = np.empty(self.rows.shape[0]), len(positions) * (8 + self.rows.shape[1] / 2)

        def job(span: slice) -> None:
            for piece in self._source.pieces(positions[span]):
                tally.measure(piece, self._labels, self.centers, distances)

        pool.run(job, _blocks(len(positions), cycles, cycles))
        return distances

    def errors(self) -> Array:
        are_sure = (self._doubts <= MOST_DOUBT * self._errors) & (self._errors < np.inf)
        if np.count_nonzero(are_sure) < len(are_sure):  # often only the clusters of lone far rows
            doubted = ~are_sure
            positions = np.flatnonzero(doubted[self._labels]).astype(np.uint32)
            costs = (self._measured(positions) if self._distances is None else self._distances)[positions]
            costs *= self._weights[positions] if len(self._weights) else 1
            self._errors[doubted] = np.bincount(self.labels[positions], costs, len(doubted))[doubted]
            self._doubts[doubted] = 0
        return self._errors.copy()

    def reach(self) -> float:
        return super().reach() if self._reach is None else self._reach
