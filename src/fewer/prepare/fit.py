"""From a table and a recipe to the rows that are analysed, and the steps that made them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.blocks import Blocks, spaced_rows
from fewer.io.names import Names, listed
from fewer.io.table import Table
from fewer.prepare.blanks import Blanks
from fewer.prepare.chain import mapped, rows_where
from fewer.prepare.steps import Fill, Indicate, Keep, Log, Normalize, Standardize, Step
from fewer.prepare.summary import summarize
from fewer.progress import announce
from fewer.rows.choose import as_rows

STREAMED_SAMPLE_CELLS = 1 << 22
COUNT_LIKE = 100  # in a column that reaches this, 1 is small enough to add before the logarithm


@dataclass(frozen=True)
class Recipe:
    """How to prepare a table, in the order in which it is done."""

    normalize: str | None = None
    log: Sequence[str] | None = None
    """The columns to take the logarithm of. Empty means all that are never negative."""
    missing: str = "mean"
    top_variable: int | None = None
    scale: bool | None = None
    """None leaves it to the table."""


@dataclass
class Prepared:
    """A table's usable rows, ready to analyse."""

    table: Table
    recipe: Recipe
    blanks: Blanks
    X: Any
    columns: list[str]
    """The names of the columns of `X`."""
    scaled: bool
    scale_reason: str
    pca_scales: bool = False
    """Whether standardising is left to PCA, which needs no copy of the rows for it."""
    notes: list[str] = field(default_factory=list)
    """What was done besides filling and scaling, as sentences."""
    before_fill: list[Step] = field(default_factory=list)
    after_fill: list[Step] = field(default_factory=list)

    @property
    def steps(self) -> tuple[Step, ...]:
        """Every step, with the filling that later rows may need even if these did not."""
        return (*self.before_fill, self.fill, *self.after_fill)

    @property
    def applied(self) -> list[Step]:
        """The steps other than filling."""
        return [*self.before_fill, *self.after_fill]

    @cached_property
    def fill(self) -> Fill:
        X = mapped(rows_where(self.table.X, self.blanks.usable), [step.apply for step in self.before_fill])
        return Fill(_fill_values(X, self))

    def in_file_units(self, X: Array) -> Array:
        for step in reversed(self.applied):
            X = step.undo(X)
        return X

    def then(self, step: Step) -> None:
        """Add a last step, and pass the rows through it."""
        self.after_fill.append(step)
        self.X = mapped(self.X, [step.apply])


def prepare(table: Table, recipe: Recipe, blanks: Blanks, *, pca_next: bool) -> Prepared:
    """Fit each step on the rows that the steps before it made. `pca_next` lets PCA do the scaling."""
    announce("Preparing the columns")
    X = rows_where(table.X, blanks.usable)
    if X.shape[0] < 2:
        advice = " Choose another --missing, or --ignore the emptiest columns." * bool(blanks.n_unusable)
        raise InputError(f"{table.source}: {X.shape[0]} of its rows can be used, and 2 are needed.{advice}")
    prepared = Prepared(table, recipe, blanks, X, list(table.columns), *scaling(table, recipe.scale))
    if recipe.normalize:
        prepared.then(_fit_normalize(prepared, recipe.normalize))
    if recipe.log is not None:
        prepared.then(_fit_log(prepared, recipe.log))
    prepared.before_fill, prepared.after_fill = prepared.after_fill, []
    if blanks.by_column:
        prepared.X = mapped(prepared.X, [prepared.fill.apply])
    if recipe.top_variable and recipe.top_variable < _n_numeric(prepared):
        prepared.then(_fit_keep(prepared, recipe.top_variable))
    prepared.pca_scales = prepared.scaled and pca_next and not table.categories
    if prepared.scaled and not prepared.pca_scales:
        prepared.then(_fit_standardize(prepared))
    if table.categories:
        prepared.then(_fit_indicate(prepared))
    return prepared


def scaling(table: Table, asked: bool | None) -> tuple[bool, str]:
    if asked is not None:
        return asked, "as asked"
    if table.categories:
        return True, "so that they weigh as the categories do"
    if table.one_measurement:
        return False, f"as they are one measurement repeated: {table.one_measurement}"
    return True, "as their units may differ"


def _n_numeric(prepared: Prepared) -> int:
    return len(prepared.columns) - len(prepared.table.categories)


def _fit_normalize(prepared: Prepared, by: str) -> Normalize:
    count = _n_numeric(prepared)
    if by == "length":
        prepared.notes.append("Each row was scaled to length 1.")
        return Normalize(by, 1.0, count)
    summary = summarize(prepared.X)
    if negative := [name for name, least in zip(prepared.columns, summary.least, strict=True) if least < 0]:
        raise InputError(
            f"--normalize total is for counts, but these columns go below zero: {listed(negative)}."
        )
    total = float(summary.sums[:count].sum()) / prepared.X.shape[0] or 1.0
    total = float(f"{total:.4g}")  # any size near the usual would do, and a round one is easier to state
    prepared.notes.append(f"Each row was scaled to a total of {total:,.12g}, about the mean.")
    return Normalize(by, total, count)


def _fit_log(prepared: Prepared, wanted: Sequence[str]) -> Log:
    summary, names = summarize(prepared.X), np.array(prepared.columns, object)
    numeric = np.arange(len(names)) < _n_numeric(prepared)
    if wanted:
        taken = np.isin(np.arange(len(names)), Names(names[numeric].tolist()).find_all(wanted))
    else:
        taken = numeric & ~(summary.least < 0)
    if not taken.any():
        raise InputError("Every column goes below zero, so --log has none to take. Name some: --log A,B.")
    greatest, least = summary.greatest[taken], summary.least_positive[taken]
    if prepared.table.one_measurement:  # one unit for all, or the columns could no longer be compared
        greatest, least = np.nanmax(greatest), least.min()
    units = np.zeros(len(names))
    units[taken] = np.where(greatest >= COUNT_LIKE, 1, np.minimum(least, 1))
    formula = (
        "log(1 + x)"
        if (units[taken] == 1).all()
        else "log(1 + x), with x in units of its least value if small,"
    )
    which = "every column" if taken[numeric].all() else listed(names[taken].tolist())
    prepared.notes.append(f"Took {formula} of {which}.")
    return Log(units)


def _fill_values(X: Any, prepared: Prepared) -> Array:
    policy, width = prepared.recipe.missing, X.shape[1]
    if isinstance(X, Blocks) and (policy == "median" or not prepared.blanks.by_column):
        X = spaced_rows(X, STREAMED_SAMPLE_CELLS // width + 1)
    if policy == "zero" or hasattr(X, "tocsr"):
        values = np.zeros(width)
    elif policy == "median":
        with warnings.catch_warnings(action="ignore"):  # about a column with no values
            values = np.nan_to_num(np.nanmedian(X, axis=0).astype(np.float64))
    else:
        values = summarize(X).means if prepared.blanks.by_column else as_rows(X).moments().mean.copy()
    # -1 is no category, which `Indicate` takes as the average.
    values[width - len(prepared.table.categories) :] = -1
    return values


def _fit_keep(prepared: Prepared, count: int) -> Keep:
    n_numeric = _n_numeric(prepared)
    variances = as_rows(prepared.X).moments().variances[:n_numeric]
    kept = np.arange(len(prepared.columns)) >= n_numeric
    kept[np.argsort(-variances, kind="stable")[:count]] = True
    prepared.notes.append(f"Kept the {count:,} most variable of {n_numeric:,} columns.")
    prepared.columns = [name for name, keep in zip(prepared.columns, kept, strict=True) if keep]
    return Keep(kept)


def _fit_standardize(prepared: Prepared) -> Standardize:
    moments, n_numeric = as_rows(prepared.X).moments(), _n_numeric(prepared)
    mean, scale = moments.mean.copy(), np.sqrt(moments.variances)
    scale[scale <= 16 * np.finfo(float).eps * np.abs(mean)] = 1  # constant, to rounding
    mean[0 if hasattr(prepared.X, "tocsr") else n_numeric :] = 0
    scale[n_numeric:] = 1
    return Standardize(mean, scale)


def _fit_indicate(prepared: Prepared) -> Indicate:
    categories, n_numeric = prepared.table.categories, _n_numeric(prepared)
    shares = []
    for codes, levels in zip(prepared.X[:, n_numeric:].T, categories.values(), strict=True):
        counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=len(levels))
        shares.append(counts / max(int(counts.sum()), 1))
    prepared.notes.append(
        f"Categories, weighted as in factor analysis of mixed data: {listed(list(categories))}."
    )
    indicators = [f"{name}={level}" for name, levels in categories.items() for level in levels]
    prepared.columns = prepared.columns[:n_numeric] + indicators
    return Indicate(tuple(shares), prepared.X.shape[0])
