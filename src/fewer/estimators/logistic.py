"""`fewer.LogisticRegression`."""

import math
import warnings
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.exceptions import ConvergenceWarning

from fewer.arrays import Array
from fewer.classify.predict import logits
from fewer.estimators.classifier import Classifier, is_count, is_positive
lazy from fewer.classify.logistic import fit_logistic


class LogisticRegression(Classifier):
    """Multinomial logistic regression with an L2 penalty. It minimises scikit-learn's objective.

    Parameters
    ----------
    penalty : "l2"
        There is no other.
    alpha : float
        The strength of the penalty. 0 removes it.
    C : float
        Its inverse, as for `SVC`. Set only one of the two.
    l1_ratio : 0
        There is no other.
    tol : float
        It stops when the objective seems within `tol²` of its least, or when 20 iterations have
        lowered it by less than `tol`. Both are relative, so the columns' units do not matter.
    fit_intercept : bool
    class_weight : dict, "balanced" or None
    solver : "lbfgs" or "auto"
        Both mean L-BFGS. It is preconditioned, so the columns need no scaling.
    max_iter : int
        Past this it stops with a `ConvergenceWarning`.
    warm_start : bool
        Start from the last fit, which is quicker along a path of C.
    random_state
        Any seed gives the same fit, as with scikit-learn's L-BFGS.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_
        As in scikit-learn.
    result_ : LogisticModel

    Examples
    --------
    >>> import fewer
    >>> model = fewer.LogisticRegression().fit([[0], [1], [4], [5]], ["low", "low", "high", "high"])
    >>> model.predict_proba([[2.5]]).round(2)
    array([[0.5, 0.5]])
    """

    def __init__(
        self,
        penalty: str = "l2",
        *,
        alpha: float = 1.0,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        class_weight: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 1000,
        warm_start: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.C = C
        self.l1_ratio = l1_ratio
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._check_shared()
        self._require("penalty", self.penalty == "l2", "'l2' (scikit-learn's has others)")
        self._require("l1_ratio", self.l1_ratio == 0, "0 (scikit-learn's has others)")
        self._require("solver", self.solver in ("lbfgs", "auto"), "'lbfgs' (scikit-learn's has others)")
        self._require("alpha", self.alpha == 0 or is_positive(self.alpha), "a number, 0 or more")
        self._require("C", is_positive(self.C) or self.C in (math.inf,), "a number above 0")
        self._require("C", 1 in (self.C, self.alpha), "left out if alpha is set")
        self._require("tol", self.tol == 0 or is_positive(self.tol), "a number, 0 or more")
        self._require("max_iter", is_count(self.max_iter), "a whole number, 1 or more")
        for name in ("fit_intercept", "warm_start"):
            self._require(name, getattr(self, name) in (True, False), "True or False")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A row of weight 2 counts as two rows."""
        self._check_parameters()
        X, labels, given = self._training(X, y, sample_weight)
        weights = np.ones(len(labels)) if given is None else given
        if self.class_weight is not None:
            weights = weights * self._class_weights(self.class_weight, labels, given)[labels]
        self._require_two_classes(labels, weights)
        start = getattr(self, "result_", None) if self.warm_start else None
        if start and (start.n_columns, len(start.classes)) != (X.shape[1], len(self.classes_)):
            start = None
        C = self.C / self.alpha if self.alpha else math.inf
        self.result_, iterations, converged = fit_logistic(
            X, self.classes_, labels, weights,
            C=C, intercept=bool(self.fit_intercept), tol=self.tol, max_iter=self.max_iter, start=start,
        )  # fmt: skip
        self.coef_, self.intercept_ = self.result_.coefficients, self.result_.intercepts
        self.n_iter_ = np.array([iterations], np.int32)
        if not converged:
            message = (
                f"Logistic regression did not converge in {iterations} iterations. Raise max_iter or lower C."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _logits(self, X: Any) -> Array:
        X = self._features(X)
        return logits(self.result_, X)

    def decision_function(self, X: Any) -> Array:
        """Each class's logit. With two classes, one value that favours the second."""
        scores = self._logits(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of each class's probability."""
        scores = self._logits(X)
        if scores.shape[1] == 1:
            return special.log_expit(scores * [-1, 1])
        return special.log_softmax(scores, axis=1)

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability."""
        return np.exp(self.predict_log_proba(X))
