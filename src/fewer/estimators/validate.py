"""Checks that the estimators share."""

import os
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data
lazy import polars

from fewer.io.blocks import STREAMED_BYTES, Blocks
from fewer.rows.base import Rows
from fewer.rows.choose import as_rows, is_dask
from fewer.rows.device import is_foreign
lazy from fewer.io.arrays import streamed
lazy from fewer.io.read import read

_SIZED = [f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)] + ["Float32", "Float64"]
# In pandas the capitalised types can hold missing values, and are left to scikit-learn.
NUMBER_TYPES = {"polars": set(_SIZED), "pandas": {name.lower() for name in _SIZED}}


def _is_plain(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiu"


def _is_plain_sparse(X: Any) -> bool:
    return getattr(X, "format", None) == "csr" and X.ndim == 2 and 0 not in X.shape and X.dtype.kind in "fiu"


def _plain_frame(X: Any) -> tuple[Any, list[str] | None]:
    """The values and names of a pandas or Polars frame of plain numbers under distinct names."""
    kind = type(X)
    numbers = NUMBER_TYPES.get(kind.__module__.partition(".")[0]) if kind.__name__ == "DataFrame" else None
    if numbers is None or not all(str(dtype) in numbers for dtype in set(X.dtypes)):
        return None, None
    names = X.columns if isinstance(X.columns, list) else X.columns.tolist()
    if set(map(type, names)) != {str} or len(set(names)) < len(names):
        return None, None
    return X.to_numpy(), names


def plain_values(estimator: Any, X: Any, *, reset: bool) -> Any:
    """The values of the usual array or frame of numbers, which needs no 100 to 400 µs of general checks.

    It sets or checks the estimator's columns. For anything else, and for a mismatch, the answer is None.
    """
    values, names = (X, None) if type(X) is np.ndarray or issparse(X) else _plain_frame(X)
    if not (_is_plain(values) or _is_plain_sparse(values)):
        return None
    if reset:
        estimator.n_features_in_ = values.shape[1]
        if names:
            estimator.feature_names_in_ = np.array(names, object)
    known = getattr(estimator, "feature_names_in_", None)
    same_names = names == (None if known is None else list(known))
    return values if same_names and getattr(estimator, "n_features_in_", None) == values.shape[1] else None


def validated_rows(estimator: Any, X: Any, weights: Any = None, *, reset: bool) -> Rows:
    """X as `Rows`, with the estimator's column count and names set or checked.

    The search for NaN is left to the passes, which read every value anyway.
    """
    if (values := plain_values(estimator, X, reset=reset)) is not None:
        return as_rows(values, weights)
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
        X = streamed(X)
    elif isinstance(X, str | os.PathLike):
        table = read(X, memory=STREAMED_BYTES)
        X, names = table.X, [] if table.is_array else list(table.columns)
    rows = as_rows(X, weights)
    # An empty frame lets scikit-learn keep and check the columns' names and count in its usual way.
    named = bool(names) and all(isinstance(name, str) for name in names)
    outline: Any = np.empty((1, rows.shape[1]))
    if named:
        outline = polars.DataFrame(schema=names)
    validate_data(estimator, outline, reset=reset, skip_check_array=True)
    return rows


def scores_of(X: Any) -> Any:
    """What `inverse_transform` was given, as an array."""
    return X if _is_plain(X) or is_dask(X) or is_foreign(X) else check_array(X, ensure_all_finite=False)
