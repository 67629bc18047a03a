"""`fewer.KMeans` and `fewer.choose_k`."""

import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fewer.display import DisplayedOnceFitted
from fewer.errors import InputError
from fewer.estimators.validate import validated_rows
from fewer.kmeans import predict
from fewer.kmeans.fit import continue_kmeans, fit_kmeans
from fewer.kmeans.result import KChoice, KMeansResult
from fewer.progress import listening
from fewer.rows.base import Rows
from fewer.rows.device import to_host
from fewer.rows.foreign import like
from fewer.rows.memory import MemoryRows
from fewer.seeds import seed_from
lazy from fewer.kmeans import sweep

RANDOM_STARTS = 10  # what n_init="auto" means for init="random", as in scikit-learn


class KMeans(
    DisplayedOnceFitted, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """K-means clustering that leaves local minima by itself.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes what `fewer.choose_k` recommends, which is 1 if the data has no clusters.
    effort : "fast", "normal" or "best"
        How long to search. At any effort the labels and the inertia are true for all rows.
    metric : "euclidean" or "cosine"
        "cosine" scales rows and centres to length 1, so that a squared distance is 2 - 2 cos.
    history : bool
        Run plain Lloyd on all rows, and keep every step.
    init : "k-means++", "random", array or callable
        Anything but the default runs plain Lloyd from that start, step for step as scikit-learn does.
    n_init : int or "auto"
        How many times to run the whole pipeline, keeping the best.
    max_iter : int
        The most steps on all rows.
    tol : float
        Those steps end when one gains less than about this share of the inertia. In plain Lloyd
        it bounds the centres' shift, as in scikit-learn. 0 runs until no row moves.
    random_state : int, RandomState or None
        One seed gives the same bits on any number of threads.
    verbose : int
        Print each stage.
    copy_x, algorithm
        scikit-learn's routes to the same answer. The input is never changed.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn. A label is the centre that is nearest in float64, the lowest on a tie.
    n_clusters_ : int
    history_, inertia_history_ : arrays
        With `history`: the centres (steps × clusters × columns) and the inertia at each step.
    result_ : KMeansResult
        All of the above and the clusters' sizes, as plots, reports and saved files use it.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> round(fewer.KMeans(3, effort="best").fit(load_iris().data).inertia_, 4)
    78.8514
    """

    labels_: Any

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        effort: str = "normal",
        metric: str = "euclidean",
        history: bool = False,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = 0,
        verbose: int = 0,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.effort = effort
        self.metric = metric
        self.history = history
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose
        self.copy_x = copy_x
        self.algorithm = algorithm

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. A row of weight 2 counts as two rows."""
        rows, seed = validated_rows(self, X, sample_weight, reset=True), seed_from(self.random_state)
        with listening(print) if self.verbose else nullcontext():
            attempts = [
                self._fit_from(start, repeats, rows, seed) for start, repeats in self._starts(rows, seed)
            ]
        self._adopt(min(attempts, key=lambda result: result.inertia), X)
        if self.labels_ is None:  # on a Dask cluster they are worked out when asked for
            self.labels_ = predict.labels(self.cluster_centers_, rows, self.metric)
        if problem := self._result.shortfall:
            warnings.warn(problem, ConvergenceWarning, stacklevel=2)
        return self

    def _starts(self, rows: Rows, seed: int) -> list[tuple[Any, Any]]:
        """Each `init` for the core, with how many times to repeat it."""
        name = self.init if isinstance(self.init, str) else None
        repeats = self.n_init
        if isinstance(repeats, str) and repeats == "auto":
            repeats = RANDOM_STARTS if name == "random" or callable(self.init) else 1
        if not callable(self.init):
            return [(None if name == "k-means++" else self.init, repeats)]
        values, random = _in_memory(rows, "A callable init").values, check_random_state(seed)
        return [(self.init(values, self.n_clusters, random_state=random), 1) for _ in range(int(repeats))]

    def _fit_from(self, start: Any, repeats: int, rows: Rows, seed: int) -> KMeansResult:
        return fit_kmeans(
            rows,
            self.n_clusters,
            effort=self.effort,
            metric=self.metric,
            init=start,
            n_init=repeats,
            max_iter=self.max_iter,
            tol=self.tol,
            history=bool(self.history),
            seed=seed,
            warn=False,
        )

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take in one more batch of rows, in any order. `labels_` and `inertia_` are the batch's."""
        if not hasattr(self, "result_"):
            return self.fit(X, sample_weight=sample_weight)
        batch = _in_memory(validated_rows(self, X, sample_weight, reset=False), "partial_fit")
        self._adopt(continue_kmeans(self.result_, batch, seed_from(self.random_state)), X)
        return self

    def _adopt(self, result: KMeansResult, X: Any = None) -> None:
        self._result = result
        self.cluster_centers_ = result.centers
        self.labels_ = like(X, result.labels)
        self.inertia_ = result.inertia
        self.n_iter_ = result.n_iter
        self.n_clusters_ = self._n_features_out = result.n_clusters
        self.history_ = result.history.centers if result.history else None
        self.inertia_history_ = result.history.inertia if result.history else None

    @property
    def result_(self) -> KMeansResult:
        check_is_fitted(self, "_result")
        if self.cluster_centers_ is self._result.centers:
            return self._result
        return replace(self._result, centers=np.asarray(to_host(self.cluster_centers_)), labels=None)

    def _centers_and_rows(self, X: Any, weights: Any = None) -> tuple[Any, Rows, str]:
        # Programs reorder or replace the centres, and some set them with no fit at all.
        if not hasattr(self, "cluster_centers_"):
            check_is_fitted(self, "cluster_centers_")
        centers = np.asarray(to_host(self.cluster_centers_))
        return centers, validated_rows(self, X, weights, reset=False), self.metric

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Cluster the rows of X, and return their labels."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Any:
        """The nearest centre of each row."""
        return like(X, predict.labels(*self._centers_and_rows(X)))

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre."""
        return like(X, predict.distances(*self._centers_and_rows(X)))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X about the centres."""
        return -predict.inertia(*self._centers_and_rows(X, sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _in_memory(rows: Rows, what: str) -> MemoryRows:
    if not isinstance(rows, MemoryRows):
        raise InputError(f"{what} needs the rows in memory. For a file or a Dask array, use the default fit.")
    return rows


def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    metric: str = "euclidean",
    sample_weight: Any = None,
    random_state: Any = 0,
) -> KChoice:
    """How many clusters the data has, with each criterion for each k.

    Without `ks`, the range starts at 1 to 12 and widens if the data asks for it.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(1000, 5, centers=7, random_state=0)
    >>> fewer.choose_k(X, range(1, 21)).best
    7
    """
    rows = validated_rows(KMeans(), X, sample_weight, reset=True)
    return sweep.choose_k(rows, ks, metric=metric, seed=seed_from(random_state))
