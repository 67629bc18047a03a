"""Signs that a table needs other preparation than it was given, each with the option that mends it."""

import shlex

import numpy as np

from fewer.arrays import Array
from fewer.io.blocks import spaced_rows
from fewer.io.names import listed
from fewer.pca.result import PCAResult
from fewer.prepare.fit import Prepared
from fewer.prepare.steps import Log

SAMPLE_ROWS = 5000
HEAVY_SKEW = 2.0
FEW_CODES = 12
SENTINELS = (-9999, -999, -99, 999, 9999, 99999, 999999)
TRACKS_TOTALS = 0.9


def about_columns(prepared: Prepared) -> list[str]:
    table = prepared.table
    if table.is_array:
        return []
    sample = np.asarray(spaced_rows(table.X, SAMPLE_ROWS))
    if table.one_measurement:
        if table.label is None and table.columns[0] == "0" and _is_label(sample):
            return ["Column 0 looks like a label, not a measurement. If it is one, pass --label 0."]
        return []
    logged = [step.units > 0 for step in prepared.applied if isinstance(step, Log)]
    skewed, coded, constant, marked = [], [], [], []
    for position, name in enumerate(table.columns[: len(table.columns) - len(table.categories)]):
        values = sample[:, position].astype(np.float64)
        values = values[np.isfinite(values)]
        levels = np.unique(values)
        if len(levels) == 1 and len(sample) == table.n_rows:
            constant.append(name)
        if len(levels) < 3:
            continue
        if (sentinel := _sentinel(levels)) is not None:
            marked.append(
                f"{name} holds {sentinel}, far from its other values."
                f" If that means a blank, pass --na={sentinel}."
            )
        elif _may_be_codes(levels, len(values)):
            coded.append(name)
        elif not (logged and logged[0][position]) and _is_skewed(values):
            skewed.append(name)
    if constant:
        marked.append(
            f"The same in every row, so telling nothing: {listed(constant)}."
            f" To leave that out, pass --ignore {_argument(constant)}"
        )
    if skewed:
        marked.append(
            f"Heavily skewed, so that a few large values dominate: {listed(skewed)}."
            f" To mend that, pass --log {_argument(skewed)}"
        )
    if coded:
        marked.append(
            f"Used as quantities, though they may be codes: {listed(coded)}."
            f" If they are codes, --ignore them or pass --categorical {_argument(coded)}"
        )
    return marked


def about_totals(prepared: Prepared, pca: PCAResult) -> list[str]:
    """Says so where the first component of a table of counts is only each row's total."""
    table = prepared.table
    counts_alike = table.one_measurement or table.row_is.startswith("a column")
    if prepared.recipe.normalize or not counts_alike or len(table.columns) < 10:
        return []
    if not isinstance(table.X, np.ndarray):
        return []
    usable = np.arange(table.n_rows)[
        slice(None) if prepared.blanks.usable is None else prepared.blanks.usable
    ]
    step = max(len(usable) // 300, 1)
    sample, first_axis = table.X[usable[::step]], pca.components[0] / (1 if pca.scale is None else pca.scale)
    scores = prepared.X[::step] @ first_axis
    totals = np.nansum(sample, axis=1, dtype=np.float64)
    if len(sample) < 4 or (sample < 0).any() or totals.std() <= 0.01 * totals.mean() or not np.ptp(scores):
        return []
    r = max(abs(np.corrcoef(scores, form)[0, 1]) for form in (totals, np.log1p(totals)))
    if r < TRACKS_TOTALS:
        return []
    return [
        f"PC1 merely tracks the row totals (r = {r:.2f}), such as sequencing depth."
        " To compare the rows' make-up, pass --normalize total"
    ]


def _argument(names: list[str]) -> str:
    return shlex.quote(",".join(names))


def _is_label(sample: Array) -> bool:
    first, rest = sample[:, 0], sample[:, 1:]
    levels = np.unique(first)
    if not 2 <= len(levels) <= min(100, len(first) / 3) or (levels % 1).any() or levels[-1] > 100:
        return False
    return bool(np.nanmax(rest) > 2 * levels[-1] or (rest % 1).any())


def _sentinel(levels: Array) -> int | None:
    for end, others in (levels[0], levels[1:]), (levels[-1], levels[:-1]):
        if end in SENTINELS and np.abs(others - end).min() > 2 * np.ptp(others):
            return int(end)
    return None


def _may_be_codes(levels: Array, count: int) -> bool:
    """Whole numbers like IDs, or that repeat a great deal: a short run such as 1 to 5, or postcodes."""
    if (levels % 1).any() or levels[0] < 0:
        return False
    if count < 4 * len(levels):  # an ID: long, and all of one length
        return bool(len(levels) == count >= 20 and levels[0] >= 10**4 and np.ptp(np.log10(levels) // 1) == 0)
    if len(levels) <= FEW_CODES and levels[0] == 1 and levels[-1] == len(levels):
        return True
    same_length = levels[0] >= 100 and len(str(int(levels[0]))) >= len(str(int(levels[-1]))) - (
        levels[0] >= 1000
    )
    scattered = np.ptp(levels) > 5 * len(levels) or levels[0] >= 10_000
    return bool(
        same_length and scattered and levels[-1] < 2**53 and np.gcd.reduce(levels.astype(np.int64)) == 1
    )


def _is_skewed(values: Array) -> bool:
    deviations = (values - values.mean()) / values.std()
    return bool((values < 0).mean() < 0.05 and (deviations**3).mean() > HEAVY_SKEW)
