"""Rough regions of the rows, so that a row is compared only with the clusters near its own region."""

from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.rows.tracker import by_label

MOST_REGIONS = 256  # each row names its own in a byte
BLOCK_VALUES = 2**16  # of remoteness, which then stay in the cache


@np.errstate(over="ignore", invalid="ignore")
def remoteness(middles: Array, means: Array) -> Array:
    """For each region and mean: 0 if it is the mean's nearest region, and 1 if it is as far as most.

    So a far-flung mean still has its regions, as it would not if each region took its nearest means.
    """
    squares = -2 * middles @ means.T
    squares += np.vecdot(middles, middles)[:, None]
    squares -= squares.min(axis=0)
    return np.divide(squares, squares.mean(axis=0), out=squares)


class Regions(NamedTuple):
    labels: Array
    """Each row's, as a byte."""
    middles: Array
    reach: float
    """The greatest remoteness at which a cluster is near."""

    def in_order(self, positions: Array) -> Array:
        return positions.take(by_label(self.labels.take(positions), len(self.middles)))

    def marks(self, means: Array) -> Array:
        """For each region and mean, 1 if they are near. No region is left without one."""
        result = np.empty((len(self.middles), len(means)), np.uint8)

        def job(span: slice) -> None:
            found = remoteness(self.middles, means[span])
            result[:, span] = ~(found > np.maximum(found.min(axis=1, keepdims=True), self.reach))

        pool.run(job, pool.spans(len(means), BLOCK_VALUES // len(self.middles)))
        return result
