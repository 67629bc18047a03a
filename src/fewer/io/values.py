"""Turning the chosen columns into one array, or naming the cell that stands in the way."""

from collections.abc import Callable

import numpy as np
import polars as pl

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.column import Column, read_columns
from fewer.io.names import listed
from fewer.io.roles import spelt_as_code
from fewer.io.sheet import Sheet
from fewer.io.spelling import Readings, read_cells, tidy_text, units_of
from fewer.kernels import pool

CELLS_A_BLOCK = 1 << 17


class Numbers:
    """Reads columns under the decimal mark that they, or else their file, show."""

    def __init__(self, columns: list[Column], decimal: str | None, place: Callable[[int], str]) -> None:
        sheet = columns[0].sheet
        self._separator, self._decimal, self._place = sheet.separator, decimal, place
        self.file_marks = sheet.marks.union(*{column.marks for column in columns if column.is_numeric})
        self._percentages: list[str] = []

    @property
    def notes(self) -> list[str]:
        names = self._percentages
        return [f"Per cent signs were dropped, so 12% is 12, in: {listed(names)}."] if names else []

    def of(self, column: Column) -> Array:
        if column.is_typed or (column.is_plain and not self._decimal):
            return column.values
        readings = column.readings
        if readings is None or column.n_words:
            self._refuse_words(column)
            return column.values
        if readings.dressed.any():
            self._check_units(column, readings)
        if self._decimal:
            values = readings.point if self._decimal == "." else readings.comma
            if (unfit := readings.numbers & np.isnan(values)).any():
                raise self._fault(
                    column, unfit, f"is not a number under --decimal {self._decimal!r}. Correct it."
                )
            return values
        twofold = readings.twofold
        if not twofold.any():
            return column.values
        marks = column.marks or self.file_marks or self._usual_mark(readings, twofold)
        if len(marks) != 1:
            row = int(np.argmax(twofold))
            advice = "Pass --decimal . or --decimal , to say which mark is the decimal one."
            raise self._fault(
                column, twofold, f"could be {readings.point[row]:g} or {readings.comma[row]:g}. {advice}"
            )
        return np.where(twofold, readings.comma, column.values) if marks == {","} else column.values

    def _usual_mark(self, readings: Readings, twofold: Array) -> set[str]:
        """The mark to assume where nothing in the file shows it, or none where both are usual."""
        if self._separator == ",":
            return {"."}
        has_commas = (np.abs(readings.point[twofold]) > np.abs(readings.comma[twofold])).any()
        beside_hundreds = (np.abs(readings.point[~twofold]) >= 100).any()
        return set() if self._separator == ";" or has_commas or beside_hundreds else {"."}

    def _refuse_words(self, column: Column) -> None:
        cells = column.cells
        readings = column.readings or (read_cells(cells) if cells.dtype == pl.String else None)
        words = cells.is_not_null().to_numpy() if readings is None else readings.words
        if words.any():
            advice = "Correct it, pass it to --na if it means a blank, or --ignore the column."
            if not column.is_numeric:
                advice = "To use a column of categories, pass it to --categorical."
            raise self._fault(column, words, f"is not a number. {advice}")

    def _check_units(self, column: Column, readings: Readings) -> None:
        if not column.cells.str.contains(r"[^-+0-9., ]").any():
            return
        units = units_of(column.cells)
        signed = units.is_not_null().to_numpy() & readings.numbers
        if not signed.any():
            return
        first = units[int(np.argmax(signed))]
        odd = signed & units.ne_missing(first).to_numpy()
        if first == "%":
            self._percentages.append(column.name)
            odd |= ~signed & (np.abs(column.values) < 1) & (column.values != 0)
        if odd.any():
            raise self._fault(
                column, odd, f"stands among values in {first}. Give the column one unit, or --ignore it."
            )

    def _fault(self, column: Column, where: Array, complaint: str) -> InputError:
        row = int(np.argmax(where))
        count = np.count_nonzero(where)
        more = f" ({count - 1:,} more in this column)" if count > 1 else ""
        cell = str(column.cells[row])[:40]
        return InputError(f"In column {column.name!r} on {self._place(row)}{more}, {cell!r} {complaint}")


def as_variable(cells: pl.Series) -> Array:
    """A column that describes rows: whole numbers, numbers with NaN for blanks, or text with "" for them."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        raise InputError(
            f"Column {cells.name!r} holds {cells.dtype}, which is neither numbers nor categories."
        )
    (column,) = read_columns(Sheet([""], [cells]), ())
    if not column.is_numeric or column.n_words or spelt_as_code(column) or _mixes_units(column):
        return tidy_text(cells)
    readings = column.readings
    values = readings.comma if readings and column.marks == {","} else column.values
    whole = np.isfinite(values).all() and not (values % 1).any() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if whole else values


def _mixes_units(column: Column) -> bool:
    """As bare numbers, "2 h" and "2 days" would be one category."""
    if column.readings is None or not column.readings.dressed.any():
        return False
    return units_of(column.cells.filter(column.readings.dressed)).drop_nulls().n_unique() > 1


def side_by_side(columns: list[Array], height: int) -> Array:
    """The columns as one row-major array: of bytes or float32 if all of them are, and else of float64."""
    if not columns:
        return np.empty((height, 0))
    kinds = {column.dtype for column in columns}
    narrow = kinds == {np.dtype(np.uint8)} or kinds <= {np.dtype(np.float16), np.dtype(np.float32)}
    X = np.empty((height, len(columns)), np.result_type(*kinds) if narrow else np.float64)

    def copy(span: slice) -> None:
        parts = columns if span.stop - span.start == height else [column[span] for column in columns]
        X[span] = np.array(parts, X.dtype).T

    pool.run(copy, pool.spans(len(X), max(CELLS_A_BLOCK // len(columns), 512)))
    return X
