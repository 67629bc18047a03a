"""`fewer.RandomForestClassifier`."""

import math
import warnings
from typing import Any, Self

import numpy as np

from fewer.arrays import Array
from fewer.classify.predict import forest_shares
from fewer.errors import InputError
from fewer.estimators.classifier import Classifier, is_count, is_positive
from fewer.kernels import pool
from fewer.seeds import seed_from
lazy from fewer.classify.forest import Growth, fit_forest


def _is_share(value: Any) -> bool:
    return is_positive(value) and not is_count(value) and value <= 1


class RandomForestClassifier(Classifier):
    """A random forest that finds its splits with histograms. Parameters mean what scikit-learn's do.

    Parameters
    ----------
    n_estimators : int
    criterion : "gini", "entropy" or "log_loss"
    max_depth : int or None
    min_samples_split, min_samples_leaf : int or float
        Counts of rows, or shares of them.
    max_features : "sqrt", "log2", int, float or None
        The columns tried at each node.
    min_impurity_decrease : float
    bootstrap, oob_score : bool
    n_jobs : int or None
        Threads. None and -1 mean all of them. The forest is the same for any number.
    random_state : int, RandomState or None
    class_weight : dict, "balanced", "balanced_subsample" or None
    max_samples : int, float or None
        The size of each bootstrap sample.

    Attributes
    ----------
    classes_, n_classes_, feature_importances_, oob_score_, oob_decision_function_
        As in scikit-learn.
    result_ : ForestModel

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = fewer.RandomForestClassifier().fit(X, y)
    >>> bool(forest.feature_importances_[2:].sum() > 0.8)  # the petals tell the species apart
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        max_features: Any = "sqrt",
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
        class_weight: Any = None,
        max_samples: float | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.class_weight = class_weight
        self.max_samples = max_samples

    def _check_parameters(self) -> None:
        self._check_shared("balanced_subsample")
        self._require("n_estimators", is_count(self.n_estimators), "a whole number, 1 or more")
        self._require("criterion", self.criterion in ("gini", "entropy", "log_loss"), "'gini' or 'entropy'")
        self._require("max_depth", self.max_depth is None or is_count(self.max_depth), "None, or 1 or more")
        for name, least, words in [
            ("min_samples_split", 2, ()),
            ("min_samples_leaf", 1, ()),
            ("max_features", 1, ("sqrt", "log2", None)),
            ("max_samples", 1, (None,)),
        ]:
            value = getattr(self, name)
            expected = ", ".join([*map(repr, words), f"a count of {least} or more, or a share up to 1.0"])
            self._require(name, value in words or is_count(value, least) or _is_share(value), expected)
        gain = self.min_impurity_decrease
        self._require("min_impurity_decrease", gain == 0 or is_positive(gain), "a number, 0 or more")
        self._require(
            "n_jobs",
            self.n_jobs is None or (is_count(self.n_jobs, -(2**31)) and self.n_jobs != 0),
            "None or a whole number but 0",
        )
        for name in ("bootstrap", "oob_score"):
            self._require(name, getattr(self, name) in (True, False), "True or False")
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise InputError("oob_score and max_samples need bootstrap=True.")

    def _threads(self) -> Any:
        count = self.n_jobs or -1
        return pool.threads(count if count > 0 else max(1, pool.thread_count() + 1 + count))

    def _growth(self, shape: tuple[int, ...], total_weight: float) -> Any:
        def count(value: Any, whole: float, rounding: Any) -> int:
            return int(value) if is_count(value) else max(1, rounding(value * whole))

        n_rows, width = shape
        named = {"sqrt": math.isqrt(width), "log2": max(1, width.bit_length() - 1), None: width}
        return Growth(
            tries=count(named.get(self.max_features, self.max_features), width, int),
            draws=count(self.max_samples or n_rows, total_weight, int) if self.bootstrap else None,
            max_depth=int(self.max_depth or n_rows),
            least_to_split=count(self.min_samples_split, n_rows, math.ceil),
            least_in_leaf=count(self.min_samples_leaf, n_rows, math.ceil),
            least_gain=float(self.min_impurity_decrease),
            entropy=self.criterion != "gini",
            rebalance=self.class_weight == "balanced_subsample",
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. With a bootstrap, a row's weight is its chance of being drawn."""
        self._check_parameters()
        X, labels, weights = self._training(X, y, sample_weight)
        if self.class_weight not in (None, "balanced_subsample"):
            by_class = self._class_weights(self.class_weight, labels, weights)
            weights = by_class[labels] * (1 if weights is None else weights)
            self._require("class_weight", weights.any(), "above 0 for a class that has rows")
        growth = self._growth(X.shape, len(X) if weights is None else weights.sum())
        options: dict[str, Any] = {"seed": seed_from(self.random_state), "out_of_bag": self.oob_score}
        with self._threads():
            fit = fit_forest(X, self.classes_, labels, weights, self.n_estimators, growth, **options)
        self.result_, self.feature_importances_, self.n_classes_ = (
            fit.model,
            fit.importances,
            len(self.classes_),
        )
        if fit.out_of_bag is not None:
            judged = fit.out_of_bag.any(axis=1)
            if not judged.all():
                warnings.warn("oob_score_ leaves out rows that every tree saw. Use more trees.", stacklevel=2)
            self.oob_decision_function_ = fit.out_of_bag
            self.oob_score_ = float(np.mean((fit.out_of_bag.argmax(axis=1) == labels)[judged]))
        return self

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        with self._threads():
            return super().predict(X)

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the row's leaf, averaged over the trees."""
        X = self._features(X)
        with self._threads():
            return forest_shares(self.result_, X)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))
