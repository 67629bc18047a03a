"""The classifiers to compare, from the user's names, parameters and estimators."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from sklearn import ensemble, linear_model, svm
from sklearn.base import BaseEstimator, clone, is_classifier

from fewer.errors import InputError
from fewer.estimators.forest import RandomForestClassifier
from fewer.estimators.logistic import LogisticRegression
from fewer.estimators.svm import SVC
from fewer.io.names import distinct, listed
from fewer.study.result import describe_method

OURS = {"logistic": LogisticRegression, "forest": RandomForestClassifier, "svm": SVC}
SCIKIT_LEARN = {
    "logistic": linear_model.LogisticRegression(solver="newton-cholesky", max_iter=1000),
    "forest": ensemble.RandomForestClassifier(),
    "svm": svm.SVC(),
}
# Up to both of these, scikit-learn's classifiers finish sooner than ours would compile.
SMALL_ROWS = 500
SMALL_COLUMNS_TIMES_CLASSES = 200
# Past these a fit could take hours or fill the memory, since its cost grows faster than the rows.
MOST_ROWS = {"svm": 100_000, "forest": 1_000_000}
MOST_ROWS_BY_TYPE = {"SVC": 50_000, "NuSVC": 50_000, "GaussianProcessClassifier": 5000}


@dataclass(frozen=True)
class Method:
    """One classifier with one setting of the user's parameters."""

    name: str
    parameters: dict[str, Any]
    estimator: Any
    """Unfitted."""
    tunes_c: bool
    most_rows: int | None

    def __str__(self) -> str:
        return describe_method(self.name, self.parameters)


def adjusted(estimator: Any, setting: dict[str, Any]) -> Any:
    """The estimator with those parameters, which are named as in ours."""
    if isinstance(estimator, linear_model.LogisticRegression):  # it takes neither C nor a penalty
        setting = {key: value for key, value in setting.items() if key != "penalty"}
        if "C" in setting:
            setting["alpha"] = setting.pop("alpha", 1) / setting.pop("C")
    return estimator.set_params(**setting)


def _entries(classifiers: Any) -> list[tuple[str, Any]]:
    """Pairs of a name and either parameters or an estimator."""
    if isinstance(classifiers, Mapping):
        return list(classifiers.items())
    if not isinstance(classifiers, list | tuple):
        classifiers = [classifiers]
    names = [item if isinstance(item, str) else type(item).__name__ for item in classifiers]
    entries = zip(distinct(names), classifiers, strict=True)
    return list(dict((item, {}) if isinstance(item, str) else (name, item) for name, item in entries).items())


def _named(name: str, parameters: Mapping[str, Any], small: bool) -> Iterator[Method]:
    if name not in OURS:
        raise InputError(f"There is no classifier {name!r}. Choose from {listed(list(OURS))}.")
    known = OURS[name]().get_params()
    if unknown := [key for key in parameters if key not in known]:
        raise InputError(f"{name} has no parameter {unknown[0]!r}. It has {listed(list(known), 20)}.")
    lists = [value if isinstance(value, list | tuple | range) else [value] for value in parameters.values()]
    for values in product(*lists):
        setting = dict(zip(parameters, values, strict=True))
        estimator = OURS[name](**setting)
        estimator._check_parameters()  # so that the same settings work at every size
        if small:  # scikit-learn refuses 0 and 1 for a switch
            switches = {key: bool(value) for key, value in setting.items() if isinstance(known[key], bool)}
            estimator = adjusted(clone(SCIKIT_LEARN[name]), setting | switches)
        tunes_c = name == "logistic" and setting.keys().isdisjoint({"C", "alpha"})
        yield Method(name, setting, estimator, tunes_c, MOST_ROWS.get(name))


def _given(name: str, estimator: Any) -> Method:
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        raise InputError(
            f"{estimator!r:.60} is not a classifier. Give {listed(list(OURS))} or a scikit-learn one."
        )
    most_rows = (
        MOST_ROWS["svm"] if isinstance(estimator, SVC) else MOST_ROWS_BY_TYPE.get(type(estimator).__name__)
    )
    return Method(name, {}, clone(estimator), False, most_rows)


def methods_for(classifiers: Any, shape: tuple[int, ...], n_classes: int, seed: int) -> list[Method]:
    """Every classifier at every combination of its listed values, for training rows of this shape."""
    small = shape[0] <= SMALL_ROWS and shape[1] * n_classes <= SMALL_COLUMNS_TIMES_CLASSES
    methods = []
    for name, given in _entries(classifiers):
        by_name = isinstance(given, Mapping)
        for method in _named(name, given, small) if by_name else [_given(name, given)]:
            for key, value in method.estimator.get_params().items():
                if key.endswith("random_state") and (key not in given if by_name else value is None):
                    value = seed
                if key.endswith("random_state") and isinstance(value, int):
                    method.estimator.set_params(**{key: value % 2**32})  # scikit-learn takes none larger
            methods.append(method)
    if not methods:
        raise InputError(f"Give at least one classifier, such as {listed(list(OURS))}.")
    return methods
