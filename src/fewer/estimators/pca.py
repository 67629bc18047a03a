"""`fewer.PCA` and `fewer.choose_components`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fewer.arrays import Array
from fewer.display import DisplayedOnceFitted
from fewer.estimators.validate import scores_of, validated_rows
from fewer.pca import explain, fit, probability, project
from fewer.pca.batches import Batches
from fewer.pca.request import checked
from fewer.pca.result import ComponentChoice, PCAResult
from fewer.rows.base import Rows
from fewer.rows.device import to_host
from fewer.rows.foreign import like
from fewer.seeds import seed_from


class _Solved:
    """A fitted attribute. After `partial_fit`, the first to be read solves for all of them."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, pca: Any, owner: type) -> Any:
        if pca is None:
            return self
        pca._catch_up()
        if self._name not in vars(pca):
            raise AttributeError(f"This PCA has no {self._name} until it is fitted.")
        return vars(pca)[self._name]


class PCA(DisplayedOnceFitted, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Principal component analysis, exact on every shape of data.

    Parameters
    ----------
    n_components : int, float, str or None
        A count; a share of the variance, up to 1.0; or a rule: "kaiser", "elbow", "parallel",
        "broken-stick", "gavish-donoho", "mle", or "auto" to pick one. None keeps all.
    scale : bool
        Standardise the columns first, which is PCA of the correlation matrix.
    whiten : bool
        Give the scores unit variance. Null components score 0.
    random_state : int, RandomState or None
        Seeds parallel analysis, and the start of the iterative solver.
    copy, svd_solver, tol, iterated_power, n_oversamples, power_iteration_normalizer
        scikit-learn's routes to the same answer. The solver is chosen from the data whatever
        they say, and the input is never changed.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_,
    noise_variance_, n_components_, n_samples_, n_features_in_, feature_names_in_
        As in scikit-learn.
    scale_ : array or None
        What each column was divided by.
    loadings_, contributions_, cos2_ : arrays, columns × components
        Each column's correlation with each component, the per cent of the component that it makes,
        and the share of its variance that the component holds.
    result_ : PCAResult
        All of the above, as plots, reports and saved files use it.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> pca = fewer.PCA(0.9, scale=True).fit(load_iris().data)
    >>> pca.explained_variance_.round(3)
    array([2.918, 0.914])
    """

    _result: Any = _Solved()
    _n_features_out: Any = _Solved()
    components_: Any = _Solved()
    mean_: Any = _Solved()
    scale_: Any = _Solved()
    explained_variance_: Any = _Solved()
    explained_variance_ratio_: Any = _Solved()
    singular_values_: Any = _Solved()
    noise_variance_: Any = _Solved()
    n_components_: Any = _Solved()
    n_samples_: Any = _Solved()
    _batches: Batches | None = None
    _solve: Callable[[], PCAResult] | None = None

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        scale: bool = False,
        whiten: bool = False,
        random_state: Any = 0,
        copy: bool = True,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.whiten = whiten
        self.random_state = random_state
        self.copy = copy
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of X. A row of weight 2 counts as two rows."""
        self._fit(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Find the components of X, and return its scores."""
        rows = self._fit(X, sample_weight)
        return like(X, project.transform(self.result_, rows))

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take in one more batch of rows. The result equals one `fit` on all the batches."""
        batches = self._batches
        if batches is None:
            batches = Batches(fit.moments_of(self.result_)) if "_result" in vars(self) else Batches()
        rows = validated_rows(self, X, sample_weight, reset=batches.is_empty)
        checked(self.n_components, (rows.shape[1], rows.shape[1]))
        options, self._batches = self._options(), batches.added(rows)
        self._solve = partial(fit.fit_batches, self._batches, self.n_components, rows.dtype, **options)
        for name in self._solved():
            delattr(self, name)
        return self

    def _solved(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).copy().items() if name in _SOLVED}

    def _catch_up(self) -> None:
        if solve := self._solve:
            assigned = self._solved()  # by the program, since the last batch
            self._adopt(solve())
            self.__dict__.update(assigned)

    def _options(self) -> dict[str, Any]:
        return {"scale": bool(self.scale), "whiten": bool(self.whiten), "seed": seed_from(self.random_state)}

    def _fit(self, X: Any, sample_weight: Any) -> Rows:
        rows = validated_rows(self, X, sample_weight, reset=True)
        self._adopt(fit.fit_pca(rows, self.n_components, **self._options()))
        self._batches = None
        return rows

    @np.errstate(over="ignore")  # the variances of huge float32 values are whole only in `result_`
    def _adopt(self, result: PCAResult) -> None:
        dtype = result.components.dtype
        self._result = result
        self.components_ = result.components
        self.mean_ = result.mean.astype(dtype)
        self.scale_ = result.scale
        self.explained_variance_ = result.variances.astype(dtype)
        self.explained_variance_ratio_ = result.ratios.astype(dtype)
        self.singular_values_ = np.sqrt(result.variances * result.degrees_of_freedom).astype(dtype)
        self.noise_variance_ = result.noise_variance
        self.n_components_ = self._n_features_out = result.n_components
        self.n_samples_ = result.n_rows
        self._solve = None

    @property
    def result_(self) -> PCAResult:
        if not hasattr(self, "_result"):
            check_is_fitted(self, "_result")
        result = self._result
        # Programs assign to these two attributes, to flip a sign or to drop components.
        if self.components_ is not result.components:
            components = np.asarray(self.components_)
            result = replace(result, components=components, variances=result.variances[: len(components)])
        if np.asarray(self.mean_).tobytes() != result.mean.astype(result.components.dtype).tobytes():
            result = replace(result, mean=np.asarray(self.mean_, np.float64))
        return result

    @property
    def loadings_(self) -> Array:
        return self.result_.loadings

    @property
    def contributions_(self) -> Array:
        return self.result_.contributions

    @property
    def cos2_(self) -> Array:
        return self.result_.cos2

    def transform(self, X: Any) -> Any:
        """The score of each row of X on each component."""
        return like(X, project.transform(self.result_, validated_rows(self, X, reset=False)))

    def inverse_transform(self, X: Any) -> Any:
        """Rebuild rows, in their original units, from their scores."""
        return like(X, project.inverse_transform(self.result_, scores_of(X)))

    def explain_rows(self, X: Any, confidence: float = 0.99) -> explain.RowDiagnostics:
        """Contributions, cos², Hotelling's T² and reconstruction error of fitted or supplementary rows."""
        return explain.explain_rows(self.result_, validated_rows(self, X, reset=False), confidence)

    def correlate(self, X: Any, columns: Any) -> Array:
        """The loadings that supplementary `columns`, measured on the rows of X, would have."""
        return explain.correlate(np.asarray(to_host(self.transform(X))), to_host(columns))

    def varimax(self) -> explain.Rotation:
        """The loadings turned so that each column belongs to few components."""
        return explain.varimax(self.loadings_)

    def get_covariance(self) -> Array:
        """The covariance of the columns, in their own units, under probabilistic PCA."""
        return probability.covariance(self.result_)

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`."""
        return probability.covariance(self.result_, inverse=True)

    def score_samples(self, X: Any) -> Array:
        """The log-likelihood of each row under probabilistic PCA."""
        return probability.log_likelihood(self.result_, validated_rows(self, X, reset=False))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(np.mean(self.score_samples(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


_SOLVED = {name for name, value in vars(PCA).items() if isinstance(value, _Solved)}


def choose_components(
    X: Any, *, scale: bool = False, sample_weight: Any = None, random_state: Any = 0
) -> ComponentChoice:
    """How many components each rule would keep, all from one decomposition.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_wine
    >>> fewer.choose_components(load_wine().data, scale=True).by_rule["kaiser"]
    3
    """
    rows = validated_rows(PCA(), X, sample_weight, reset=True)
    return fit.choose_components(rows, scale=scale, seed=seed_from(random_state))
