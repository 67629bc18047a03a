"""Delimited text. Python's csv module reads small, wide and irregular files, and Polars large ones."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from mmap import mmap
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fewer.errors import InputError
from fewer.io.header import column_names, find_layout
from fewer.io.request import Request
from fewer.io.sheet import Sheet, by_column, cut
from fewer.io.spelling import BLANKS, read_cells

SEPARATORS = "\t;|, "  # on a tie the earlier wins: a comma or a space is more often part of a value
HEAD_BYTES = 1 << 16
HEAD_LINES = 12
LARGE_BYTES = 1 << 20
CELLS_A_BATCH = 1 << 23
_ROUGH_NUMBER = re.compile(r"\s*[-+(]?\W?\d[\d.,']*(?:[eE][-+]?\d+)?\W?\s*")
Record = tuple[int, list[str]]


def read_text(data: bytes | mmap, path: Path | None, request: Request) -> Sheet:
    """Cut text into cells. `path`, if given, is a file that holds exactly `data`."""
    if request.encoding.lower().replace("-", "") not in ("utf8", "utf8sig"):
        data, path = _decoded(data, request.encoding).encode(), None
    head_text = _decoded(data[: _head_length(data)])
    if "\0" in head_text[:4]:
        raise InputError("The file is not UTF-8 text. If it is text, name its --encoding, such as utf-16-le.")
    separator = request.separator or _find_separator(head_text)
    records = list(_records(head_text, separator, strict=False))
    if not any(cell.strip() for _, row in records for cell in row):
        raise InputError("The file is empty.")
    lines, rows = [line for line, _ in records], [row for _, row in records]
    layout = find_layout(rows, lines, request)
    body = rows[layout.start :]
    if not body:
        raise InputError("The file has a header and no rows of data.")
    header = None if layout.header is None else _aligned(rows[layout.header], body, separator)
    width = Counter(map(len, body)).most_common(1)[0][0] if header is None else len(header)
    sheet = Sheet(column_names(header, width), [], notes=layout.notes, separator=separator)

    first_line = lines[layout.start]
    estimated_rows = len(data) * len(rows) // len(head_text)
    regular = not re.search(rf'\r(?!\n)|{re.escape(separator)} +"|^ ', head_text, re.MULTILINE)
    regular &= separator != " " or not re.search(r"  |\t", head_text)
    if len(data) > LARGE_BYTES and estimated_rows > width / 8 and regular:
        with suppress(pl.exceptions.PolarsError):
            if large := _read_large(sheet, data, path, first_line, body, request):
                return large
    return _read_any(sheet, _decoded(data), first_line)


def _decoded(data: bytes | mmap, encoding: str = "utf-8-sig") -> str:
    try:
        return str(data, encoding)
    except LookupError:
        raise InputError(f"There is no --encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError as error:
        raise InputError(
            f"The file is not {encoding.removesuffix('-sig')} text. Name its encoding with --encoding:"
            " Excel on Windows saves cp1252 (cp949 in Korea, cp932 in Japan), and Unicode text as utf-16."
        ) from error


def _head_length(data: bytes | mmap) -> int:
    end = 0
    for _ in range(HEAD_LINES):
        end = data.find(b"\n", end) + 1 or len(data)
    return data.find(b"\n", max(end - 1, HEAD_BYTES)) + 1 or len(data)


def _records(text: str, separator: str, *, strict: bool) -> Iterator[Record]:
    """Each record that is not a blank line, after the number of its first line."""
    lines: Any = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if len(row) > 1 or (row and (row[0].strip() or not row[0])):
                yield line, row
            # Only a quote that is still open at the end of the text takes in its line's last break.
            if strict and reader.line_num > line and row[-1].count("\n") > reader.line_num - line:
                raise csv.Error
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(
                f'Line {line} opens a quote (") that is not closed. Close or remove it.'
            ) from error


def _find_separator(text: str) -> str:
    """The separator that gives rows of one length and, among those that do, the most numbers."""
    scores = {}
    for separator in SEPARATORS:
        if separator in text or (separator == " " and "\t" in text):
            rows = [row for _, row in islice(_records(text, separator, strict=False), 200)]
            later = rows[len(rows) // 2 :] or [[""]]
            width, regular = Counter(map(len, later)).most_common(1)[0]
            cells = [cell for row in later for cell in row[:50] if cell]
            numbers = sum(bool(_ROUGH_NUMBER.fullmatch(cell)) for cell in cells) / max(len(cells), 1)
            # A title may be short, but a header must be cut as the rows are.
            headed = any(width - 1 <= len(row) <= width + 1 and len(row) > 1 for row in rows[:1])
            if width > 1 and (numbers or separator != " "):
                scores[separator] = (
                    numbers * regular / len(later) + (0.01 * headed) + 0.2 * (separator != " ")
                )
    return max(scores, key=scores.__getitem__, default=",")


def _aligned(header: list[str], body: list[list[str]], separator: str) -> list[str]:
    """The header with one name above each column."""
    if header[0].startswith("# ") or header[0] == "#" and separator == " ":  # as NumPy's savetxt writes it
        usual = Counter(map(len, body)).most_common(1)[0][0]
        header = header[1:] if len(header) > usual else [header[0].removeprefix("# "), *header[1:]]
    longer = [row for row in body if len(row) == len(header) + 1]
    if len(longer) > 0.9 * len(body) and any(row[-1].strip() for row in longer):
        firsts = [row[0] for row in longer]
        named = len(set(firsts)) == len(firsts)
        if named and (separator != "," or not any(map(_ROUGH_NUMBER.fullmatch, firsts))):
            return ["", *header]  # R writes no name above the row names
    return header


def _read_any(sheet: Sheet, text: str, first_line: int) -> Sheet:
    width = len(sheet.names)
    assert sheet.separator
    records = (record for record in _records(text, sheet.separator, strict=True) if record[0] >= first_line)
    lines, batches = [], []
    while batch := list(islice(records, max(CELLS_A_BATCH // width, 1))):
        for position, (line, row) in enumerate(batch):
            if len(row) != width:
                batch[position] = line, _fitted(row, width, line, sheet.separator)
        lines += [line for line, _ in batch]
        batches.append(cut(by_column([row for _, row in batch], width), width))
    cells = batches[0] if len(batches) == 1 else [pl.concat(parts) for parts in zip(*batches, strict=True)]
    return replace(sheet, cells=cells, lines=np.array(lines))


def _fitted(row: list[str], width: int, line: int, separator: str) -> list[str]:
    """A row of the wrong length, unless its values may have moved to other columns."""
    if not any(map(_ROUGH_NUMBER.fullmatch, row)) or row[0].startswith("#"):
        return [separator.join(row).rstrip(separator)]  # a remark
    if any(cell.strip() for cell in row[width:]) or separator == " ":
        name = {" ": "a space", "\t": "a tab"}.get(separator, repr(separator))
        raise InputError(
            f"Line {line} has {len(row)} values where the table has {width} columns."
            f" Put quotes around each value that holds {name}, or name another --separator."
        )
    return row


def _read_large(
    sheet: Sheet,
    data: bytes | mmap,
    path: Path | None,
    first_line: int,
    head: list[list[str]],
    request: Request,
) -> Sheet | None:
    """Parse with Polars, straight to numbers in the columns whose first rows are plainly so."""

    def scan(types: list[Any], **options: Any) -> pl.LazyFrame:
        return pl.scan_csv(
            path or bytes(data),
            has_header=False,
            separator=sheet.separator or ",",
            skip_lines=first_line - 1,
            schema=dict(zip(sheet.names, types, strict=True)),
            glob=False,
            **options,
        )

    width = len(sheet.names)
    as_text = [pl.String] * width
    cells = by_column(head, width)
    readings = read_cells(cells, request.na).reshape(width, len(head))
    coded = cells.str.contains(r"^0\d|^\d{16,}$").fill_null(False).to_numpy().reshape(width, -1)
    plain = readings.numbers.any(axis=1) & ~(readings.words | readings.dressed | coded).any(axis=1)
    marks = readings[plain].marks()
    pointed = request.decimal != "," and (sheet.separator == "," or marks == {"."})
    attempts = [[pl.Float64 if pointed else pl.Int64] * width]
    values = readings.point[plain]
    if values.size and np.isin(values, np.arange(256)).all():
        attempts.insert(0, [pl.UInt8] * width)  # pixels take an eighth of the memory, and are quicker to use
    blanks = [word for word in BLANKS if word and word in cells] + list(request.na)

    for types in attempts:
        with suppress(pl.exceptions.ComputeError):
            types = [kind if sure else pl.String for kind, sure in zip(types, plain, strict=True)]
            frame = scan(types, null_values=blanks or None).collect()
            break
    else:
        frame = scan(as_text).collect()
    if data.find(b'"', HEAD_BYTES) >= 0 and frame.height != _count_lines(data) - first_line + 1:
        return None  # a quote spans lines, or is a stray one, on which the two parsers differ
    lines = np.arange(first_line, first_line + frame.height)
    return replace(
        sheet, cells=frame.get_columns(), lines=lines, marks=frozenset(marks), retype=lambda: scan(as_text)
    )


def _count_lines(data: bytes | mmap) -> int:
    breaks = sum(data[start : start + LARGE_BYTES].count(b"\n") for start in range(0, len(data), LARGE_BYTES))
    return breaks + (data[-1:] != b"\n")
