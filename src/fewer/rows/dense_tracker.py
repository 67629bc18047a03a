"""Runs the K-means kernels over a dense array."""

import math
from functools import partial

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows import coarse
from fewer.kernels.rows import relabel as kernels
from fewer.kernels.simd import LANES, read_only
from fewer.rows.base import Totals
from fewer.rows.memory import MemoryRows
from fewer.rows.tracker import MovingSumsTracker

# Work is reckoned in rough CPU cycles, and never from the clock, so that blocks repeat.
LEAST_BLOCK_CYCLES = 400_000  # less is not worth waking a thread for
MOST_BLOCK_CYCLES = 200_000_000  # more would delay Ctrl-C
OWN_SUMS_BYTES = 2**17  # larger sums are not copied for each block, but moved in a pass of their own
SHARP_COLUMNS = 32  # with fewer, float32 leaves too few rows unsure to matter
KEPT_DISTANCES = 2**18  # for up to this many rows, they cost nothing to keep in case they are wanted
NO_DISTANCES = np.empty(0)
NO_WEIGHTS, NO_SUMS = read_only(np.empty(0)), np.empty((0, 0))


def _blocks(n_rows: int, expected_cycles: float, worst_cycles: float) -> list[slice]:
    """Few blocks for little work, and more, in powers of two, as it grows."""
    units = expected_cycles / LEAST_BLOCK_CYCLES
    count = 2 ** int(math.log2(max(1, min(units, 2 * math.sqrt(units), 128))))
    count = max(count, math.ceil(worst_cycles / MOST_BLOCK_CYCLES))
    return pool.spans(n_rows, -(-n_rows // (count * LANES)) * LANES)


class DenseTracker(MovingSumsTracker):
    def __init__(self, rows: MemoryRows, values: Array, n_clusters: int) -> None:
        super().__init__(rows, n_clusters)
        self._values, self._labels = read_only(values), self.labels.view(np.uint32)
        self._weights = NO_WEIGHTS if rows.weights is None else read_only(rows.weights)
        self._slack = np.zeros(len(values), np.float32)
        self._due = len(values)
        self._bounded: Array | None = None  # the centres for which the slack holds
        self._measured: tuple[Array, float] | None = None
        self._distances = NO_DISTANCES
        # A power of two that brings the rows near 1, so that float32 holds their squares.
        spread = float(rows.spread.max())
        self._scale = 2.0 ** -min(max(math.frexp(spread)[1], -120), 120)
        self._exact = np.promote_types(values.dtype, np.float32)  # holds every value

    def update(self, centers: Array) -> Totals:
        return self._totals(self.relabel(centers))

    def relabel(self, centers: Array, *, keep_sums: bool = True) -> int:
        (n_rows, n_columns), n_clusters = self._values.shape, len(centers)
        frame = self._origin(centers).astype(self._exact), np.array([self._scale], self._exact)
        screened, drift = self._screened(centers, frame[0]), self._drift(centers)
        rounded = coarse.rounded(*screened[1:]) if coarse.pays(n_rows, n_columns, n_clusters) else None
        self.centers = self._bounded = centers
        self._measured, self._distances = None, NO_DISTANCES
        own_sums = keep_sums and self._sums.nbytes <= OWN_SUMS_BYTES
        before = self._labels.copy() if keep_sums and not own_sums else None

        def job(span: slice) -> Array:
            due = np.empty(span.stop - span.start, np.uint32)
            due = due[: kernels.due_rows(self._labels, self._slack, drift, span.start, span.stop, due)]
            tally = np.zeros(2 + own_sums * self._sums.size)
            sums = tally[2:].reshape(self._sums.shape) if own_sums else NO_SUMS
            moved = kernels.relabel(
                *(self._values, self._weights, due, frame, screened),
                rounded and (rounded, coarse.scratch_for(n_columns, n_clusters)),
                *(self._labels, self._slack, sums, kernels.scratch_for(n_columns, n_clusters)),
            )
            tally[:2] = len(due), moved if moved >= 0 else np.nan
            return tally

        row_cycles = 20 + n_columns + n_clusters * (n_columns + 5) / 32
        expected = 3 * n_rows + self._due * row_cycles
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

    def _origin(self, centers: Array) -> Array:
        """The point to measure from. The screens are sharpest about the centres' mean, outliers aside."""
        typical, spread = self.rows.typical, self.rows.spread
        if centers.shape[1] < SHARP_COLUMNS:
            return typical
        mean = centers.mean(axis=0)
        return mean if np.sum((mean - typical) ** 2) < spread @ spread else typical

    def _screened(self, centers: Array, origin: Array) -> tuple[Array, Array, Array]:
        """The centres as the kernel takes them, with a last one that is never the nearest."""
        negated = np.zeros((len(centers) + 1, centers.shape[1]), np.float32)
        half_squares = np.full(len(negated), np.inf, np.float32)
        with np.errstate(over="ignore"):  # a centre beyond float32's range is settled in float64
            moved = origin - centers
            np.multiply(moved, self._scale, out=negated[:-1])
            half_squares[:-1] = np.vecdot(moved, moved) * (self._scale**2 / 2)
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

    def _move(self, positions: Array, sources: Array) -> None:
        """Threads share out the clusters, not the rows, so each sum is made in one order."""
        n_clusters, n_columns = self._sums.shape
        for span in pool.spans(len(positions), 1 + MOST_BLOCK_CYCLES // n_columns):
            listed = positions[span].astype(np.uint32)
            shares = min(pool.thread_count(), 1 + len(listed) * n_columns // LEAST_BLOCK_CYCLES)
            move = partial(
                kernels.move_rows,
                self._values,
                self._weights,
                listed,
                sources.view(np.uint32),
                self._labels,
                self._sums,
            )
            pool.run(
                move, [(own.start, own.stop) for own in pool.spans(n_clusters, -(-n_clusters // shares))]
            )

    def _measure(self, keep_distances: bool) -> tuple[Array, float]:
        (n_rows, n_columns), centers = self._values.shape, read_only(self.centers)
        self._distances = distances = np.empty(n_rows) if keep_distances else NO_DISTANCES

        def job(span: slice) -> tuple[Array, float]:
            errors, block = (
                np.zeros(len(centers)),
                (self._values[span], self._weights[span], self._labels[span]),
            )
            return errors, kernels.measure(*block, centers, distances[span], errors)

        cycles = n_rows * (8 + n_columns / 2)
        errors, reaches = zip(*pool.run(job, _blocks(n_rows, cycles, cycles)), strict=True)
        self._measured = sum(errors[1:], errors[0]), max(reaches)
        return self._measured

    def distances(self) -> Array:
        if self._distances is NO_DISTANCES:
            self._measure(keep_distances=True)
        return self._distances

    def errors(self) -> Array:
        return (self._measured or self._measure(len(self._values) <= KEPT_DISTANCES))[0]

    def reach(self) -> float:
        return (self._measured or self._measure(len(self._values) <= KEPT_DISTANCES))[1]
