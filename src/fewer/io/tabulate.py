"""From a sheet of cells to a table: drop the rows that are not data, and choose the columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io import roles
from fewer.io.categories import as_categories
from fewer.io.column import Column, read_columns, take
from fewer.io.header import column_names, is_unnamed
from fewer.io.names import Names, listed
from fewer.io.reasons import EMPTY, NOT_ASKED, REFUSED
from fewer.io.records import find_non_data
from fewer.io.request import Request
from fewer.io.sheet import Sheet, Strip
from fewer.io.table import Table
from fewer.io.values import Numbers, as_variable, side_by_side

MOST_CATEGORIES = 1000


def tabulate(sheet: Sheet, request: Request, source: str) -> Table:
    if request.transpose:
        sheet, request = _transposed(sheet, request)
    columns, notes = _data_rows(sheet, request)
    sheet, names = columns[0].sheet, Names(sheet.names)
    label = None if request.label is None else columns[names.find(request.label)]
    coded = {
        sheet.names[position]: _coded(columns[position]) for position in names.find_all(request.categorical)
    }
    if label and label.name in coded:
        raise InputError(f"{label.name!r} cannot be both the --label and --categorical. Choose one.")
    set_aside = [*coded, *([label.name] if label else [])]
    used, ignored = _choose(columns, set_aside, names, request)
    shown = {*(column.name for column in used), *ignored, *set_aside}

    def cells(wanted: Sequence[str]) -> pl.LazyFrame:
        positions = [names.find(name) for name in wanted]
        if sheet.retype is None or not any(columns[at].is_typed for at in positions):
            return pl.LazyFrame([sheet.cells[at].alias(sheet.names[at]) for at in positions])
        return sheet.retype().select(pl.nth(positions))

    table = Table(
        X=None,
        columns=[*(column.name for column in used), *coded],
        categories={name: levels for name, (_, levels) in coded.items()},
        source=source,
        label=label.name if label else None,
        ignored=ignored,
        name_column=roles.names_rows(columns, ignored),
        row_is="a column of the file" if request.transpose else "a row of the file",
        lines=sheet.lines,
        file_columns=[name for name in sheet.names if name in shown],
        header=sheet.names,
        cells=cells,
    )
    numbers = Numbers(columns, request.decimal, table.place)
    X = side_by_side(
        [numbers.of(column) for column in used] + [codes for codes, _ in coded.values()],
        sheet.height,
    )
    y = as_variable(label.cells) if label else None
    return replace(table, X=X, y=y, notes=notes + numbers.notes, decimal_marks=numbers.file_marks)


def _data_rows(sheet: Sheet, request: Request, keep_words: bool = False) -> tuple[list[Column], list[str]]:
    """The columns without the rows that are not data, and notes."""
    if not sheet.height:
        raise InputError("The file has no rows of data.")
    columns = read_columns(sheet, request.na)
    if sheet.retype and "," not in sheet.marks and any("," in c.marks and c.is_numeric for c in columns):
        # A late decimal comma puts in doubt what the parser took for decimal points.
        pairs = zip(columns, sheet.retype().collect(), strict=True)
        sheet = replace(sheet, cells=[text if column.is_typed else column.cells for column, text in pairs])
        columns = read_columns(sheet, request.na)
    if sheet.all_data:
        return columns, list(sheet.notes)
    is_data, others = find_non_data(sheet, columns, keep_words=keep_words)
    if not is_data.any():
        raise InputError("No row of the file holds a table's numbers. Check its format, and --separator.")
    notes = list(sheet.notes)
    for kind, rows in others.items():
        if len(rows):
            word, places = ("row", rows) if sheet.lines is None else ("line", sheet.lines[rows])
            notes.append(f"Skipped as {kind}: {word}{'s' * (len(rows) > 1)} {listed(places.tolist())}.")
    return columns if is_data.all() else take(columns, np.flatnonzero(is_data)), notes


def _choose(
    columns: list[Column], set_aside: list[str], names: Names, request: Request
) -> tuple[list[Column], dict[str, str]]:
    """The columns to analyse, and the reason for leaving out each of the others."""
    positions = request.asked_for(names)
    asked = None if positions is None else dict.fromkeys(positions)
    refused = set(names.find_all(request.ignore))
    chosen, ignored = set(), {}
    for position, column in enumerate(columns):
        if set_aside and column.name in set_aside:
            continue
        if asked is not None and position in asked and position not in refused:
            chosen.add(position)
            continue
        # After --transpose the names are those of genes or the like, and say nothing about their kind.
        reason = (
            None if request.transpose and column.is_numeric else roles.why_not_a_quantity(column, position)
        )
        if reason == EMPTY and (is_unnamed(column.name) or column.name == str(position)):
            continue  # a margin, or what follows a separator at the end of each line
        if position in refused:
            ignored[column.name] = reason or REFUSED
        elif reason or asked is not None:
            ignored[column.name] = reason or NOT_ASKED
        else:
            chosen.add(position)
    if not chosen and not request.categorical and positions != []:
        reasons = listed([f"{name!r} ({reason})" for name, reason in ignored.items()], 5)
        raise InputError(
            f"No column of numbers is left. Left out: {reasons or 'none'}."
            " Name some with --columns, or check --separator and --transpose."
        )
    return [columns[position] for position in asked or sorted(chosen) if position in chosen], ignored


def _coded(column: Column) -> tuple[Array, list[str]]:
    codes, levels = as_categories(as_variable(column.cells))
    if not 0 < len(levels) <= MOST_CATEGORIES:
        raise InputError(
            f"Column {column.name!r} has {len(levels):,} categories, and --categorical"
            f" takes 1 to {MOST_CATEGORIES:,}."
        )
    return np.where(codes < 0, np.nan, codes), levels


def _transposed(sheet: Sheet, request: Request) -> tuple[Sheet, Request]:
    """The sheet with its columns of numbers as rows. --ignore may name the file's rows or its columns."""
    columns, notes = _data_rows(sheet, request, keep_words=True)
    asked = [request.ignore] if isinstance(request.ignore, str | int) else request.ignore
    items = [part for item in asked for part in str(item).split(",")]
    names = Names(sheet.names)
    refused = {names.named(item) for item in items}
    reasons = {
        column.name: roles.why_not_a_quantity(column, position) for position, column in enumerate(columns)
    }
    reasons = {name: reason for name, reason in reasons.items() if reason}
    heading = next((c for c in columns if reasons.get(c.name, EMPTY) != EMPTY), None)
    samples = [c for position, c in enumerate(columns) if c.name not in reasons and position not in refused]
    if not samples:
        raise InputError("No column of numbers is left to transpose.")
    if others := [name for name in reasons if not heading or name != heading.name]:
        notes.append(f"Left out before transposing, as they hold no quantities: {listed(others)}.")

    height = len(samples[0].cells)
    kind = pl.Float64 if all(column.is_typed for column in samples) else pl.String
    cells = pl.concat([column.cells.cast(kind) for column in samples], rechunk=True)
    row_names = heading.cells.cast(pl.String).to_list() if heading else [str(row) for row in range(height)]
    turned = Sheet(
        column_names(["sample", *row_names], height + 1),
        [
            pl.Series([f"{column.name}" for column in samples]).cast(pl.Categorical),
            *Strip.of_rows(cells, height),
        ],
        notes=notes,
        separator=sheet.separator,
        marks=sheet.marks,
    )
    return turned, replace(request, ignore=[item for item in items if names.named(item) is None])
