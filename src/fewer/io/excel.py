"""One sheet of a workbook, as the cells that a CSV of it would hold."""

from functools import partial
from pathlib import Path
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from fewer.errors import InputError
from fewer.io.header import column_names, find_layout
from fewer.io.names import Names, listed
from fewer.io.request import Request
from fewer.io.sheet import Sheet, Strip
from fewer.kernels import pool

HEAD_ROWS = 200
MIDNIGHT = " 00:00:00"
KINDS = ("string", "float")


def read_excel(source: Path | bytes, request: Request) -> Sheet:
    try:
        grid, notes = _chosen_sheet(source, request.sheet)
    except fastexcel.FastExcelError as error:
        raise InputError(
            "The workbook is damaged or has a password. Save it again as .xlsx or CSV."
        ) from error
    filled = grid.cells.is_not_null().to_numpy().reshape(len(grid), -1).sum(axis=0) > 0
    top = grid.take(np.arange(min(HEAD_ROWS + int(filled.argmax()), len(filled))))
    cells, height = top.cells.to_list(), len(top[0])
    rows = [cells[row::height] for row in range(height)]
    layout = find_layout(rows, range(1, height + 1), request)
    names = column_names(None if layout.header is None else rows[layout.header], len(grid))
    body = np.arange(layout.start, len(filled))
    return Sheet(names, grid.take(body), body + 1, notes + layout.notes)


def _chosen_sheet(source: Path | bytes, wanted: str | int | None) -> tuple[Strip, list[str]]:
    """The sheet asked for, or else the first visible one with a table's worth of numbers."""
    # fastexcel gives a column as text or as numbers, and both are needed: one on each of two threads.
    books = dict(zip(KINDS, pool.run(fastexcel.read_excel, [source] * 2), strict=True))
    names = books["string"].sheet_names
    positions = range(len(names)) if wanted is None else [Names(names).get(wanted)]

    def load(position: int, kind: Any) -> tuple[pl.DataFrame, bool]:
        sheet = books[kind].load_sheet(position, header_row=None, skip_rows=0, dtypes=kind)
        return sheet.to_polars() if sheet.width else pl.DataFrame(), sheet.visible == "visible"

    fallback = None
    for position in positions:
        if position is None:
            raise InputError(f"There is no sheet {wanted!r}. There are: {listed(names, 20)}.")
        (text, visible), (numbers, _) = pool.run(partial(load, position), KINDS)
        if not text.width or (wanted is None and not visible):
            continue
        others = [name for name in names if name != names[position]]
        notes = [f"Read the sheet {names[position]!r}. --sheet names another: {listed(others)}."]
        found = _as_days(_in_full(text, numbers)), notes if others and wanted is None else []
        if sum(column.count() >= 3 for column in numbers) >= 2:
            return found
        fallback = fallback or found
    if fallback is None:
        raise InputError("The sheet is empty.")
    return fallback


def _in_full(text: pl.DataFrame, numbers: pl.DataFrame) -> Strip:
    """The text of each cell, with the digits restored that fastexcel drops after the ninth decimal."""
    cells, exact = (pl.concat(frame.get_columns(), rechunk=True) for frame in (text, numbers))
    if (rounded := cells.cast(pl.Float64, strict=False) != exact).any():
        cells = exact.cast(pl.String).zip_with(rounded.fill_null(False), cells)
    return Strip(cells, text.width)


def _as_days(grid: Strip) -> Strip:
    """Dates come with a time, which is dropped from the columns where it is always midnight."""
    if not grid.cells.str.ends_with(MIDNIGHT).any():
        return grid
    days = grid.cells.str.strip_suffix(MIDNIGHT)
    timed = days.str.contains(r" \d\d:\d\d:\d\d").fill_null(False).to_numpy().reshape(len(grid), -1)
    return Strip(grid.cells.zip_with(pl.Series(timed.any(axis=1).repeat(timed.shape[1])), days), len(grid))
