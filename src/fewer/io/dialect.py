"""Cutting text into records and values, and finding the separator that does so."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from mmap import mmap

from fewer.errors import InputError

SEPARATORS = "\t;|, "  # on a tie the earlier wins: a comma or a space is more often part of a value
_ROUGH_NUMBER = re.compile(r"\s*[-+(]?\W?\d[\d.,']*(?:[eE][-+]?\d+)?(?:\s?\W|\s[^\W\d]{1,3})?\s*")
Record = tuple[int, list[str]]


def decoded(data: bytes | mmap, encoding: str = "utf-8-sig") -> str:
    try:
        return str(data, encoding)
    except LookupError:
        raise InputError(f"There is no --encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError as error:
        raise InputError(
            f"The file is not {encoding.removesuffix('-sig')} text. Name its encoding with --encoding:"
            " Excel on Windows saves cp1252 (cp949 in Korea, cp932 in Japan), and Unicode text as utf-16."
        ) from error


def records(text: str, separator: str, *, strict: bool, first_line: int = 1) -> Iterator[Record]:
    """Each record that is not a blank line, after the number of its first line."""
    lines = io.StringIO(text, newline="").readlines()
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for row in reader:
            if len(row) > 1 or lines[line - first_line].strip():
                yield line, row
            # Only a quote that is still open at the end of the text takes in its line's last break.
            breaks = first_line + reader.line_num - 1 - line
            if strict and breaks and row[-1].count("\n") > breaks:
                raise csv.Error
            line += breaks + 1
    except csv.Error as error:
        if strict:
            raise InputError(
                f'Line {line} opens a quote (") that is not closed, or holds a value that is too long.'
            ) from error


def find_separator(text: str) -> str:
    """The separator that gives rows of one length and, among those that do, the most numbers."""
    scores = {}
    if (found := [separator for separator in SEPARATORS if separator in text]) == [","]:
        return ","
    for separator in found:
        rows = [row for _, row in islice(records(text, separator, strict=False), 200)]
        later = rows[len(rows) // 2 :] or [[""]]
        width, count = Counter(map(len, later)).most_common(1)[0]
        if width < 2:
            continue
        cells = [cell for row in later for cell in row[:50] if cell]
        numbers = sum(bool(_ROUGH_NUMBER.fullmatch(cell)) for cell in cells) / max(len(cells), 1)
        if separator == " " and not numbers:
            continue
        regular = count / len(later)
        if separator == "\t" and regular > 0.6 and numbers:
            return separator  # values seldom hold a tab
        cuts_first_line = abs(len(rows[0]) - width) <= 1 < len(rows[0])
        scores[separator] = numbers * regular + 0.01 * cuts_first_line + 0.2 * (separator != " ")
    return max(scores, key=scores.__getitem__, default=",")


def aligned(header: list[str], body: list[list[str]], separator: str) -> list[str]:
    """The header with one name above each column."""
    if header[0].startswith("# ") or header[0] == "#" and separator == " ":  # as NumPy's savetxt writes it
        header = (
            header[1:] if len(header) > usual_width(body) else [header[0].removeprefix("# "), *header[1:]]
        )
    longer = [row for row in body if len(row) == len(header) + 1]
    if len(longer) > 0.9 * len(body) and any(row[-1].strip() for row in longer):
        firsts = [row[0] for row in longer]
        named = len(set(firsts)) == len(firsts)
        if named and (separator != "," or not any(map(_ROUGH_NUMBER.fullmatch, firsts))):
            return ["", *header]  # R writes no name above the row names
    return header


def usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def with_name_joined(row: list[str], width: int) -> list[str]:
    """Between spaces, a row that is too long may begin with a name such as New York, as R prints it."""
    name = row[: max(len(row) - width + 1, 0)]
    if len(name) < 2 or any(map(_ROUGH_NUMBER.fullmatch, name)) or not any(map(_ROUGH_NUMBER.fullmatch, row)):
        return row
    return [" ".join(name), *row[len(name) :]]


def fitted(row: list[str], width: int, line: int, separator: str) -> list[str]:
    """A row of the wrong length as `width` cells, unless its values may have moved to other columns."""
    if not any(map(_ROUGH_NUMBER.fullmatch, row)) or row[0].startswith("#"):
        return [separator.join(row).rstrip(separator), *[""] * (width - 1)]  # a remark
    if separator == " " and len(joined := with_name_joined(row, width)) == width:
        return joined
    if any(cell.strip() for cell in row[width:]) or separator == " ":
        name = {" ": "a space", "\t": "a tab"}.get(separator, repr(separator))
        raise InputError(
            f"Line {line} has {len(row)} values where the table has {width} columns."
            f" Put quotes around each value that holds {name}, or name another --separator."
        )
    return row[:width] + [""] * (width - len(row))
