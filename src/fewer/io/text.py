"""Delimited text. Python's csv module reads small, wide and irregular files, and Polars large ones."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from mmap import mmap
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fewer.errors import InputError
from fewer.io import dialect
from fewer.io.header import column_names, find_layout
from fewer.io.request import Request
from fewer.io.sheet import Sheet, by_column, cut
from fewer.io.spelling import BLANKS, read_cells
from fewer.io.table import MANY_NUMBERED_COLUMNS
from fewer.kernels import pool

HEAD_BYTES = 1 << 16
HEAD_LINES = 12
LARGE_BYTES = 1 << 20
CELLS_A_BATCH = 1 << 23


class TextFile:
    """Text whose separator, header and first row of data have been found from its head."""

    def __init__(self, data: bytes | mmap, path: Path | None, request: Request) -> None:
        """`path`, if given, is a file that holds exactly `data`."""
        if request.encoding.lower().replace("-", "") not in ("utf8", "utf8sig"):
            data, path = dialect.decoded(data, request.encoding).encode(), None
        self._data, self._path, self._request = data, path, request
        head = dialect.decoded(data[: _head_length(data)])
        if "\0" in head[:4]:
            raise InputError(
                "The file is not UTF-8 text. If it is text, name its --encoding, such as utf-16-le."
            )
        self._separator = separator = request.separator or dialect.find_separator(head)
        records = list(dialect.records(head, separator, strict=False))
        if not any(cell.strip() for _, row in records for cell in row):
            raise InputError("The file is empty.")
        lines, rows = [line for line, _ in records], [row for _, row in records]
        if separator == " ":
            usual = dialect.usual_width(rows[len(rows) // 2 :])
            rows = [dialect.with_name_joined(row, usual) for row in rows]
        layout = find_layout(rows, lines, request)
        self._head = body = rows[layout.start :]
        if not body:
            raise InputError("The file has a header and no rows of data.")
        header = None if layout.header is None else dialect.aligned(rows[layout.header], body, separator)
        width = dialect.usual_width(body) if header is None else len(header)
        self._empty = Sheet(column_names(header, width), [], notes=layout.notes, separator=separator)
        self._first_line = lines[layout.start]
        self.estimated_shape = len(data) * len(rows) // len(head), width
        odd = rf'\r(?!\n)|{re.escape(separator)} +"|^ ' + r"|  |\t" * (separator == " ")
        self._suits_polars = self.estimated_shape[0] > width / 8 and not re.search(odd, head, re.MULTILINE)

    def whole(self) -> Sheet:
        return self._parsed(self._data, self._path, 1)

    def pieces(self, size: int) -> Iterator[Sheet]:
        """The rows in order, about `size` bytes at a time."""
        data, start, line = self._data, 0, 1
        while start < len(data):
            end = _line_end(data, start + max(size, 2 * HEAD_BYTES))
            piece = data[start:end]
            if b'"' in piece and piece.count(b'"') % 2:  # perhaps cut within a quoted value
                closing = data.find(b'"', end, end + HEAD_BYTES)
                piece = piece if closing < 0 else data[start : _line_end(data, closing)]
            if piece.strip():
                yield self._parsed(piece, None, line)
            start, line = start + len(piece), line + _count_breaks(piece)

    def _parsed(self, data: bytes | mmap, path: Path | None, line: int) -> Sheet:
        """The rows in `data`, which begins at `line` of the file."""
        if len(self._data) > LARGE_BYTES and self._suits_polars:
            with suppress(pl.exceptions.PolarsError):
                if sheet := self._with_polars(data, path, line):
                    return sheet
        width = len(self._empty.names)
        records = dialect.records(dialect.decoded(data), self._separator, strict=True, first_line=line)
        records = (record for record in records if record[0] >= self._first_line)
        lines, batches = [], []
        while batch := list(islice(records, max(CELLS_A_BATCH // width, 1))):
            lines += [at for at, _ in batch]
            rows = [
                row if len(row) == width else dialect.fitted(row, width, at, self._separator)
                for at, row in batch
            ]
            batches.append(cut(by_column(rows, width), width))
        cells = (
            batches[0] if len(batches) == 1 else [pl.concat(parts) for parts in zip(*batches, strict=True)]
        )
        return replace(self._empty, cells=cells, lines=np.array(lines))

    def _with_polars(self, data: bytes | mmap, path: Path | None, line: int) -> Sheet | None:
        skipped = max(self._first_line - line, 0)

        def scan(types: list[Any], blanks: list[str] | None = None) -> pl.LazyFrame:
            return pl.scan_csv(
                path or bytes(data),
                has_header=False,
                separator=self._separator,
                skip_lines=skipped,
                schema=dict(zip(self._empty.names, types, strict=True)),
                null_values=blanks or None,
                glob=False,
            )

        as_text = [pl.String] * len(self._empty.names)
        attempts, marks = self._attempts
        for types, blanks in attempts:
            with suppress(pl.exceptions.ComputeError):
                frame = scan(types, blanks).collect()
                break
        else:
            frame = scan(as_text).collect()
        quoted = data.find(b'"', HEAD_BYTES if line == 1 else 0) >= 0
        if quoted and frame.height != _count_breaks(data) + (data[-1:] != b"\n") - skipped:
            return None  # a quote spans lines, or is a stray one, on which the two parsers differ
        lines = np.arange(line + skipped, line + skipped + frame.height)
        return replace(
            self._empty, cells=frame.get_columns(), lines=lines, marks=marks, retype=lambda: scan(as_text)
        )

    @cached_property
    def _attempts(self) -> tuple[list[tuple[list[Any], list[str]]], frozenset[str]]:
        """Types and blanks to try, quickest first, for the columns whose first rows are plain numbers."""
        request, width = self._request, len(self._empty.names)
        cells = by_column(self._head, width)
        readings = read_cells(cells, request.na).reshape(width, len(self._head))
        coded = cells.str.contains(r"^0\d|^\d{16,}$").fill_null(False).to_numpy().reshape(width, -1)
        plain = readings.numbers.any(axis=1) & ~(readings.words | readings.dressed | coded).any(axis=1)
        marks = readings[plain].marks()
        pointed = request.decimal != "," and (self._separator == "," or marks == {"."})

        def typed(kind: Any) -> list[Any]:
            return [kind if sure else pl.String for sure in plain]

        seen = [*cells.filter(cells.is_in(BLANKS[1:])).unique(), *request.na]
        numbers = typed(pl.Float64 if pointed else pl.Int64)
        attempts = [(numbers, seen), (numbers, [*BLANKS[1:], *request.na])]
        if plain.sum() >= MANY_NUMBERED_COLUMNS and np.isin(readings.point[plain], np.arange(256)).all():
            attempts.insert(0, (typed(pl.UInt8), seen))  # pixels: an eighth of the memory, and quicker to use
        return attempts, frozenset(marks)


def _line_end(data: bytes | mmap, position: int) -> int:
    return data.find(b"\n", position) + 1 or len(data)


def _head_length(data: bytes | mmap) -> int:
    end = 0
    for _ in range(HEAD_LINES):
        end = _line_end(data, end)
    return _line_end(data, max(end - 1, HEAD_BYTES))


def _count_breaks(data: bytes | mmap) -> int:
    raw = np.frombuffer(data, np.uint8)
    return sum(int(np.count_nonzero(raw[span] == ord("\n"))) for span in pool.spans(len(raw), LARGE_BYTES))
