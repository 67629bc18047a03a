"""The steps that prepare rows. Each is fitted once, applies to any block of rows, and is saved.

`undo` takes rows back towards the file's units, as far as the step allows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fewer.arrays import Array


class Step(Protocol):
    def apply(self, X: Any) -> Any: ...

    def undo(self, X: Array) -> Array: ...


def _floats(X: Any) -> Any:
    """A copy to work on, in the type that the core would use."""
    kind = np.float32 if X.dtype in (np.float16, np.float32) else np.float64
    return X.astype(kind, order="C") if isinstance(X, np.ndarray) else X.tocsr().astype(kind)


def _changed(X: Any, change: Callable[[Array, Any], object]) -> Any:
    """A copy, dense or sparse, after `change(values, the columns that they are in)` has edited it."""
    X = _floats(X)
    change(*((X, slice(None)) if isinstance(X, np.ndarray) else (X.data, X.indices)))
    return X


@dataclass(frozen=True)
class Normalize:
    """Gives every row the same total, or the same length. A row of zeros stays so."""

    by: str
    """Either "total" or "length"."""
    size: float = 1.0
    n_columns: int | None = None
    """How many leading columns take part, where categories follow them."""

    def apply(self, X: Any) -> Any:
        if not isinstance(X, np.ndarray):
            X = _floats(X)
            sums = np.asarray((X if self.by == "total" else X.multiply(X)).sum(axis=1)).ravel()
            X.data *= np.repeat(self._factors(sums), np.diff(X.indptr))
            return X
        X = X if X.dtype in (np.float32, np.float64) else _floats(X)
        part = X[:, : self.n_columns]
        with np.errstate(over="ignore"):
            sums = part.sum(axis=1) if self.by == "total" else np.vecdot(part, part)
        if (again := ~np.isfinite(sums)).any():  # blanks, or beyond float32
            sums, rows = sums.astype(np.float64), part[again].astype(np.float64)
            sums[again] = np.nansum(rows if self.by == "total" else rows * rows, axis=1)
        with np.errstate(invalid="ignore"):  # infinity becomes NaN, which is refused with its place
            scaled = X * self._factors(sums).astype(X.dtype)[:, None]
        scaled[:, part.shape[1] :] = X[:, part.shape[1] :]
        return scaled

    def _factors(self, sums: Array) -> Array:
        sizes = sums if self.by == "total" else np.sqrt(sums)
        return self.size / np.where(sizes == 0, self.size, sizes)

    def undo(self, X: Array) -> Array:
        return X


@dataclass(frozen=True)
class Log:
    """log(1 + x / unit), mirrored below zero, so that no value is refused and zeros stay zeros."""

    units: Array
    """For each column, or 0 to leave it alone."""

    def apply(self, X: Any) -> Any:
        return _changed(X, lambda values, columns: self._map(values, self.units[columns], forward=True))

    def undo(self, X: Array) -> Array:
        return _changed(X, lambda values, columns: self._map(values, self.units[columns], forward=False))

    @staticmethod
    def _map(values: Array, units: Array, *, forward: bool) -> None:
        taken = units > 0
        part, units = values[..., taken], units[taken]
        sizes = np.log1p(np.abs(part) / units) if forward else np.expm1(np.abs(part)) * units
        values[..., taken] = np.copysign(sizes, part)


@dataclass(frozen=True)
class Fill:
    """Puts each column's value in place of its blanks."""

    values: Array

    def apply(self, X: Any) -> Any:
        if not isinstance(X, np.ndarray) or X.dtype.kind != "f" or not (blank := np.isnan(X)).any():
            return X
        return _changed(X, lambda values, _: np.copyto(values, self.values, where=blank))

    def undo(self, X: Array) -> Array:
        return X


@dataclass(frozen=True)
class Keep:
    """Keeps some of the columns."""

    kept: Array
    """True or false for each column."""

    def apply(self, X: Any) -> Any:
        return np.compress(self.kept, X, axis=1) if isinstance(X, np.ndarray) else X.tocsr()[:, self.kept]

    def undo(self, X: Array) -> Array:
        whole = np.full((len(X), len(self.kept)), np.nan)
        whole[:, self.kept] = X
        return whole


@dataclass(frozen=True)
class Standardize:
    """Takes `mean` from each column, and divides by `scale`."""

    mean: Array
    """Zeros where it was fitted on sparse rows, which then stay sparse."""
    scale: Array

    def apply(self, X: Any) -> Any:
        if not isinstance(X, np.ndarray) and self.mean.any():
            X = X.toarray()

        def change(values: Array, columns: Any) -> None:
            values -= self.mean[columns]
            values /= self.scale[columns]

        return _changed(X, change)

    def undo(self, X: Array) -> Array:
        return X * self.scale + self.mean


@dataclass(frozen=True)
class Indicate:
    """Replaces the last columns, which hold categories, with a weighted column for each category.

    As in factor analysis of mixed data, an indicator is divided by the root of its category's share,
    so a column of categories can weigh on a component no more than a standardised one. A blank or a
    category that was never seen counts as the average.
    """

    shares: tuple[Array, ...]
    n_rows: int

    def _weights(self, shares: Array) -> Array:
        # Variances are over n - 1 everywhere here, and the method's are over n.
        return np.sqrt(max(self.n_rows - 1, 1) / self.n_rows / np.where(shares > 0, shares, np.inf))

    def apply(self, X: Array) -> Array:
        parts = [X[:, : -len(self.shares)]]
        for codes, shares in zip(X[:, -len(self.shares) :].T, self.shares, strict=True):
            indicators = (codes[:, None] == np.arange(len(shares))) - shares
            parts.append(np.where(codes[:, None] >= 0, indicators * self._weights(shares), 0))
        return np.hstack(parts)

    def undo(self, X: Array) -> Array:
        ends = X.shape[1] - np.cumsum([len(shares) for shares in self.shares[::-1]])[::-1]
        numbers, *parts = np.split(X, ends, axis=1)
        likeliest = [
            np.argmax(part * np.sqrt(shares) + shares, axis=1)
            for part, shares in zip(parts, self.shares, strict=True)
        ]
        return np.column_stack([numbers, *likeliest])
