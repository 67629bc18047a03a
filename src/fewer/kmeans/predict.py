"""Using centres on rows."""

from typing import Any, cast

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.rows.array import ArrayRows
from fewer.rows.base import Nearest, Rows
from fewer.rows.choose import for_clusters
from fewer.rows.dense import DenseRows
from fewer.rows.device import to_host
from fewer.rows.memory import MemoryRows

METRICS = ("euclidean", "cosine")


def in_metric[AnyRows: Rows](rows: AnyRows, metric: str) -> AnyRows:
    """The rows on which Euclidean distance ranks centres as `metric` does."""
    if metric not in METRICS:
        raise InputError(f"metric={metric!r} is not one of {', '.join(METRICS)}.")
    if metric == "euclidean":
        return rows
    if isinstance(rows, ArrayRows) and rows.device.is_host and rows.values.itemsize <= 2:
        # float32 holds more digits than such values have, and is quicker.
        return cast(AnyRows, type(rows)(rows.values, rows.weights, np.float32).normalized())
    return rows.normalized()


def _prepared(centers: Array, rows: Rows, metric: str) -> Rows:
    if rows.shape[1] != centers.shape[1]:
        raise InputError(f"The data has {rows.shape[1]} columns, but the centres have {centers.shape[1]}.")
    return in_metric(for_clusters(rows, len(centers)), metric)


def nearest(centers: Array, rows: Rows, metric: str = "euclidean") -> Nearest:
    """Each row's nearest centre and the squared distance, which for cosine is 2 - 2 cos."""
    return _prepared(centers, rows, metric).nearest(centers)


def labels(centers: Array, rows: Rows, metric: str = "euclidean") -> Any:
    """Each row's nearest centre alone, which saves a pass."""
    return _prepared(centers, rows, metric).labels(centers)


def distances(centers: Array, rows: Rows, metric: str = "euclidean") -> Any:
    """Rows × centres: every distance, not squared."""
    return _prepared(centers, rows, metric).distances_to(centers)


def inertia(centers: Array, rows: Rows, metric: str = "euclidean") -> float:
    rows = _prepared(centers, rows, metric)
    if isinstance(rows, MemoryRows) and not isinstance(rows, DenseRows):  # their sums would cost more
        squares = to_host(rows.nearest(centers).distances)
        return float(squares.sum() if rows.weights is None else squares @ rows.weights)
    tracker = rows.tracker(len(centers))
    tracker.update(centers.astype(np.float64))
    return float(tracker.errors().sum())
