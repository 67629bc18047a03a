"""Checks that the estimators share."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from fewer.rows.base import Rows
from fewer.rows.choose import as_rows


def validated_rows(estimator: Any, X: Any, weights: Any = None, *, reset: bool) -> Rows:
    """X as `Rows`, with the estimator's column count and names set or checked.

    The search for NaN is left to the passes, which read every value anyway.
    """
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiu"
    if plain and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if estimator.n_features_in_ == X.shape[1]:  # the usual case, without 100 µs of general checks
            return as_rows(X, weights)
    X = validate_data(estimator, X, reset=reset, accept_sparse=["csr", "csc"], ensure_all_finite=False)
    if X.dtype.kind == "O":  # a list that holds None
        X = X.astype(np.float64)
    return as_rows(X, weights)


def seed_from(random_state: Any) -> int:
    """The core's seed for scikit-learn's `random_state`: a number, a generator, or None for a fresh one."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))
