"""Picks the kind of `Rows` for some data, from its type and size alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from fewer.errors import InputError
from fewer.io.blocks import Blocks
from fewer.rows.array import ArrayRows
from fewer.rows.base import Rows
from fewer.rows.dense import DenseRows
from fewer.rows.device import is_foreign, to_host
from fewer.rows.foreign import has_kernel, viewed
from fewer.rows.kinds import is_heavy, is_large
lazy from fewer.rows.cluster import DaskRows, array_of
lazy from fewer.rows.cuda import CudaRows
lazy from fewer.rows.sparse import SparseRows
lazy from fewer.rows.streamed import StreamedRows

_on_workers = ContextVar("on_workers", default=False)
workers_are_in_use = _on_workers.get


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def as_rows(X: Any, weights: Any = None) -> Rows:
    """Wrap a 2-D array, a sparse matrix, `Blocks`, or a Dask array or frame, without copying it."""
    if isinstance(X, Rows):
        return X
    if is_dask(X):
        X = array_of(X)
    if len(X.shape) != 2 or 0 in X.shape:
        raise InputError(f"The data needs at least one row and one column, but its shape is {X.shape}.")
    weights = None if weights is None else _checked(weights, X.shape[0])
    if is_foreign(X) and has_kernel(X := viewed(X)):
        return CudaRows(X, weights)
    if isinstance(X, np.ndarray):
        return (DenseRows if is_large(X.shape) else ArrayRows)(X, weights)
    if is_dask(X) or (isinstance(X, Blocks) and workers_are_in_use()):
        return DaskRows(X, weights)
    if isinstance(X, Blocks):
        return StreamedRows(X, weights)
    if hasattr(X, "tocsr"):
        return SparseRows(X, weights)
    return ArrayRows(X, weights)


def for_clusters(rows: Rows, n_clusters: int) -> Rows:
    """The same rows, moved to the kernels if so many centres make a small table heavy work."""
    if type(rows) is ArrayRows and rows.device.is_host and is_heavy(rows.shape, n_clusters):
        return DenseRows(rows.values, rows.weights, rows.dtype)
    return rows


@contextmanager
def on_workers(address: str) -> Iterator[None]:
    """Inside the block, `Blocks` are read and worked on by the workers of this Dask scheduler."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A scheduler needs Dask. Install it with: pip install ".[dask]"') from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Start one with: dask scheduler") from error
    with client:
        if not client.nthreads():
            raise InputError(f"The scheduler has no workers. Start some with: dask worker {address}")
        token = _on_workers.set(True)
        try:
            yield
        finally:
            _on_workers.reset(token)


def _checked(weights: Any, n_rows: int) -> Any:
    weights = np.asarray(to_host(weights), np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight needs one value for each of {n_rows} rows, not {weights.shape}.")
    if not 0 <= weights.min() <= weights.max() < np.inf:
        raise InputError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give at least one row a weight above zero.")
    return np.ascontiguousarray(weights)
