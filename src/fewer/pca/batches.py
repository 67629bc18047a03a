"""What `partial_fit` keeps of the batches that it has seen."""

from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.pca.solvers import require_scatter_memory
from fewer.rows.base import Moments, Rows
from fewer.rows.choose import as_rows
from fewer.rows.memory import MemoryRows


@dataclass(frozen=True)
class Batches:
    """A scatter matrix, and the rows that are not in it yet.

    Merging two matrices costs as much as adding hundreds of rows to one. So short batches wait until
    there are as many rows as columns, which at most doubles the memory.
    """

    merged: Moments | None = None
    waiting: tuple[tuple[Array, Array], ...] = ()
    """The values and weights of each short batch."""
    n_waiting: int = 0

    @property
    def is_empty(self) -> bool:
        return self.merged is None and not self.waiting

    def added(self, rows: Rows) -> Batches:
        n_rows, n_columns = rows.shape
        require_scatter_memory(n_columns)
        if n_rows >= n_columns or not (isinstance(rows, MemoryRows) and rows.device.is_host):
            return Batches(self._with(rows), self.waiting, self.n_waiting)
        values = rows.take(np.arange(n_rows))  # a copy, since the caller may fill its array again
        if not np.isfinite(np.vdot(values, values)):
            rows.refuse_non_finite()
        weights = np.ones(n_rows) if rows.weights is None else rows.weights.copy()
        more = Batches(self.merged, (*self.waiting, (values, weights)), self.n_waiting + n_rows)
        return more if more.n_waiting < n_columns else Batches(more.moments())

    def moments(self) -> Moments:
        """Of all the rows."""
        if not self.waiting:
            assert self.merged is not None
            return self.merged
        values, weights = map(np.concatenate, zip(*self.waiting, strict=True))
        return self._with(as_rows(values, None if (weights == 1).all() else weights))

    def _with(self, rows: Rows) -> Moments:
        moments = rows.scatter(precise=True)
        return moments if self.merged is None else self.merged + moments
