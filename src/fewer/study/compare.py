"""`fewer.compare`: does reducing the data hurt a classifier?"""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fewer.errors import InputError
from fewer.estimators.classifier import is_count, is_positive
from fewer.progress import announce
from fewer.seeds import seed_from
from fewer.study.data import Divided, divide, frame_columns
from fewer.study.methods import Method, methods_for
from fewer.study.recommend import recommend
from fewer.study.remarks import on_findings, on_units
from fewer.study.result import Study, Trial, describe_representation
from fewer.study.split import Folds
from fewer.study.trial import Outcome, OutOfTime, Protocol
from fewer.study.views import FILLS, Representation, Views

DEFAULT_SHARES = (0.8, 0.9, 0.95)


def compare(
    X: Any,
    y: Any,
    *,
    classifiers: Any = ("logistic", "forest", "svm"),
    components: Any = None,
    scale: bool | str = False,
    test: Any = 0.2,
    groups: Any = None,
    margin: float = 0.005,
    missing: str = "mean",
    time_budget: float | None = None,
    max_rows: int | None = None,
    columns: Sequence[str] | None = None,
    on_result: Callable[[Trial], object] | None = None,
    random_state: Any = 0,
) -> Study:
    """Fit classifiers on the raw columns and on principal components, and say which to use.

    Filling, scaling and PCA are fitted on training rows, choices are made on validation rows, and
    test rows only judge. Ctrl-C ends it early and keeps the trials that are finished.

    Parameters
    ----------
    X : array or data frame
        Numbers, with NaN for blanks.
    y : array
        Each row's class, as text or numbers. Rows with none are left out.
    classifiers : list or dict
        "logistic", "forest", "svm", or any scikit-learn classifiers. A dict gives parameters by name,
        where a list means each of its values: `{"logistic": {"C": [100, 1e-4]}, "svm": {}}`.
        If logistic regression has no C, it is tuned for each representation.
    components : list, optional
        Counts, shares of the variance, or rules, as for `fewer.PCA`. The default is 0.8, 0.9 and 0.95.
    scale : bool or "both"
        Standardise the columns.
    test : float or (X, y)
        The share of each class to hold out, or the test rows themselves.
    groups : array, optional
        Rows with the same value, such as one patient's, stay on one side of every split.
    margin : float
        The loss of accuracy that still counts as "as good". The default is half a point.
    missing : "mean", "median" or "zero"
        What fills a blank.
    time_budget : float, optional
        Seconds after which no further fit starts. The first trial always finishes.
    max_rows : int, optional
        Fit each classifier on a sample of at most this many rows. By default only those that could
        take hours are given a sample, with a warning: an SVM gets 100,000 rows and a forest a million.
    columns : list of str, optional
        Names for the columns of an array, for messages.
    on_result : callable, optional
        Called with each `Trial` as it finishes.
    random_state : int, RandomState or None

    Returns
    -------
    Study
        `results` has the trials, `recommendation` says which to use, and `recommended` is its `Pipeline`.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> study = fewer.compare(X, y, classifiers=["svm"], components=[2])
    >>> [(trial.representation, trial.verdict) for trial in study.results]
    [('raw columns', 'baseline'), ('2 components', 'inconclusive')]
    >>> study.recommended.predict(X[:2])
    array([0, 0])
    """
    _check_options(scale, margin, missing, time_budget, max_rows)
    deadline, seed = time.monotonic() + (time_budget or math.inf), seed_from(random_state)
    data = divide(X, y, test, groups, columns, seed)
    train = data.train
    folds = Folds.of(train.y, train.groups, seed)
    methods = methods_for(classifiers, train.X.shape, len(np.unique(train.y)), seed)
    if max_rows is not None:
        methods = [replace(method, most_rows=max_rows) for method in methods]

    names = frame_columns(X)
    options = missing, bool(names or columns), seed
    tested = [] if folds.refit else [data.test]
    validating = [Views(train[~held], [train[held], *tested], *options) for held in folds.held]
    final = Views(train, [data.test], *options) if folds.refit else validating[0]
    protocol = Protocol(validating, final, margin, seed)
    plan = [
        (method, shape)
        for scaled in ((False, True) if scale == "both" else (bool(scale),))
        for shapes in [_representations(protocol, components, scaled)]
        for method in methods
        for shape in shapes
    ]
    notes = data.notes + _on_samples(methods, len(final.fitted.y), warn=max_rows is None)
    notes += [] if scale else on_units(final.fitted.X)

    outcomes: list[Outcome] = []
    ended_by = _run(protocol, plan, outcomes, deadline, on_result)
    if ended_by:
        notes.append(f"{ended_by} ended the study after {len(outcomes)} of its {len(plan)} trials.")
    study = _conclude(protocol, data, folds, outcomes, notes, interrupted=ended_by == "Ctrl-C")
    if names:  # the first step then checks the columns of the frames that come later
        study.recommended[0].feature_names_in_ = np.array(names, object)
    return study


def _check_options(scale: Any, margin: Any, missing: Any, time_budget: Any, max_rows: Any) -> None:
    for name, value, holds, expected in [
        ("scale", scale, scale in (True, False, "both"), "True, False or 'both'"),
        ("margin", margin, margin == 0 or (is_positive(margin) and margin < 0.5), "a share, such as 0.005"),
        ("missing", missing, missing in FILLS, "'mean', 'median' or 'zero'"),
        ("time_budget", time_budget, time_budget is None or is_positive(time_budget), "seconds, above 0"),
        ("max_rows", max_rows, max_rows is None or is_count(max_rows, 10), "a whole number, 10 or more"),
    ]:
        if not holds:
            raise InputError(f"{name} must be {expected}, not {value!r}.")


def _representations(protocol: Protocol, components: Any, scaled: bool) -> list[Representation]:
    """The raw columns, then each size once, largest first."""
    requests = DEFAULT_SHARES if components is None else components
    requests = [requests] if np.isscalar(requests) else list(requests)
    counts = set(protocol.final.decompose(scaled, requests)) if requests else set()
    if components is None:  # a default that keeps every column would show nothing
        width = protocol.final.fitted.X.shape[1]
        counts = {min(count, width - 1) for count in counts} - {0}
    for fold in protocol.folds:
        if counts and fold is not protocol.final:
            fold.decompose(scaled, [min(max(counts), *fold.fitted.X.shape)])
    return [Representation(count, scaled) for count in (None, *sorted(counts, reverse=True))]


def _on_samples(methods: list[Method], n_rows: int, warn: bool) -> list[str]:
    limits = {method.name: method.most_rows for method in methods if n_rows > (method.most_rows or n_rows)}
    notes = [
        f"{name} is fitted on a sample of {limit:,} of the {n_rows:,} rows." for name, limit in limits.items()
    ]
    for note in notes if warn else ():
        warnings.warn(
            f"{note} All of them could take hours: max_rows (--max-rows) sets the size.", stacklevel=3
        )
    return notes


def _run(
    protocol: Protocol,
    plan: list[tuple[Method, Representation]],
    outcomes: list[Outcome],
    deadline: float,
    on_result: Callable[[Trial], object] | None,
) -> str | None:
    """Add each trial's outcome to `outcomes`. Returns what ended the plan early, if anything did."""
    raw = None
    try:
        for number, (method, shape) in enumerate(plan, 1):
            announce(f"Trial {number} of {len(plan)}: {method} on {describe_representation(*shape)}")
            is_raw = shape.n_components is None
            outcome = protocol.run(method, shape, None if is_raw else raw, deadline if outcomes else math.inf)
            outcomes.append(outcome)
            raw = outcome if is_raw else raw
            if on_result:
                on_result(outcome.trial)
    except OutOfTime:
        return "The time budget"
    except KeyboardInterrupt:
        if not outcomes:
            raise
        return "Ctrl-C"
    return None


def _conclude(
    protocol: Protocol,
    data: Divided,
    folds: Folds,
    outcomes: list[Outcome],
    notes: list[str],
    interrupted: bool,
) -> Study:
    train, test, groups = protocol.final.fitted, data.test, data.train.groups
    validation_groups = None if groups is None else np.concatenate([groups[held] for held in folds.held])
    choice, sentence = recommend(outcomes, validation_groups, train.X.shape[1], protocol.margin)
    classes = np.union1d(data.train.y, test.y)
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(confusion, tuple(np.searchsorted(classes, [test.y, choice.test_predictions])), 1)
    seen, counts = np.unique(train.y, return_counts=True)
    guess_right = test.y == seen[counts.argmax()]
    source = "given apart" if data.test_rows is None else "held out by class"
    return Study(
        results=tuple(outcome.trial for outcome in outcomes),
        choice=choice.trial,
        recommended=choice.pipeline,
        recommendation=sentence,
        classes=classes,
        confusion=confusion,
        n_train=len(train.y),
        n_validation=folds.n_rows,
        n_test=len(test.y),
        n_columns=train.X.shape[1],
        protocol=(
            f"Fitted on {len(train.y):,} training rows, chosen on {folds.describe()}, and judged on "
            f"{len(test.y):,} test rows {source}{'' if groups is None else ', with groups kept whole'}."
        ),
        margin=protocol.margin,
        chance=float(guess_right.mean()),
        notes=(*notes, *on_findings(outcomes, choice, guess_right, test, protocol.margin)),
        interrupted=interrupted,
        test_rows=data.test_rows,
    )
