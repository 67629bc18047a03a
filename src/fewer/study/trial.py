"""Running one classifier on one representation: validate, tune, fit, and only then test."""

import copy
import math
import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from fewer.arrays import Array
from fewer.rows.choose import as_rows
from fewer.study.interval import judge, paired_difference
from fewer.study.methods import Method, adjusted
from fewer.study.result import Trial
from fewer.study.split import set_aside
from fewer.study.views import Representation, View, Views

SCORED_TRAINING_ROWS = 10_000
# C is tried at powers of ten, over this range of C × rows × total variance, which has no units.
C_POWERS = range(1, 13)
# The climb ends where validation loss is this far above its best: looser fits are worse and slower.
OVERFITTING = 1.02
# A looser penalty must raise the log likelihood of the validation rows by this much to be preferred.
LEAST_GAIN = 0.5


class OutOfTime(Exception):
    """The time budget ran out between two fits."""


@dataclass(frozen=True)
class Outcome:
    """A trial, with what the recommendation needs to know about it."""

    trial: Trial
    pipeline: Pipeline
    validation_right: Array
    test_predictions: Array


class _Fit:
    """An estimator, the rows that it is fitted on, and what its fits have cost."""

    def __init__(self, method: Method, views: Views, view: View, seed: int) -> None:
        self.estimator, self.seconds, self.converged = clone(method.estimator), 0.0, True
        self.X, self.y = _at_most(method.most_rows, view.fitted, views.fitted.y, seed)
        self.held_X, self.held_y = view.held[0], views.held[0].y

    def run(self, deadline: float, **setting: Any) -> None:
        if time.monotonic() > deadline:
            raise OutOfTime
        start = time.perf_counter()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            adjusted(self.estimator, setting).fit(self.X, self.y)
        self.seconds += time.perf_counter() - start
        self.converged = not any(issubclass(item.category, ConvergenceWarning) for item in caught)
        for item in caught:
            if not issubclass(item.category, ConvergenceWarning):
                warnings.warn(item.message, stacklevel=1)

    def held_right(self) -> Array:
        return self.estimator.predict(self.held_X) == self.held_y

    def held_loss(self) -> float:
        """The summed log loss of the held rows whose class it has seen."""
        is_own = self.held_y[:, None] == self.estimator.classes_
        return -float(np.log(self.estimator.predict_proba(self.held_X)[is_own] + 1e-15).sum())

    def snapshot(self) -> _Fit:
        kept = copy.copy(self)
        kept.estimator = copy.deepcopy(self.estimator).set_params(warm_start=False)
        return kept


def _at_most(limit: int | None, X: Array, y: Array, seed: int) -> tuple[Array, Array]:
    if limit is None or len(y) <= limit:
        return X, y
    kept = ~set_aside(y, None, 1 - limit / len(y), seed)
    return X[kept], y[kept]


def _tune_c(fits: list[_Fit], deadline: float) -> tuple[list[_Fit], dict[str, Any]]:
    """Climb from a strong penalty, each fit starting from the last, and keep the least validation loss.

    Log loss is used since it changes smoothly with C, where accuracy is flat and noisy.
    """
    X = fits[0].X
    first = -round(math.log10(as_rows(X).moments().scatter.sum() or 1.0))
    # Few rows can overfit a wide direction before they fit a narrow one, and their whole climb is cheap.
    patience = OVERFITTING if len(X) > 2000 or X.size > 100_000 else math.inf
    least, best, chosen = math.inf, fits, 1.0
    for C in (float(f"1e{first + power}") for power in C_POWERS):
        for fit in fits:
            fit.run(deadline, C=C, warm_start=True)
        loss = sum(fit.held_loss() for fit in fits)
        if loss < least - LEAST_GAIN:
            least, best, chosen = loss, [fit.snapshot() for fit in fits], C
        elif loss > least * patience:
            break
    return best, {"C": chosen}


@dataclass(frozen=True)
class Protocol:
    """What all trials share."""

    folds: list[Views]
    """Each holds its validation rows first."""
    final: Views
    """Holds the test rows last. It is the one fold itself where nothing is fitted again."""
    margin: float
    seed: int

    def run(self, method: Method, shape: Representation, raw: Outcome | None, deadline: float) -> Outcome:
        """One trial, judged against `raw` unless it is the raw columns itself."""
        fits = [_Fit(method, fold, fold[shape], self.seed) for fold in self.folds]
        if method.tunes_c:
            fits, tuned = _tune_c(fits, deadline)
        else:
            tuned = {}
            for fit in fits:
                fit.run(deadline)
        validation_right = np.concatenate([fit.held_right() for fit in fits])
        view, fit, test = self.final[shape], fits[0], self.final.held[-1]
        if self.final is not self.folds[0]:
            fit = _Fit(method, self.final, view, self.seed)
            fit.run(deadline, **tuned)

        start = time.perf_counter()
        predictions = fit.estimator.predict(view.held[-1])
        predict_seconds = time.perf_counter() - start + view.transform_seconds
        right, classes = predictions == test.y, np.unique(test.y, return_inverse=True)[1]
        seen_X, seen_y = _at_most(SCORED_TRAINING_ROWS, fit.X, fit.y, self.seed)
        difference = paired_difference(right, raw.test_predictions == test.y, test.groups) if raw else None
        trial = Trial(
            classifier=method.name,
            parameters=method.parameters,
            tuned=tuned,
            n_components=shape.n_components,
            scaled=shape.scaled,
            variance_kept=view.variance_kept,
            train_accuracy=float(np.mean(fit.estimator.predict(seen_X) == seen_y)),
            validation_accuracy=float(validation_right.mean()),
            test_accuracy=float(right.mean()),
            balanced_accuracy=float(np.mean(np.bincount(classes, right) / np.bincount(classes))),
            fit_seconds=view.fit_seconds + fit.seconds,
            predict_seconds=predict_seconds,
            bytes=view.bytes,
            difference=difference,
            verdict=judge(difference, self.margin) if difference else "baseline",
            converged=fit.converged,
            rows_fitted=len(fit.y),
        )
        return Outcome(
            trial, Pipeline([*view.steps, ("classifier", fit.estimator)]), validation_right, predictions
        )
