"""Runs the kernels of Hartigan's moves over dense rows."""

import threading
from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.rows import hartigan, join, means, rounding
from fewer.kernels.rows.candidates import SPARE
from fewer.kernels.simd import LANES, aligned, padded, read_only
from fewer.rows.dense import DenseRows
from fewer.rows.dense_lens import Lens
from fewer.rows.dense_source import Source

NOWHERE = -1  # the label of a row that is in no cluster yet
# Work is reckoned in products of 8-bit values.
LEAST_JOB, MOST_JOB = 2**25, 2**30  # about 60 microseconds and two milliseconds
ROW_WORK, VALUE_WORK, GUESS_WORK = 4096, 128, 16


class Clusters(NamedTuple):
    means: Array
    """In float32, in the pricer's frame, and padded."""
    sizes: Array

    def grown(self, count: int) -> Clusters:
        """A copy with so many empty ones more."""
        return Clusters(
            padded(self.means, len(self.means) + count), np.concatenate([self.sizes, np.zeros(count)])
        )


class Ledger(NamedTuple):
    """What is kept for each row."""

    weights: Array
    lists: Array
    """Its cluster, and then the rivals: those that seemed cheapest when all were last looked at."""

    @classmethod
    def of(cls, weights: Array) -> Ledger:
        lists = aligned((len(weights), hartigan.SLOTS), np.int32)
        lists.fill(0)
        lists[:, 0] = NOWHERE
        return cls(read_only(weights), lists)

    @property
    def labels(self) -> Array:
        return self.lists[:, 0]


class Bids(NamedTuple):
    """For some rows: where each is and where it would cost least, and both costs for a unit of weight."""

    sources: Array
    targets: Array
    savings: Array
    costs: Array


class _Scratch(threading.local):
    def __init__(self, n_columns: int, n_directions: int) -> None:
        self.parts = hartigan.scratch_for(n_columns, n_directions)


class Pricer:
    """Finds cheap clusters for rows, among many, by looking first through a lens."""

    def __init__(self, source: Source, origin: Array, scale: float, lens: Lens) -> None:
        self.source, self.lens, self._n_columns = source, lens, len(origin)
        self._frame = source.frame(origin, scale)
        self._scratch, self._width = _Scratch(len(origin), lens.count), len(self._frame[0])
        self._no_sketch = self._sketch(self.no_clusters(), 1)

    @classmethod
    def of(cls, rows: DenseRows, lens: Lens) -> Pricer:
        return cls(rows.source, rows.typical, rows.unit_scale, lens)

    def no_clusters(self) -> Clusters:
        return Clusters(np.zeros((0, self._width), np.float32), np.zeros(0))

    def centers(self, clusters: Clusters) -> Array:
        """The means in the rows' own units."""
        (origin, scale), columns = self._frame, slice(self._n_columns)
        return np.divide(clusters.means[:, columns], scale[0], dtype=np.float64) + origin[columns]

    def bid(
        self,
        positions: Array,
        ledger: Ledger,
        clusters: Clusters,
        guessed_weight: float | None,
        nearby: tuple[Array, Array] | None = None,
    ) -> Bids:
        """Label those rows with the cheapest clusters on their lists.

        Given a weight, the lists are first made afresh, by guessing as if each row had that.
        `nearby` holds each row's region, and marks the only clusters to be guessed for each region.
        """
        sketch = self._no_sketch if guessed_weight is None else self._sketch(clusters, guessed_weight)
        bids = Bids(*np.empty((2, len(positions)), np.int32), *np.empty((2, len(positions)), np.float32))
        regions, marks = nearby or (np.empty(0, np.uint8), np.ones((1, len(sketch[1])), np.uint8))

        def job(span: slice) -> None:
            start, tried = span.start, np.empty(marks.shape[1] + SPARE, np.uint32)
            guide = self.lens.directions, sketch, (regions, marks, tried)
            given = tuple(ledger), self._frame, guide, tuple(clusters)
            for piece in self.source.pieces(positions[span]):
                hartigan.price(piece, *given, tuple(part[start:] for part in bids), self._scratch.parts)
                start += len(piece[1])

        guesses = int(np.count_nonzero(marks)) // len(marks)
        work = ROW_WORK + VALUE_WORK * self._width + guesses * (GUESS_WORK + (self.lens.count or self._width))
        length = min(max(len(positions) // (3 * pool.thread_count()), LEAST_JOB // work), MOST_JOB // work)
        pool.run(job, pool.spans(len(positions), LANES * (1 + length // LANES)))
        return bids

    @np.errstate(over="ignore", invalid="ignore")
    def _sketch(self, clusters: Clusters, weight: float) -> tuple[Array, ...]:
        """The means in 8 bits, and the factors that turn a product with them into a cost for that weight."""
        packed, steps, lengths, _ = rounding.rounded(self.lens.view(clusters.means))
        shares = (clusters.sizes / (clusters.sizes + weight)).astype(np.float32)
        slopes, floats = (
            (-2 * shares * steps, clusters.means[:0]) if self.lens.rounds else (-2 * shares, clusters.means)
        )
        return packed, slopes, shares * lengths**2, shares, floats

    def move(self, positions: Array, bids: Bids, ledger: Ledger, clusters: Clusters) -> float:
        """Update the clusters for bids of rows that were all in one, or all in none.

        A cluster's last row stays. Return the share of the rows' cost that the moves gain.
        """
        movers, sizes, gain, cost = np.arange(len(positions), dtype=np.uint32), clusters.sizes, 1.0, 0.0
        if bids.sources[0] != NOWHERE:
            count, gain, cost = means.admit(
                positions, tuple(bids), tuple(ledger), sizes, sizes.copy(), movers
            )
            movers = movers[:count]

        def job(own: slice) -> None:
            rows, pulled, shares = (np.empty(2 * len(movers) + 1, kind) for kind in ("u4", "u4", "f4"))
            given = positions, tuple(bids), movers, ledger.weights, sizes, (own.start, own.stop)
            for piece in self.source.pieces(rows[: means.list_pulls(*given, (rows, pulled, shares))]):
                means.pull_means(piece, pulled, shares, self._frame, clusters.means)
                pulled, shares = pulled[len(piece[1]) :], shares[len(piece[1]) :]

        jobs = min(pool.thread_count(), 1 + len(movers) * VALUE_WORK * self._width // LEAST_JOB)
        pool.run(job, pool.spans(len(sizes), -(-len(sizes) // jobs)))
        return gain / (gain + cost or 1.0)


def joined(clusters: Clusters, count: int, lens: Lens) -> tuple[Clusters, Array]:
    """Join clusters by Ward's measure until `count` are left, and say which of those each is in."""
    homes = np.arange(len(clusters.sizes), dtype=np.int32)
    while len(clusters.sizes) > count:
        own, ledger = np.arange(len(clusters.sizes), dtype=np.uint32), Ledger.of(clusters.sizes)
        ledger.labels[:] = own  # as a row, each is alone in its cluster, and so bids for another
        pricer = Pricer(Source(clusters.means, np.dtype("f4")), np.zeros(clusters.means.shape[1]), 1, lens)
        queue = join.queue_of(pricer.bid(own, ledger, clusters, 0).costs * clusters.sizes)
        join.join(tuple(clusters), ledger.lists, queue, len(own) - count, into := own.copy(), own.copy())
        kept = into == own
        clusters = Clusters(clusters.means[kept], clusters.sizes[kept]).grown(0)
        homes = (kept.cumsum(dtype=np.int32) - 1)[into[homes]]
    return clusters, homes
