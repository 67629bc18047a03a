"""Giving rows their nearest centre, a block at a time or, for a service, one at a time."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kmeans.result import KMeansResult
from fewer.prepare.steps import Normalize
from fewer.rows.choose import as_rows

MANY_CENTER_VALUES = 1 << 14


class Labeller:
    """Called with rows, it returns their clusters and their squared distances."""

    def __init__(self, kmeans: KMeansResult) -> None:
        self._centers, self._metric = kmeans.centers, kmeans.metric

    def __call__(self, X: Any) -> Sequence[Array]:
        from fewer.kmeans.predict import nearest

        rows, centers = as_rows(X), self._centers
        if (
            not isinstance(X, np.ndarray)
            or X.shape != (1, centers.shape[1])
            or centers.size < MANY_CENTER_VALUES
        ):
            return nearest(centers, rows, self._metric)
        # For one row, laying out every centre for the exact search would be nearly all of the time.
        shortlist = self._shortlist(Normalize("length").apply(X)[0] if self._metric == "cosine" else X[0])
        labels, squares = nearest(centers[shortlist], rows, self._metric)
        return shortlist[labels].astype(labels.dtype), squares

    @cached_property
    def _half_squares(self) -> Array:
        return np.square(self._centers, dtype=np.float64).sum(axis=1) / 2

    def _shortlist(self, row: Array) -> Array:
        """The centres that one quick product cannot rule out, given the most that it can be off by."""
        with np.errstate(all="ignore"):
            scores = self._half_squares - self._centers @ row.astype(self._centers.dtype)
            limits = np.finfo(self._centers.dtype)
            sizes = np.sqrt(2 * self._half_squares.max()) * np.linalg.norm(row.astype(np.float64))
            margin = (
                2
                * (len(row) + 4)
                * (float(limits.eps) * (sizes + self._half_squares.max()) + float(limits.tiny))
            )
        if not np.isfinite(scores).all():
            return np.arange(len(scores))
        return np.flatnonzero(scores <= scores.min() + margin)
