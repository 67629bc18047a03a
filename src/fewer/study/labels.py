"""Checking that a label is something to classify by, and that no column gives it away."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.names import folded, listed

# More distinct values than this, if they are fractions or hardly repeat, are not classes.
MANY_VALUES = 20
MOST_CLASSES = 1000
RARE_ROWS = 10
UNBALANCED = 5  # the largest class over the smallest


def _is_blank(value: Any) -> bool:
    # pandas' NA cannot be compared, even with itself, but it prints as "<NA>".
    return value is None or str(value).strip() in ("", "<NA>") or value != value


def known_values(values: Any, n_rows: int, name: str) -> tuple[Array, Array]:
    """The rows that have a value, and those values as numbers or as text."""
    values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{name} needs one value for each of {n_rows:,} rows, but its shape is {values.shape}."
        )
    values = values.ravel()
    if values.dtype.kind in "iubf":
        known = np.flatnonzero(np.isfinite(values))
        return known, values[known]
    known = np.flatnonzero([not _is_blank(value) for value in values.tolist()])
    values = np.array(values[known].tolist())
    return known, values if values.dtype.kind in "iubf" else values.astype(str)


def as_classes(labels: Array) -> Array:
    """Labels in a type that scikit-learn takes for classes. It refuses fractions, so those become text."""
    if labels.dtype.kind != "f":
        return labels
    whole = (labels == np.round(labels)).all() and np.abs(labels).max(initial=0) < 2**53
    return labels.astype(np.int64) if whole else np.array([f"{label:.15g}" for label in labels])


def check_classes(labels: Array) -> list[str]:
    """Refuse labels that are not classes, and return what a reader should know about those that are."""
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) < 2:
        found = f"only one class, {classes[0].item()!r}" if len(classes) else "no values"
        raise InputError(f"The label has {found}, so there is nothing to tell apart. Choose another label.")
    fractions = labels.dtype.kind == "f" and (classes != np.round(classes)).any()
    if len(classes) > MOST_CLASSES or (len(classes) > MANY_VALUES and (fractions or np.median(counts) < 4)):
        kind = "names or free text" if labels.dtype.kind == "U" else "a continuous measurement or an ID"
        raise InputError(
            f"The label has {len(classes):,} different values in {len(labels):,} rows, so it looks like "
            f"{kind}, not classes. Choose another label, or group its values ({MOST_CLASSES:,} at most)."
        )
    names, notes = as_classes(classes).astype(str), []
    if len(rare := names[counts < RARE_ROWS]):
        notes.append(f"Rare classes, with under {RARE_ROWS} rows, are judged poorly: {listed(list(rare))}.")
    if counts.max() >= UNBALANCED * counts.min():
        share = counts.max() / len(labels)
        notes.append(
            f"The classes are unbalanced ({share:.0%} are {names[counts.argmax()]}): see balanced accuracy."
        )
    plain = [folded(name) for name in names]
    if alike := [repr(str(name)) for name, key in zip(names, plain, strict=True) if plain.count(key) > 1]:
        notes.append(f"These differ only in case or spacing, and count as separate classes: {listed(alike)}.")
    return notes


def refuse_copies(X: Array, labels: Array, columns: Sequence[str]) -> None:
    """Refuse a column whose values and the classes stand for each other, one to one."""
    classes, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    # A few rows rule out almost every column: a copy is the same within a class, and differs between two.
    some = np.linspace(0, len(X) - 1, 64).astype(np.intp)
    seen, expected = X[some], X[firsts[codes[some]]]
    varies = ((seen > expected) | (seen < expected)).any(axis=0)
    for column in np.flatnonzero(~varies & (X[firsts[0]] != X[firsts[1]])).tolist():
        known = ~np.isnan(X[:, column])
        values, value_codes = np.unique(X[known, column], return_inverse=True)
        pairs = np.unique(value_codes * len(classes) + codes[known])
        if len(values) == len(pairs) == len(np.unique(codes[known])) == len(classes):
            raise InputError(
                f"Column {columns[column]!r} is a copy of the label: each class has its own value there. "
                "Any classifier could read the answer from it, so leave it out (--ignore, in the command)."
            )
