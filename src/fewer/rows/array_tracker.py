"""K-means' pass on the array API: two matrix products for each block of rows."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.rows.base import Totals
from fewer.rows.tracker import MemoryTracker

EPSILON = float(np.finfo(np.float64).eps)


def rounding(n_columns: int) -> float:
    """A bound on the relative error of a score, with room for the two that are compared."""
    return 4 * (n_columns + 8) * EPSILON


class Prepared(NamedTuple):
    """A block of rows, and float64 copies laid out column by column, which halves the time of products."""

    values: Any
    shifted: Any
    """Columns × rows, less the typical row. A last line of halves takes in the centres' squares."""
    margins: Any
    """How far rounding may move each row's scores."""
    weighted: Any
    """Times the weights, which follow as a last column, so that one product sums both."""


class ArrayTracker(MemoryTracker):
    def __init__(self, rows: Any, n_clusters: int) -> None:
        self.rows = rows
        self._distances: Array | None = None
        self._errors: Array | None = None
        self._blocks = rows.blocks(8 * max(n_clusters, rows.shape[1]), 2**22)
        self._numbers = rows.device.put(np.arange(n_clusters), np.float64)
        self._matrix, self._stretch = np.empty((n_clusters, rows.shape[1] + 1)), 1 + rounding(rows.shape[1])

    def _prepared(self) -> Iterable[Prepared]:
        return [self.rows.prepared] if len(self._blocks) == 1 else map(self.rows.prepare, self._blocks)

    def _memberships(self, centers: Array) -> Iterator[tuple[Any, Any]]:
        """For each block: centres × rows with a 1 at each row's nearest, and the weighted rows."""
        device = self.rows.device
        negated = np.subtract(self.rows.typical, centers, out=self._matrix[:, :-1])
        np.vecdot(negated, negated, out=self._matrix[:, -1])
        matrix = device.put(self._matrix, np.float64)
        for values, shifted, margins, weighted in self._prepared():
            scores = matrix @ shifted
            ceiling = device.column_minima(scores)
            ceiling *= self._stretch
            ceiling += margins
            near = scores <= ceiling
            members = device.cast(near, np.float64)
            if device.xp.count_nonzero(near) != values.shape[0]:
                self._settle(values, device.put(centers, np.float64), members)
            yield members, weighted

    def labels_for(self, centers: Array) -> Any:
        """Each row's nearest centre, leaving the tracker as it is."""
        parts = [self._numbers @ members for members, _ in self._memberships(centers)]
        return self.rows.device.cast(self.rows.device.joined(parts), np.int32)

    def update(self, centers: Array) -> Totals:
        self.centers = centers
        return self._gathered(self._memberships(centers))

    def start_from(self, labels: Any) -> Totals:
        blocks = zip(self._blocks, self._prepared(), strict=True)
        return self._gathered((self._members(labels[span]), block.weighted) for span, block in blocks)

    def _members(self, labels: Any) -> Any:
        device = self.rows.device
        return device.cast(self._numbers[:, None] == device.cast(labels, np.float64), np.float64)

    def _gathered(self, memberships: Iterator[tuple[Any, Any]]) -> Totals:
        device, parts, totals = self.rows.device, [], None
        for members, weighted in memberships:
            parts.append(self._numbers @ members)
            totals = members @ weighted if totals is None else totals + members @ weighted
        before, self.labels = self.labels, device.cast(device.joined(parts), np.int32)
        moved = self.rows.shape[0] if before is None else int(device.xp.count_nonzero(self.labels != before))
        self._distances, self._errors, gathered = None, None, device.get(totals)
        return Totals(gathered[:, :-1], gathered[:, -1], moved)

    def _settle(self, block: Any, centers: Any, members: Any) -> None:
        """Leave one centre to each row that rounding left with several, by direct differences."""
        device, xp = self.rows.device, self.rows.device.xp
        tied = xp.sum(members, axis=0) != 1
        rows = block[tied]
        step = max(1, device.block_bytes(2**21) // (8 * centers.shape[0] * centers.shape[1]))
        gaps = (rows[span, :][:, None, :] - centers for span in pool.spans(rows.shape[0], step))
        labels = xp.concat([xp.argmin(xp.vecdot(gap, gap), axis=1) for gap in gaps])
        members[xp.broadcast_to(tied, members.shape)] = xp.reshape(self._members(labels), (-1,))

    def distances(self) -> Array:
        if self._distances is None:
            self._distances = self.rows.device.get(self.rows.squares_to(self.centers, self.labels))
        return self._distances

    def errors(self) -> Array:
        if self._errors is None:
            self._errors = super().errors()
        return self._errors
