"""`fewer.SVC`."""

from typing import Any, Self

import numpy as np

from fewer.arrays import Array
from fewer.classify.predict import svm_margins, svm_votes
from fewer.estimators.classifier import Classifier, is_positive
from fewer.rows.choose import as_rows
lazy from fewer.classify.svm import fit_svm


class SVC(Classifier):
    """A support vector machine with the RBF kernel, one against one. It solves scikit-learn's problem.

    Parameters
    ----------
    C : float
        The cost of a row on the wrong side of the margin.
    kernel : "rbf"
        There is no other.
    gamma : float, "scale" or "auto"
        The kernel is `exp(-gamma * distance²)`. "scale" is `1 / (columns * X.var())`, "auto" `1 / columns`.
    tol : float
        The largest violation of the optimality conditions that is left.
    cache_size : float
        Megabytes of kernel values to keep, for all threads together. It changes only the speed.
    class_weight : dict, "balanced" or None
        Multiplies C for each class.
    decision_function_shape : "ovr" or "ovo"
        A column for each class, or for each pair of classes.
    random_state
        Any seed gives the same fit, as in scikit-learn.

    Attributes
    ----------
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, class_weight_, n_iter_
        As in scikit-learn.
    result_ : SVMModel

    Examples
    --------
    >>> import fewer
    >>> model = fewer.SVC().fit([[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "odd", "odd"])
    >>> model.predict([[0.9, 0.1]])
    array(['odd'], dtype='<U4')
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        tol: float = 1e-3,
        cache_size: float = 500,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._check_shared()
        for name in ("C", "tol", "cache_size"):
            self._require(name, is_positive(getattr(self, name)), "a number above 0")
        self._require("kernel", self.kernel == "rbf", "'rbf' (scikit-learn's SVC has others)")
        self._require(
            "gamma", self.gamma in ("scale", "auto") or is_positive(self.gamma), "'scale', 'auto' or above 0"
        )
        self._require(
            "decision_function_shape", self.decision_function_shape in ("ovr", "ovo"), "'ovr' or 'ovo'"
        )

    def _gamma_for(self, X: Array) -> float:
        if self.gamma != "scale":
            return 1 / X.shape[1] if self.gamma == "auto" else float(self.gamma)
        moments = as_rows(X).moments()
        variance = moments.scatter.mean() / len(X) + moments.mean.var()
        return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a machine to each pair of classes. A row's weight multiplies its C."""
        self._check_parameters()
        X, labels, weights = self._training(X, y, sample_weight)
        self.class_weight_ = self._class_weights(self.class_weight, labels, None)
        costs = self.C * self.class_weight_[labels] * (1 if weights is None else weights)
        self._require_two_classes(labels, costs)
        limits: dict[str, Any] = {"tol": float(self.tol), "cache_bytes": int(self.cache_size * 2**20)}
        model, support, self.n_iter_ = fit_svm(X, self.classes_, labels, costs, self._gamma_for(X), **limits)
        sign = -1 if len(self.classes_) == 2 else 1  # scikit-learn makes the second of two classes positive
        self.result_, self.support_, self.n_support_ = (
            model,
            support.astype(np.int32),
            model.counts.astype(np.int32),
        )
        self.support_vectors_ = model.vectors
        self.dual_coef_, self.intercept_ = sign * model.duals, sign * model.intercepts
        return self

    def decision_function(self, X: Any) -> Array:
        """How far each row is on a class's side. With two classes, one value that favours the second."""
        X, model = self._features(X), self.result_
        if len(self.classes_) == 2:
            return -svm_margins(model, X)[:, 0]
        if self.decision_function_shape == "ovo":
            return svm_margins(model, X)
        return svm_margins(model, X, lambda margins: svm_votes(model, margins, graded=True))
