"""What the three classifiers share: checking data, labels, weights and parameters."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
lazy from sklearn.metrics import accuracy_score

from fewer.arrays import Array
from fewer.classify.predict import predict_positions
from fewer.classify.result import LogisticModel
from fewer.errors import InputError
from fewer.estimators.validate import plain_values
from fewer.rows.choose import as_rows

MOST_SPARSE_VALUES = 2**27


def dense(X: Any) -> Array:
    """X as a NumPy array. Sparse data is expanded, unless that would take more than about a gigabyte."""
    if not hasattr(X, "toarray"):
        return X
    if X.shape[0] * X.shape[1] > MOST_SPARSE_VALUES:
        raise InputError(
            f"Sparse data of {X.shape[0]:,} × {X.shape[1]:,} is too large: these classifiers make it "
            f"dense, up to {MOST_SPARSE_VALUES:,} values. Reduce it with PCA first."
        )
    return X.toarray()


def _finite(X: Any) -> Any:
    if not (type(X) is np.ndarray and math.isfinite(X.min()) and math.isfinite(X.max())):
        assert_all_finite(X, input_name="X")  # slower, but it words the error
    return X


def _whole_numbers(y: Any) -> Array | None:
    """The labels, if they are the usual column of integers, which needs no checks."""
    labels = np.asarray(y) if hasattr(y, "__array__") else None
    return labels if labels is not None and labels.ndim == 1 and labels.dtype.kind in "iub" else None


def _numbered(y: Array) -> tuple[Array, Array]:
    """The classes in order, and each row's position among them."""
    if y.dtype.kind == "i" and 0 <= y.min() <= y.max() < len(y):  # counting is quicker than hashing
        present = np.bincount(y) > 0
        positions = y.astype(np.intp, copy=False) if present.all() else (np.cumsum(present) - 1)[y]
        return np.flatnonzero(present).astype(y.dtype), positions
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


def is_count(value: Any, least: int = 1) -> bool:
    return isinstance(value, Integral) and int(value) >= least


class Classifier(ClassifierMixin, BaseEstimator):
    """A face on `result_`, which is one of the models in `fewer.classify.result`."""

    class_weight: Any
    random_state: Any
    result_: Any

    def _require(self, name: str, holds: object, expected: str) -> None:
        if not holds:
            raise InputError(
                f"{type(self).__name__}'s {name} must be {expected}, not {getattr(self, name)!r}."
            )

    def _check_shared(self, *own_weightings: str) -> None:
        """Check the parameters that all three have."""
        words, seed = (None, "balanced", *own_weightings), self.random_state
        holds = isinstance(self.class_weight, Mapping) or self.class_weight in words
        self._require("class_weight", holds, f"{', '.join(map(repr, words))} or a dict")
        holds = (
            seed is None or is_count(seed, 0) or isinstance(seed, np.random.RandomState | np.random.Generator)
        )
        self._require("random_state", holds, "a whole number, 0 or more, a generator or None")

    def _training(self, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Array, Array | None]:
        """The rows, each one's position in `classes_`, and their weights if any were given."""
        given = _whole_numbers(y)
        values = None if given is None else plain_values(self, X, reset=True)
        if given is not None and values is not None and len(given) == values.shape[0]:
            X, y = _finite(values), given
        else:
            X, y = validate_data(self, X, y, accept_sparse="csr")
            check_classification_targets(y)
        X, (self.classes_, labels) = dense(X), _numbered(y)
        return X, labels, as_rows(X, sample_weight).weights  # type: ignore[attr-defined]

    def _class_weights(self, class_weight: Any, labels: Array, weights: Array | None) -> Array:
        if class_weight is None:
            return np.ones(len(self.classes_))
        if class_weight == "balanced":  # a class with no weight to balance gets none
            totals = np.bincount(labels, weights)
            return totals.mean() / np.where(totals > 0, totals, np.inf)
        try:
            factors = compute_class_weight(class_weight, classes=self.classes_, y=self.classes_[labels])
        except ValueError as error:
            raise InputError(f"class_weight names a class that the labels lack. {error}") from error
        self._require(
            "class_weight", np.isfinite(factors).all() and factors.min() >= 0, "finite and not negative"
        )
        return factors

    def _require_two_classes(self, labels: Array, weights: Array) -> None:
        if not ((labels != labels[weights.argmax()]) & (weights > 0)).any():
            raise InputError(
                f"{type(self).__name__} needs two classes, but only one class has any rows or weight."
            )

    def _features(self, X: Any) -> Array:
        if not hasattr(self, "result_"):
            check_is_fitted(self, "result_")
        if (values := plain_values(self, X, reset=False)) is None:
            return validate_data(self, X, accept_sparse="csr", reset=False)
        return values if isinstance(self.result_, LogisticModel) else _finite(values)  # `logits` checks

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        X = self._features(X)
        return self.classes_[predict_positions(self.result_, X)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose class is predicted rightly."""
        predicted, given = self.predict(X), _whole_numbers(y)
        is_plain = given is not None and given.shape == predicted.shape and predicted.dtype.kind in "iub"
        if is_plain and sample_weight is None:
            return float(np.mean(predicted == given))
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
