"""Delimited text as a sheet of cells. The csv module says what they are; the quicker ways agree with it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from mmap import mmap
from pathlib import Path

import numpy as np
import polars as pl

from fewer.arrays import Array
from fewer.io import dialect
from fewer.io.head import HEAD_BYTES, find_head, line_end
from fewer.io.request import Request
from fewer.io.sheet import Sheet, Strip
from fewer.io.typed_text import TypedParser, count_breaks

LARGE_BYTES = 1 << 17  # below this, Polars' parser takes longer to start than it saves
CELLS_A_BATCH = 1 << 20


class TextFile:
    """Text whose separator, header and first row of data have been found from its head."""

    def __init__(self, data: bytes | mmap, path: Path | None, request: Request) -> None:
        """`path`, if given, is a file that holds exactly `data`."""
        if request.encoding.lower().replace("-", "") not in ("utf8", "utf8sig"):
            data, path = dialect.decoded(data, request.encoding).encode(), None
        self._data, self._path = data, path
        self._head = head = find_head(data, request)
        self.estimated_shape = n_rows, width = head.estimated_rows, len(head.empty.names)
        is_long = len(data) > LARGE_BYTES and n_rows > width / 8
        self._parser = TypedParser(head, request) if is_long and TypedParser.suits(head) else None

    def whole(self) -> Sheet:
        return self._parsed(self._data, self._path, 1)

    def pieces(self, size: int) -> Iterator[Sheet]:
        """The rows in order, about `size` bytes at a time."""
        data, start, line, size = self._data, 0, 1, max(size, 2 * HEAD_BYTES)
        while start < len(data):
            end = line_end(data, start + size)
            end = end if len(data) - end > size // 2 else len(data)  # a footer is judged with the rows above
            piece = data[start:end]
            if b'"' in piece and piece.count(b'"') % 2:  # perhaps cut within a quoted value
                closing = data.find(b'"', end, end + HEAD_BYTES)
                piece = piece if closing < 0 else data[start : line_end(data, closing)]
            start += len(piece)
            if piece.strip():
                yield replace(self._parsed(piece, None, line), continues=start < len(data))
            line += count_breaks(piece)

    def _parsed(self, data: bytes | mmap, path: Path | None, line: int) -> Sheet:
        """The rows in `data`, which begins at `line` of the file."""
        if self._parser and (sheet := self._parser.parse(data, path, line)):
            return sheet
        text = dialect.decoded(data)
        cells, lines = self._split(text, line) or self._with_csv(text, line)
        strip = Strip.of_rows(cells.replace("", None), self.estimated_shape[1])
        return replace(self._head.empty, cells=strip, lines=np.asarray(lines))

    def _split(self, text: str, line: int) -> tuple[pl.Series, Array] | None:
        """The cells, row after row, and their lines, if there is no more to do than cut at each separator."""
        separator, width = self._head.separator, self.estimated_shape[1]
        first = max(self._head.first_line, line)
        text = text.replace("\r\n", "\n") if "\r" in text else text
        rows = text.split("\n")
        start = sum(len(row) + 1 for row in rows[: first - line])
        del rows[: first - line]
        while rows and not rows[-1]:
            rows.pop()
        spaced = text.find(" ", start) >= 0 and (f"{separator} " in text[start:] or "\n " in f"\n{text}")
        if separator == " " or width == 1 or spaced or "\r" in text or text.find('"', start) >= 0:
            return None
        if {row.count(separator) for row in rows} != {width - 1}:
            return None
        return pl.Series(rows).str.split(separator).explode(), np.arange(first, first + len(rows))

    def _with_csv(self, text: str, line: int) -> tuple[pl.Series, list[int]]:
        """The same for any text."""
        separator, width = self._head.separator, self.estimated_shape[1]
        records = dialect.records(text, separator, strict=True, first_line=line)
        records = (record for record in records if record[0] >= self._head.first_line)
        lines, cells = [], pl.Series(dtype=pl.String)
        while batch := list(islice(records, max(CELLS_A_BATCH // width, 1))):
            lines += [at for at, _ in batch]
            rows = (
                row if len(row) == width else dialect.fitted(row, width, at, separator) for at, row in batch
            )
            cells.append(pl.Series(list(chain.from_iterable(rows)), dtype=pl.String))
        return cells.rechunk(), lines
