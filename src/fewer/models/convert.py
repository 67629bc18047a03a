"""From fitted estimators and pipelines to a `Model`. They are known by name, so nothing is imported."""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from fewer.classify.convert import from_forest, from_logistic, from_svm
from fewer.classify.result import ClassifierModel
from fewer.colors.saved import Palette
from fewer.errors import InputError
from fewer.kmeans.result import KMeansResult
from fewer.models.inputs import Inputs
from fewer.models.model import Model
from fewer.pca.result import PCAResult
from fewer.prepare.steps import Fill, Normalize, Standardize


def _scaler(scaler: Any) -> Standardize:
    zeros = np.zeros(scaler.n_features_in_)
    return Standardize(
        scaler.mean_ if scaler.with_mean else zeros, scaler.scale_ if scaler.with_std else zeros + 1
    )


def _imputer(imputer: Any) -> Fill | None:
    values = imputer.statistics_
    plain = imputer.missing_values != imputer.missing_values and not imputer.add_indicator
    return Fill(values) if plain and values.dtype.kind == "f" and not np.isnan(values).any() else None


_SCIKIT_LEARN: dict[str, Callable[[Any], Any]] = {
    "StandardScaler": _scaler,
    "SimpleImputer": _imputer,
    "Normalizer": lambda normalizer: Normalize("length") if normalizer.norm == "l2" else None,
    "LogisticRegression": from_logistic,
    "SVC": from_svm,
    "RandomForestClassifier": from_forest,
}


def as_model(fitted: Any) -> Model:
    if isinstance(fitted, Model):
        return fitted
    if isinstance(fitted, PCAResult | KMeansResult):
        return Model((fitted,), Inputs.numbered(fitted.n_columns), "error")
    if isinstance(palette := getattr(fitted, "model", None), Palette):
        return Model((palette,))
    if is_dataclass(fitted):
        return Model((fitted,))
    estimators = _flattened(fitted)
    steps = tuple(_step(estimator) for estimator in estimators)
    if not steps or any(isinstance(step, KMeansResult | ClassifierModel) for step in steps[:-1]):
        raise InputError(
            "To be saved, a Pipeline needs a step, and KMeans or a classifier can only be its last."
        )
    names = getattr(estimators[0], "feature_names_in_", None)
    inputs = Inputs.numbered(estimators[0].n_features_in_) if names is None else Inputs(tuple(names), True)
    return Model(steps, inputs, "mean" if any(isinstance(step, Fill) for step in steps) else "error")


def _flattened(fitted: Any) -> list[Any]:
    if hasattr(fitted, "steps"):
        return [inner for _, step in fitted.steps for inner in _flattened(step)]
    return [] if fitted is None or fitted == "passthrough" else [fitted]


def _step(estimator: Any) -> Any:
    name = type(estimator).__name__
    if hasattr(estimator, "fit") and not hasattr(estimator, "n_features_in_"):
        raise InputError(f"This {name} is not fitted. Call fit before saving it.")
    step = getattr(estimator, "result_", None)
    if step is None and type(estimator).__module__.startswith("sklearn.") and name in _SCIKIT_LEARN:
        step = _SCIKIT_LEARN[name](estimator)
    if step is None:
        raise InputError(
            f"This {type(estimator).__module__.partition('.')[0]}.{name} cannot be saved. A model file holds"
            f" fewer's estimators, and scikit-learn's {', '.join(_SCIKIT_LEARN)} with their usual settings."
        )
    return step
