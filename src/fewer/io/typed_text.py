"""Long text, through Polars' parser, which reads the plain numbers as it goes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from mmap import mmap
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fewer.arrays import Array
from fewer.io import dialect
from fewer.io.head import Head, line_end
from fewer.io.request import Request
from fewer.io.sheet import Sheet, by_column
from fewer.io.spelling import read_cells
from fewer.io.table import MANY_NUMBERED_COLUMNS
from fewer.kernels import pool

BYTES_IN_CACHE = 1 << 18
_BREAK, _RETURN, _QUOTE, _ZERO = b'\n\r"0'


class TypedParser:
    """Gives the sheet that the csv module would, or None where it might not."""

    @staticmethod
    def suits(head: Head) -> bool:
        odd = r"\r(?!\n|\Z)|^ " + r"|  |\t" * (head.separator == " ")
        return not re.search(odd, head.text, re.MULTILINE)

    def __init__(self, head: Head, request: Request) -> None:
        self._head, width = head, len(head.empty.names)
        cells = by_column(head.rows, width)
        readings = read_cells(cells, request.na).reshape(width, -1)
        values, (points, commas) = np.abs(readings.either), readings.marks_by_column()
        # Polars takes one word for a blank in each column. Between spaces, a null must mean a gap.
        blanks = cells.filter(~(readings.numbers | readings.words).ravel()).to_list()
        self._blank = None if head.separator == " " else next(filter(None, blanks), "NA")
        odd = (readings.words | readings.dressed | (values >= 1e15)).any(axis=1) | bool(request.na)
        plain = readings.numbers.any(axis=1) & ~odd
        self._whole: Array = plain & ~(points | commas | readings.twofold.any(axis=1))
        self._may_be_codes = plain & ((np.trunc(values) < values).mean(axis=1) < 0.5)
        self._marks = frozenset("." * bool(points[plain].any()) + "," * bool(commas[plain].any()))
        usual = "." if head.separator == "," else None
        shown = {*self._marks, *(request.decimal or "")}
        self._mark = None if len(shown) > 1 else min(shown, default=usual)
        # A column with only the likes of 1.234 is left as text, for the rest of the file to settle.
        self._plain: Array = self._whole | (plain & (points | commas))
        many = plain.sum() >= MANY_NUMBERED_COLUMNS
        self._pixels = many and np.isin(readings.point[plain], range(256)).all()

    def parse(self, data: bytes | mmap, path: Path | None, line: int) -> Sheet | None:
        """The rows in `data`, which begins at `line` of the file."""
        head, names = self._head, self._head.empty.names
        first, start = max(head.first_line, line), 0
        for _ in range(first - line):
            start = line_end(data, start)
        raw = np.frombuffer(data, np.uint8)[start:]
        quoted, spaced = data.find(b'"', start) >= 0, f"{head.separator} " in head.text
        if quoted and spaced and data.find(f'{head.separator} "'.encode(), start) >= 0:
            return None  # Polars knows a quote only straight after the separator

        def scan(types: list[Any] | None = None) -> pl.LazyFrame:
            schema = dict(zip(names, types or [pl.String] * len(names), strict=True))
            numbers = [name for name, kind in schema.items() if kind != pl.String]
            frame = pl.scan_csv(
                path or bytes(data),
                has_header=False,
                separator=head.separator,
                skip_lines=first - line,
                schema=schema,
                null_values=dict.fromkeys(numbers, self._blank) if numbers and self._blank else None,
                decimal_comma=self._mark == ",",
                glob=False,
            )
            return frame.with_columns(pl.col(pl.String).str.strip_chars_start(" ")) if spaced else frame

        for types in self._attempts(data, raw, start):
            with suppress(pl.exceptions.PolarsError):
                frame = scan(types).collect()
                cells, rows = frame.get_columns(), np.arange(frame.height)
                if quoted and frame.height != count_breaks(raw) + (raw[-1] != _BREAK):
                    rows = _first_lines(raw, head.separator)
                if len(rows) != frame.height:
                    return None
                sheet = replace(head.empty, cells=cells, lines=first + rows, marks=self._marks, retype=scan)
                if mended := self._mended(sheet, cells, raw, first, rows):
                    return mended
        return None

    def _attempts(self, data: bytes | mmap, raw: Array, start: int) -> Iterator[list[Any] | None]:
        """The types to try, quickest first, down to None for all as text."""
        plain, whole = self._plain, self._whole
        if self._may_be_codes.any() and _has_leading_zeros(raw, self._head.separator):
            plain = plain & ~self._may_be_codes
        kind: Any = pl.Float64
        # Given a decimal comma, Polars takes a point for the same.
        if self._mark is None or (self._mark == "," and data.find(b".", start) >= 0):
            plain, kind = plain & whole, pl.Int64
        # Pixels as bytes take an eighth of the memory, and are quicker to use.
        for numbers in ([pl.UInt8, kind] if self._pixels else [kind]) if plain.any() else []:
            yield [numbers if sure else pl.String for sure in plain]
        yield None

    def _mended(
        self, sheet: Sheet, cells: list[pl.Series], raw: Array, first: int, lines: Array
    ) -> Sheet | None:
        """Polars fills a short line with nulls, but a blank line is no row, and a remark is one cell."""
        separator, width, blank_lines = self._head.separator, len(cells), []
        for row, text in _short_lines(raw, lines, cells[-1], separator, width):
            record = next(dialect.records(text, separator, strict=False), None)
            if record is None:
                blank_lines.append(row)
            elif len(found := record[1]) < width:
                if separator == " ":
                    return None
                fitted = dialect.fitted(found, width, first + lines[row], separator)
                if fitted[0] == found[0]:
                    continue
                if cells[0].dtype != pl.String:
                    return None
                for column, cell in zip(cells, fitted, strict=True):
                    column.scatter(row, cell or None)
        if blank_lines:
            sheet = sheet.take(np.delete(np.arange(sheet.height), blank_lines))
        gaps = [column.null_count() > 0 for column in sheet.cells]
        if separator == " " and any(gaps):
            return None
        if all(gaps) and any(column.dtype != pl.String for column in cells):
            nulls = np.logical_and.reduce([column.is_null().to_numpy() for column in sheet.cells])
            return None if nulls.any() else sheet  # only as text is a row of NA unlike an empty one
        return sheet


def _short_lines(
    raw: Array, lines: Array, last: pl.Series, separator: str, width: int
) -> Iterator[tuple[int, str]]:
    """The position and the text of each line that may end before the `last` column."""
    if not last.null_count() and width > 1:
        return
    edges = np.append(np.append(-1, _places(raw, _BREAK))[lines], len(raw) - (raw[-1] == _BREAK))
    spaces = width == 1 and last.dtype == pl.String
    rows = (last.str.strip_chars().replace("", None) if spaces else last).is_null().arg_true().to_numpy()
    starts, ends = edges[rows] + 1, edges[rows + 1]
    unclosed = (raw[ends - 1 - (raw[ends - 1] == _RETURN)] != ord(separator)) | (ends - starts < 2)
    for row, start, end in zip(*(part[unclosed].tolist() for part in (rows, starts, ends)), strict=True):
        text = str(raw[start:end].data, "utf-8-sig")
        if '"' in text or text.count(separator) < max(width - 1, 1):
            yield row, text


def _first_lines(raw: Array, separator: str) -> Array:
    """The line, from 0, on which each row starts. There are none if a quote stands within a bare value."""
    quotes, breaks = _places(raw, _QUOTE), _places(raw[:-1], _BREAK)
    outside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]).clip(0, len(raw) - 1)
    if len(quotes) % 2 or not np.isin(raw[outside], [_BREAK, _RETURN, _QUOTE, ord(separator)]).all():
        return breaks[:0]  # on such quotes the two parsers differ
    return np.append(0, np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0) + 1)


def _places(raw: Array, byte: int) -> Array:
    spans = pool.spans(len(raw), BYTES_IN_CACHE)
    return np.concatenate(pool.run(lambda span: np.flatnonzero(raw[span] == byte) + span.start, spans))


def _has_leading_zeros(raw: Array, separator: str) -> bool:
    """Whether any value may begin as 007 does."""

    def search(span: slice) -> bool:
        part = raw[span.start : span.stop + 3]
        digits, before = part - _ZERO < 10, part[:-3]
        opens = (before <= ord('"')) | (before == ord(separator))  # or a line break, a space or a quote
        return bool((opens & (part[1:-2] == _ZERO) & digits[2:-1] & digits[3:]).any())

    at_first = re.match(rb"0\d\d", bytes(raw[:3])) is not None
    return at_first or any(pool.run(search, pool.spans(len(raw), BYTES_IN_CACHE)))


def count_breaks(data: bytes | Array) -> int:
    raw = np.frombuffer(data, np.uint8)
    return sum(int(np.count_nonzero(raw[span] == _BREAK)) for span in pool.spans(len(raw), BYTES_IN_CACHE))
