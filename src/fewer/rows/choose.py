"""Picks the kind of `Rows` for some data, from its type and size alone."""

from typing import Any

import numpy as np

from fewer.errors import InputError
from fewer.rows.array import FEW_ROWS, ArrayRows
from fewer.rows.base import Rows

# Below these sizes a fit takes milliseconds in NumPy, which is less than loading the kernels.
COMPILED_VALUES = 2**19
COMPILED_WORK = 2**21  # rows × centres × (columns + 16)


def as_rows(X: Any, weights: Any = None) -> Rows:
    """Wrap a 2-D array, a sparse matrix or a streamed source, without copying it."""
    if isinstance(X, Rows):
        return X
    if len(X.shape) != 2 or 0 in X.shape:
        raise InputError(f"The data needs at least one row and one column, but its shape is {X.shape}.")
    weights = None if weights is None else _checked(weights, X.shape[0])
    if hasattr(X, "tocsr"):
        from fewer.rows.sparse import SparseRows

        return SparseRows(X, weights)
    if isinstance(X, np.ndarray) and X.size >= COMPILED_VALUES:
        from fewer.rows.dense import DenseRows

        return DenseRows(X, weights)
    return ArrayRows(X, weights)


def for_clusters(rows: Rows, n_clusters: int) -> Rows:
    """The same rows, moved to the kernels if so many centres make a small table heavy work."""
    n_rows, n_columns = rows.shape
    heavy = n_rows > FEW_ROWS and n_rows * n_clusters * (n_columns + 16) >= COMPILED_WORK
    if heavy and type(rows) is ArrayRows and rows.device.is_host:
        from fewer.rows.dense import DenseRows

        return DenseRows(rows.values, rows.weights, rows.dtype)
    return rows


def _checked(weights: Any, n_rows: int) -> Any:
    weights = np.asarray(weights, np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight needs one value for each of {n_rows} rows, not {weights.shape}.")
    if not 0 <= weights.min() <= weights.max() < np.inf:
        raise InputError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give at least one row a weight above zero.")
    return np.ascontiguousarray(weights)
