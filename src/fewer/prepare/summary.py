"""What the steps need to know about columns that may have blanks, gathered in one pass."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.io.blocks import each_block


@dataclass(frozen=True)
class Summary:
    """One entry for each column. `+` merges two."""

    counts: Array
    sums: Array
    least: Array
    least_positive: Array
    greatest: Array

    def __add__(self, other: Summary) -> Summary:
        return Summary(
            self.counts + other.counts,
            self.sums + other.sums,
            np.fmin(self.least, other.least),
            np.fmin(self.least_positive, other.least_positive),
            np.fmax(self.greatest, other.greatest),
        )

    @property
    def means(self) -> Array:
        return self.sums / np.maximum(self.counts, 1)


def summarize(X: Any) -> Summary:
    return reduce(add, each_block(X, lambda block, _: _of_block(block)))


def _of_block(block: Any) -> Summary:
    if not isinstance(block, np.ndarray):
        least_positive = np.full(block.shape[1], np.inf)
        np.minimum.at(least_positive, block.indices, np.where(block.data > 0, block.data, np.inf))
        least, greatest = (ends.toarray().ravel() for ends in (block.min(axis=0), block.max(axis=0)))
        sums = np.asarray(block.sum(axis=0)).ravel()
        return Summary(np.full(block.shape[1], block.shape[0]), sums, least, least_positive, greatest)
    columns = np.ascontiguousarray(block.T, np.float64)  # NumPy is slow down the rows of a narrow array
    return Summary(
        np.count_nonzero(columns == columns, axis=1),
        np.nansum(columns, axis=1),
        np.fmin.reduce(columns, axis=1),
        np.where(columns > 0, columns, np.inf).min(axis=1),
        np.fmax.reduce(columns, axis=1),
    )
