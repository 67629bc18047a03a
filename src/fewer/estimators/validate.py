"""Checks that the estimators share."""

import os
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from fewer.io.blocks import STREAMED_BYTES, Blocks
from fewer.rows.base import Rows
from fewer.rows.choose import as_rows, is_dask
from fewer.rows.device import is_foreign


def _is_plain(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiu"


def admits_plainly(estimator: Any, X: Any, *, reset: bool) -> bool:
    """Whether X is the usual array of numbers, which needs no 100 µs of general checks."""
    if not _is_plain(X) or hasattr(estimator, "feature_names_in_"):
        return False
    if reset:
        estimator.n_features_in_ = X.shape[1]
    return bool(getattr(estimator, "n_features_in_", None) == X.shape[1])


def validated_rows(estimator: Any, X: Any, weights: Any = None, *, reset: bool) -> Rows:
    """X as `Rows`, with the estimator's column count and names set or checked.

    The search for NaN is left to the passes, which read every value anyway.
    """
    if admits_plainly(estimator, X, reset=reset):
        return as_rows(X, weights)
    if isinstance(X, str | os.PathLike | Blocks) or is_dask(X) or _is_large_map(X):
        return _not_in_memory(estimator, X, weights, reset)
    if is_foreign(X):  # scikit-learn would copy it to the host
        rows = as_rows(X, weights)
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return rows
    X = validate_data(estimator, X, reset=reset, accept_sparse=["csr", "csc"], ensure_all_finite=False)
    if X.dtype.kind == "O":  # a list that holds None
        X = X.astype(np.float64)
    return as_rows(X, weights)


def _is_large_map(X: Any) -> bool:
    # joblib hands its workers ordinary arrays as small memory maps.
    return isinstance(X, np.memmap) and X.ndim == 2 and X.nbytes > STREAMED_BYTES


def _not_in_memory(estimator: Any, X: Any, weights: Any, reset: bool) -> Rows:
    names = list(getattr(X, "columns", []))
    if isinstance(X, np.memmap):
        from fewer.io.arrays import streamed

        X = streamed(X)
    elif isinstance(X, str | os.PathLike):
        from fewer.io.read import read

        table = read(X, memory=STREAMED_BYTES)
        X, names = table.X, [] if table.is_array else list(table.columns)
    rows = as_rows(X, weights)
    # An empty frame lets scikit-learn keep and check the columns' names and count in its usual way.
    named = bool(names) and all(isinstance(name, str) for name in names)
    outline: Any = np.empty((1, rows.shape[1]))
    if named:
        import polars

        outline = polars.DataFrame(schema=names)
    validate_data(estimator, outline, reset=reset, skip_check_array=True)
    return rows


def scores_of(X: Any) -> Any:
    """What `inverse_transform` was given, as an array."""
    return X if _is_plain(X) or is_dask(X) or is_foreign(X) else check_array(X, ensure_all_finite=False)
