"""The user's arrays or frames, checked and divided into training and test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_array

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.estimators.classifier import dense
from fewer.io.names import listed
from fewer.study.labels import as_classes, check_classes, known_values, refuse_copies
from fewer.study.split import set_aside


@dataclass(frozen=True)
class Sample:
    """Rows with their labels, and perhaps their groups."""

    X: Array
    y: Array
    groups: Array | None = None

    def __getitem__(self, rows: Array) -> Sample:
        return Sample(self.X[rows], self.y[rows], None if self.groups is None else self.groups[rows])


@dataclass(frozen=True)
class Divided:
    train: Sample
    test: Sample
    test_rows: Array | None
    notes: list[str]


def frame_columns(X: Any) -> list[str] | None:
    """The column names of a data frame, if they are text."""
    names = list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def _usable(X: Any, y: Any, kind: str, notes: list[str]) -> tuple[Array, Array, Array]:
    """X as numbers, the rows that have a label and a value, and their labels."""
    try:
        X = dense(check_array(X, accept_sparse=True, ensure_all_finite="allow-nan"))
    except (ValueError, TypeError) as error:
        raise InputError(f"The {kind}s must be a table of numbers, with NaN for blanks. {error}") from error
    rows, labels = known_values(y, len(X), "The label")
    if len(rows) < len(X):
        notes.append(f"Left out for having no label: {len(X) - len(rows):,} of the {kind}s.")
    if X.dtype.kind == "f" and (empty := np.isnan(X).all(axis=1)[rows]).any():
        notes.append(f"Left out for having no values: {empty.sum():,} of the {kind}s.")
        rows, labels = rows[~empty], labels[~empty]
    return X, rows, labels


def _groups(groups: Any, n_rows: int) -> Array:
    """A number for each row's group. A row with none stands alone."""
    rows, names = known_values(groups, n_rows, "groups")
    numbers = np.arange(n_rows, 2 * n_rows)
    numbers[rows] = np.unique(names, return_inverse=True)[1]
    return numbers


def _given_test(test: Any, X: Any, n_columns: int, notes: list[str]) -> tuple[Array, Array]:
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise InputError(f"test must be a share between 0 and 1, or a pair (X, y), not {test!r:.60}.")
    test_X, names = test[0], frame_columns(X)
    if names and (test_names := frame_columns(test_X)):
        if absent := [name for name in names if name not in test_names]:
            raise InputError(f"The test rows lack the columns {listed(absent)}.")
        test_X = test_X[names]
    test_X, rows, labels = _usable(test_X, test[1], "test row", notes)
    if test_X.shape[1] != n_columns:
        raise InputError(f"The test rows have {test_X.shape[1]:,} columns, and the others {n_columns:,}.")
    return test_X[rows], labels


def divide(X: Any, y: Any, test: Any, groups: Any, columns: Sequence[str] | None, seed: int) -> Divided:
    """Hold out the share `test` of the rows, or take `test` as the test rows and their labels."""
    notes: list[str] = []
    values, rows, labels = _usable(X, y, "row", notes)
    notes += check_classes(labels)
    groups = None if groups is None else _groups(groups, len(values))[rows]
    if isinstance(test, Real) and 0 < float(test) < 1:
        labels = as_classes(labels)
        held = set_aside(labels, groups, float(test), seed)
        train, tested = (
            Sample(values[rows[mask]], labels[mask], None if groups is None else groups[mask])
            for mask in (~held, held)
        )
        test_rows = rows[held]
    else:
        test_X, test_labels = _given_test(test, X, values.shape[1], notes)
        if (labels.dtype.kind == "U") != (test_labels.dtype.kind == "U"):  # numbers must be spelt as text is
            labels, test_labels = as_classes(labels), as_classes(test_labels)
        both = as_classes(np.concatenate([labels, test_labels]))
        train = Sample(values if len(rows) == len(values) else values[rows], both[: len(rows)], groups)
        tested, test_rows = Sample(test_X, both[len(rows) :]), None
    if not len(tested.y):
        raise InputError("No rows are left to test on. Give more rows or groups, or a larger test share.")
    if len(unseen := np.setdiff1d(tested.y, train.y)):
        notes.append(
            f"Only test rows have these classes, so they are always missed: {listed(unseen.tolist())}."
        )
    if len(np.unique(train.y)) > 1:
        refuse_copies(
            train.X, train.y, columns or frame_columns(X) or [str(j) for j in range(values.shape[1])]
        )
    return Divided(train, tested, test_rows, notes)
