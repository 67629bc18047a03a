"""One sheet of a workbook, as the cells that a CSV of it would hold."""

from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from fewer.errors import InputError
from fewer.io.header import column_names, find_layout
from fewer.io.names import Names, listed
from fewer.io.request import Request
from fewer.io.sheet import Sheet, cut

HEAD_ROWS = 200


def read_excel(source: Path | bytes, request: Request) -> Sheet:
    try:
        book = fastexcel.read_excel(source)
        grid, notes = _chosen_sheet(book, request.sheet)
    except fastexcel.FastExcelError as error:
        raise InputError(
            "The workbook is damaged or has a password. Save it again as .xlsx or CSV."
        ) from error
    rows = grid.head(
        HEAD_ROWS + grid.select(pl.any_horizontal(pl.all().is_not_null()).arg_max()).item()
    ).rows()
    layout = find_layout(rows, range(1, len(rows) + 1), request)
    names = column_names(None if layout.header is None else rows[layout.header], grid.width)
    lines = np.arange(layout.start, grid.height) + 1
    return Sheet(names, grid.slice(layout.start).get_columns(), lines, notes + layout.notes)


def _chosen_sheet(book: fastexcel.ExcelReader, wanted: str | int | None) -> tuple[pl.DataFrame, list[str]]:
    """The sheet asked for, or else the first visible one with a table's worth of numbers."""
    names = book.sheet_names
    positions = range(len(names)) if wanted is None else [Names(names).get(wanted)]
    fallback = None
    for position in positions:
        if position is None:
            raise InputError(f"There is no sheet {wanted!r}. There are: {listed(names, 20)}.")
        sheet = book.load_sheet(position, header_row=None, skip_rows=0, dtypes="string")
        if not sheet.width or (wanted is None and sheet.visible != "visible"):
            continue
        numbers = book.load_sheet(position, header_row=None, skip_rows=0, dtypes="float").to_polars()
        others = [name for name in names if name != sheet.name]
        notes = [f"Read the sheet {sheet.name!r}. --sheet names another: {listed(others)}."]
        found = _in_full(sheet.to_polars(), numbers), notes if others and wanted is None else []
        if sum(column.count() >= 3 for column in numbers) >= 2:
            return found
        fallback = fallback or found
    if fallback is None:
        raise InputError("The sheet is empty.")
    return fallback


def _in_full(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """The text of each cell, with the digits restored that fastexcel drops after the ninth decimal."""
    cells = pl.DataFrame({"text": pl.concat(text.get_columns()), "number": pl.concat(numbers.get_columns())})
    rounded = pl.col("text").cast(pl.Float64, strict=False) != pl.col("number")
    full = cells.select(pl.when(rounded).then(pl.col("number").cast(pl.String)).otherwise("text")).to_series()
    return pl.DataFrame(dict(zip(text.columns, cut(full, text.width), strict=True)))
