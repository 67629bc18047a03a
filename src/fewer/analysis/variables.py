"""Columns that describe the rows without being analysed, and how strongly they go with the results."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io import reasons
from fewer.io.blocks import Blocks
from fewer.io.categories import as_categories
from fewer.io.names import distinct, folded, listed
from fewer.io.table import Table
from fewer.pca.explain import correlate

FEW_CATEGORIES = 30
FEW_CODES = 6
MOST_PROFILED = 40
_DESCRIBING = (
    reasons.TEXT,
    reasons.CODES,
    reasons.LEADING_ZEROS,
    reasons.TRUTH,
    reasons.REFUSED,
    reasons.NOT_ASKED,
)


@dataclass(frozen=True)
class Association:
    """How strongly one variable goes with each component."""

    measure: str
    """"r", the correlation, for numbers. "eta", the correlation ratio from 0 to 1, for categories."""
    values: Array


def own_variables(table: Table, wanted: Sequence[str] = ()) -> dict[str, Array]:
    """The label, the `wanted` columns, and those left out that sort the rows into a few categories."""
    variables = {} if table.label is None or table.y is None else {table.label: table.y}
    variables |= {name: table.variable(name) for name in table.find_all(wanted)}
    if table.is_array or isinstance(table.X, Blocks):
        return variables
    left_out = [
        name for name, reason in table.ignored.items() if reason in _DESCRIBING and name not in variables
    ]
    for name in left_out[:MOST_PROFILED]:
        reason = table.ignored[name]
        if reason in (reasons.REFUSED, reasons.NOT_ASKED):
            if table.n_rows <= 100_000:  # a larger file would have to be parsed again
                variables[name] = table.variable(name)
        elif 2 <= table.count_distinct(name) <= min(FEW_CATEGORIES, table.n_rows / 2):
            text = table.text(name)
            if np.count_nonzero(text) > len(text) / 2:  # a column of comments is mostly blank
                variables[name] = text
    return variables


def _loosely(name: str) -> str:
    """R writes a dot, and people a space or an underscore, where a sample's name has a hyphen."""
    return folded(name).replace(".", "").replace("-", "")


def joined(table: Table, meta: Table) -> tuple[dict[str, Array], list[str]]:
    """The columns of a second file in the order of the table's rows, and notes on what did not match."""
    if table.row_names is None:
        raise InputError(f"No column of {table.source} names its rows, so --meta has nothing to join by.")
    if not meta.file_columns:
        raise InputError(f"{meta.source} is an array. --meta takes a table with a column of the rows' names.")
    texts = {column: meta.text(column).tolist() for column in meta.file_columns}
    own = {spell: set(map(spell, table.row_names)) - {""} for spell in (str, _loosely)}
    spell, key = max(
        product(own, texts), key=lambda way: len(own[way[0]].intersection(map(way[0], texts[way[1]])))
    )
    given = texts[key]
    positions = {spell(name): at for at, name in enumerate(given) if name}
    rows = np.array([positions.get(spell(name), -1) for name in table.row_names])
    if (rows < 0).all():
        raise InputError(
            f"No column of {meta.source} holds the names of the rows, such as {listed(table.row_names, 3)}."
        )
    if repeated := sorted({name for at, name in enumerate(given) if name and positions[spell(name)] != at}):
        raise InputError(f"{meta.source} has more than one row for {listed(repeated)}. Keep one for each.")

    notes = [
        f"Joined {meta.source} by its column {key}:"
        f" {np.count_nonzero(rows >= 0):,} of {len(rows):,} rows match."
    ]
    if absent := [name for name, row in zip(table.row_names, rows, strict=True) if row < 0]:
        notes.append(f"Not in {meta.source}: {listed(absent, 20)}.")
    if unused := [given[at] for at in sorted(set(positions.values()) - set(rows.tolist()))]:
        notes.append(f"Only in {meta.source}: {listed(unused, 20)}.")
    others = [column for column in meta.file_columns if column != key]
    names = zip(distinct(others, table.file_columns), others, strict=True)
    return {name: _at(meta.variable(column), rows) for name, column in names}, notes


def _at(values: Array, rows: Array) -> Array:
    if (rows >= 0).all():
        return values[rows]
    return np.where(rows >= 0, values[rows], "" if values.dtype == object else np.nan)


def is_categories(variable: Array, *, is_label: bool) -> bool:
    """Text is categories, and so are a few whole numbers, such as batches. A label may have many."""
    if variable.dtype.kind not in "fiu":
        return True
    known = variable[variable == variable]
    most = max(min(len(known) / 2, FEW_CODES), len(known) / 5 if is_label else 0, 2)
    return not (known % 1).any() and len(np.unique(known)) <= most


def associate(scores: Array, variable: Array, *, is_label: bool) -> Association | None:
    """None for a variable that is the same for all rows, or different for each."""
    if not is_categories(variable, is_label=is_label):
        return Association("r", correlate(scores, variable)[0])
    codes, levels = as_categories(variable)
    scores, codes = scores[codes >= 0], codes[codes >= 0]
    if not 1 < len(levels) < len(codes):
        return None
    centered, sizes = scores - scores.mean(axis=0), np.maximum(np.bincount(codes), 1)
    between = np.array([(np.bincount(codes, column) ** 2 / sizes).sum() for column in centered.T])
    total = np.square(centered).sum(axis=0)
    return Association("eta", np.sqrt(between / np.where(total > 0, total, np.inf)))
