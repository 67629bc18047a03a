"""Runs the K-means kernels over a dense array."""

import math
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows import relabel as kernels
from fewer.kernels.simd import LANES, read_only
from fewer.rows.base import Totals
from fewer.rows.memory import MemoryRows, MemoryTracker

# Work is reckoned in rough CPU cycles, and never from the clock, so that blocks repeat.
LEAST_BLOCK_CYCLES = 400_000  # less is not worth waking a thread for
MOST_BLOCK_CYCLES = 200_000_000  # more would delay Ctrl-C
OWN_SUMS_CLUSTERS = 512  # above this, moving rows is slight beside labelling them, and is done afterwards
NO_WEIGHTS, NO_SUMS, NO_NEIGHBORS = read_only(np.empty(0)), np.empty((0, 0)), np.empty((0, 0), np.uint32)


def _blocks(n_rows: int, expected_cycles: float, worst_cycles: float) -> list[slice]:
    """Few blocks for little work, and more, in powers of two, as it grows."""
    units = expected_cycles / LEAST_BLOCK_CYCLES
    count = 2 ** int(math.log2(max(1, min(units, 2 * math.sqrt(units), 128))))
    count = max(count, math.ceil(worst_cycles / MOST_BLOCK_CYCLES))
    return pool.spans(n_rows, -(-n_rows // (count * LANES)) * LANES)


class DenseTracker(MemoryTracker):
    uses_neighbors = True

    def __init__(self, rows: MemoryRows, values: Array, n_clusters: int) -> None:
        self.rows, self._values = rows, read_only(values)
        self._weights = NO_WEIGHTS if rows.weights is None else read_only(rows.weights)
        self._labels = np.full(len(values), n_clusters, np.uint32)  # no cluster yet
        self._slack = np.zeros(len(values), np.float32)
        self._sums = np.zeros((n_clusters, values.shape[1] + 1))
        self._peaks = np.zeros(n_clusters)
        self._due = len(values)
        self._bounded: Array | None = None  # the centres for which the slack holds
        self._measured: tuple[Array, Array] | None = None
        self.labels = self._labels.view(np.int32)
        # A power of two that brings the rows near 1, so that float32 holds their squares.
        spread = float((rows.probe[-2] - rows.probe[1]).max())
        self._scale = 2.0 ** -min(max(math.frexp(spread)[1], -120), 120)
        exact = np.float64 if values.dtype == np.float64 else np.float32
        self._frame = rows.typical.astype(exact), np.array([self._scale], exact)

    def start_from(self, labels: Array) -> None:
        self._labels[:] = labels
        self._add_up()

    def update(self, centers: Array, neighbors: Array | None = None) -> Totals:
        moved = self.relabel(centers, neighbors)
        # Moving out a huge row or weight leaves its rounding error behind. Then add up afresh.
        sizes = np.abs(self._sums).max(axis=1)
        if (sizes < 1e-6 * self._peaks).any():
            self._add_up()
        else:
            np.maximum(self._peaks, sizes, out=self._peaks)
        return Totals(self._sums[:, :-1], self._sums[:, -1], moved)

    def relabel(self, centers: Array, neighbors: Array | None = None, *, keep_sums: bool = True) -> int:
        (n_rows, n_columns), n_clusters = self._values.shape, len(centers)
        screened, drift = self._screened(centers), self._drift(centers)
        self.centers, self._measured = centers, None
        self._bounded = centers if neighbors is None else None
        own_sums = keep_sums and n_clusters <= OWN_SUMS_CLUSTERS
        before = self._labels.copy() if keep_sums and not own_sums else None
        order = None if neighbors is None else _by_cluster(self._labels, n_clusters)

        def job(span: slice) -> Array:
            if order is None:
                due = np.empty(span.stop - span.start, np.uint32)
                due = due[: kernels.due_rows(self._labels, self._slack, drift, span.start, span.stop, due)]
            else:
                due = order[span]
            partial = np.zeros(2 + own_sums * self._sums.size)
            sums = partial[2:].reshape(self._sums.shape) if own_sums else NO_SUMS
            moved = kernels.relabel(
                *(self._values, self._weights, due, self._frame, screened),
                *(NO_NEIGHBORS if neighbors is None else neighbors, self._labels, self._slack, sums),
                kernels.scratch_for(n_columns, n_clusters),
            )
            partial[:2] = len(due), moved if moved >= 0 else np.nan
            return partial

        tried = n_clusters if neighbors is None else min(n_clusters, 2 * neighbors.shape[1])
        row_cycles = 20 + n_columns + tried * (n_columns + 5) / 32
        expected = 3 * n_rows + (self._due if order is None else n_rows) * row_cycles
        total = pool.fold(
            job, _blocks(n_rows, expected, n_rows * row_cycles), 8 + own_sums * self._sums.nbytes
        )
        if math.isnan(total[1]):
            self.rows.refuse_non_finite()
        if own_sums:
            self._sums += total[2:].reshape(self._sums.shape)
        elif before is not None:
            self._move(np.flatnonzero(before != self._labels), before)
        self._due = int(total[0])
        return int(total[1])

    def _screened(self, centers: Array) -> tuple[Array, Array, Array]:
        """The centres as the kernel takes them, with a last one that is never the nearest."""
        negated = np.zeros((len(centers) + 1, centers.shape[1]), np.float32)
        half_squares = np.full(len(negated), np.inf, np.float32)
        with np.errstate(over="ignore"):  # a centre beyond float32's range is settled in float64
            moved = self.rows.typical - centers
            moved *= self._scale
            negated[:-1] = moved
            half_squares[:-1] = np.vecdot(moved, moved) / 2
        return read_only(centers), negated, half_squares

    def _drift(self, centers: Array) -> Array:
        """How much slack each cluster's rows lose: its centre's step, plus the longest step of another."""
        drift = np.full(len(centers) + 1, np.inf, np.float32)
        if self._bounded is not None:
            gaps = centers - self._bounded
            steps = np.minimum(np.sqrt(np.vecdot(gaps, gaps)) * (self._scale * (1 + 1e-6)), 1e38)
            longest = steps.argmax()
            drift[:-1] = steps + steps[longest]
            own, steps[longest] = steps[longest], 0
            drift[longest] = own + steps.max()
        return drift

    def _move(self, rows: Array, sources: Array) -> None:
        for span in pool.spans(len(rows), 1 + MOST_BLOCK_CYCLES // self._values.shape[1]):
            listed = rows[span].astype(np.uint32)
            kernels.move_rows(self._values, self._weights, listed, sources, self._labels, self._sums)

    def _add_up(self) -> None:
        self._sums[:] = 0
        self._move(np.arange(len(self._labels)), np.full_like(self._labels, len(self._sums)))
        self._peaks = np.abs(self._sums).max(axis=1)

    def _measure(self) -> tuple[Array, Array]:
        if self._measured is None:
            (n_rows, n_columns), centers = self._values.shape, read_only(self.centers)
            distances = np.empty(n_rows)

            def job(span: slice) -> Array:
                errors = np.zeros(len(centers))
                block = self._values[span], self._weights[span], self._labels[span]
                kernels.measure(*block, centers, distances[span], errors)
                return errors

            cycles = n_rows * (8 + n_columns / 2)
            self._measured = distances, pool.fold(job, _blocks(n_rows, cycles, cycles), 8 * len(centers))
        return self._measured

    def distances(self) -> Array:
        return self._measure()[0]

    def errors(self) -> Array:
        return self._measure()[1]


def _by_cluster(labels: Array, n_clusters: int) -> Any:
    """Row numbers, cluster by cluster. NumPy sorts 16-bit keys in linear time."""
    keys = labels.astype(np.uint16) if n_clusters < 2**16 else labels
    return np.argsort(keys, kind="stable").astype(np.uint32)
