"""Writing Excel workbooks, in which text stays text and nothing is cut off."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

lazy from xlsxwriter import Workbook
lazy from xlsxwriter.exceptions import FileCreateError

from fewer.errors import InputError
from fewer.io.atomic import replacing
from fewer.kernels import pool

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
Grid = Sequence[Sequence[Any]]


def write_sheets(path: Path, sheets: Mapping[str, Grid]) -> None:
    """Write a workbook. Each sheet is a list of rows, of which the first holds the names."""
    parts: dict[str, Grid] = {}
    for title, rows in sheets.items():
        for number, part in enumerate(_within_limits(rows), 1):
            parts[title if number == 1 else f"{title} {number}"] = part
    with replacing(path) as draft:
        write_workbook(draft, parts)


def _within_limits(rows: Grid) -> Iterator[Grid]:
    """A sheet in as many parts as Excel needs, each with the first row and the first column."""
    header, *body = rows
    for down in pool.spans(max(len(body), 1), EXCEL_ROWS):
        for start in range(1, max(len(header), 2), EXCEL_COLUMNS - 1):
            yield [[row[0], *row[start : start + EXCEL_COLUMNS - 1]] for row in (header, *body[down])]


def write_workbook(path: Path, sheets: Mapping[str, Grid]) -> None:
    try:
        with Workbook(path, {"constant_memory": True}) as book:
            bold = book.add_format({"bold": True})
            for title, rows in sheets.items():
                _fill_sheet(book.add_worksheet(title), rows, bold)
    except FileCreateError as error:
        raise error.args[0] from error


def _fill_sheet(sheet: Any, rows: Grid, bold: Any) -> None:
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(rows[0]) - 1, 16)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            # Not `write`, which makes formulas and links of text. Excel keeps only 15 digits.
            if isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= 10**15):
                if sheet.write_string(row, column, str(cell), None if row else bold):  # it was cut short
                    raise InputError(
                        f"An Excel cell holds {EXCEL_CHARACTERS:,} characters, and one in the column"
                        f" {rows[0][column]!r:.60} has more. Write .csv or .parquet."
                    )
            elif cell is not None and math.isfinite(cell):
                sheet.write_number(row, column, float(cell))
