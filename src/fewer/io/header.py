"""Finding the column names and the first row of data among a file's first rows."""

import re
import statistics
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.io.names import distinct, listed
from fewer.io.request import Request
from fewer.io.sheet import by_column
from fewer.io.spelling import MEASURE, Readings, read_cells

COLUMNS_JUDGED = 200
Row = Sequence[str | None]


@dataclass(frozen=True)
class Layout:
    header: int | None
    """The row that names the columns."""
    start: int
    """The first row of data."""
    stop: int
    """The first row from there on that is not mostly numbers."""
    notes: list[str]


class _Head:
    """The first rows, with counts for each of what stands in the columns that hold numbers."""

    def __init__(self, rows: Sequence[Row], blanks: Sequence[str]) -> None:
        width = min(max(map(len, rows)), COLUMNS_JUDGED)
        self.rows = rows = [row[:width] for row in rows]
        text = by_column(rows, width)
        cells = read_cells(text, blanks).reshape(width, len(rows))
        self.filled = np.array([len([cell for cell in row if cell and cell.strip()]) for row in rows])
        numbers, words = cells.numbers, cells.words
        # The later rows say which columns hold numbers, since titles may fill the earlier ones.
        later = self.filled.nonzero()[0][np.count_nonzero(self.filled) // 2 :]
        numeric = numbers[:, later].sum(axis=1) > words[:, later].sum(axis=1)
        naming = cells.dressed & ~cells.dressed[:, later].any(axis=1, keepdims=True)
        if naming.any():  # "10%" or "6 h" above bare numbers
            naming &= text.str.contains(f"(?:{MEASURE})$").fill_null(False).to_numpy().reshape(width, -1)
        self.cells, self.all_words = cells[numeric], words.sum(axis=0)
        self.words = (words | naming)[numeric].sum(axis=0)
        self.numbers = (numbers & ~naming)[numeric].sum(axis=0)
        usual = self.filled[self.numbers > 0] if self.numbers.any() else self.filled
        self.wide = self.filled > 0.6 * statistics.median(usual.tolist())

    def header(self) -> int | None:
        data = np.flatnonzero(self.wide & (self.numbers > self.words))
        # A title such as "Year, 2024" can pass for data, so two such rows may come before the names.
        before = data[2] if len(data) > 2 else len(self.rows)
        worded = np.flatnonzero((self.wide & (self.words > 0) & (self.words >= self.numbers))[:before])
        header = None
        if len(worded):
            worded = worded[worded < data[data > worded[0]].min(initial=before)]
            header = int(max(worded, key=lambda row: _distinct_count(self.rows[row])))
        if not len(data) or (
            header is not None and (header > data[0] or self.filled[header] >= self.filled[data[0]])
        ):
            return header
        return int(data[0]) if _numbers_are_names(self.cells[:, data]) else header

    def start_without_header(self) -> int:
        """The first wide row, or an earlier one that is data with many blanks."""
        start = int(np.argmax(self.wide))
        while start and len(self.rows[start - 1]) == len(self.rows[start]) and self.numbers[start - 1]:
            if self.words[start - 1] or self.all_words[start - 1] > self.all_words[start]:
                break
            start -= 1
        return start

    def is_units(self, row: int) -> bool:
        """Words where numbers belong, or only the dashes that stand for "no unit" or rule off a header."""
        if row >= len(self.rows) or self.numbers[row] or not self.filled[row]:
            return False
        return bool(self.words[row]) or not any(cell and cell.strip(" -–—_=:") for cell in self.rows[row])


def find_layout(rows: Sequence[Row], lines: Sequence[int], request: Request) -> Layout:
    """Tell titles, names and units from data, by where words stand above columns of numbers."""
    head = _Head(rows, request.na)
    header = None if request.header is False else head.header()
    if header is None and (request.header or (request.header is None and not head.numbers.any())):
        header = int(np.argmax(head.wide))
    if header is None:
        start = head.start_without_header()
        notes = ["The file has no header, so columns go by their positions, from 0."]
    else:
        start, notes = header + 1, []
        if head.numbers[header] > head.words[header] and not request.header:
            notes.append(f"Line {lines[header]} was taken as column names. If it is data, pass --no-header.")
        while not request.transpose and head.is_units(start):
            notes.append(f"Line {lines[start]} holds units or words, not numbers, and was skipped.")
            start += 1
    if titles := [lines[row] for row in range(start if header is None else header) if head.filled[row]]:
        notes.insert(0, f"Skipped above the table: line{'s' * (len(titles) > 1)} {listed(titles)}.")
    stop = next((row for row in range(start, len(rows)) if head.numbers[row] <= head.words[row]), len(rows))
    return Layout(header, start, stop, notes)


def _distinct_count(row: Row) -> int:
    return len({cell.strip() for cell in row if cell and cell.strip()})


def _numbers_are_names(cells: Readings) -> bool:
    """Whether a first row of numbers is years, wavelengths or 0, 1, 2, …, unlike the rows below it."""
    values = cells.either
    if values.shape[1] < 2:
        return False
    named = cells.numbers[:, 0]
    first, rest = values[named, 0], values[named, 1:]
    if len(first) < 2:
        return False
    fractions = bool((rest[~np.isnan(rest)] % 1 != 0).any())
    if fractions and len(first) > 2 and np.array_equal(np.sort(first), np.arange(len(first))):
        return True  # the names that pandas gives, in any order
    if not _ordered(first[:, None])[0]:
        return False
    whole = bool((first == np.rint(first)).all())
    if whole and first.min() >= 1800 and first.max() <= 2200:
        return bool(((rest >= 1800) & (rest <= 2200)).mean() < 0.5)
    if _ordered(rest).mean() > 0.5:
        return False
    counts_up = whole and first[0] in (0, 1) and (np.diff(first) == 1).all()
    unlike_data = fractions or not named.all()
    if counts_up and (len(first) >= 6 or (unlike_data and (first[0] == 0 or not named.all()))):
        return True
    return len(first) >= 10 and not _ordered(rest).any()


def _ordered(values: Array) -> Array:
    with np.errstate(invalid="ignore"):
        steps = np.diff(values, axis=0)
    return np.asarray((steps > 0).all(axis=0) | (steps < 0).all(axis=0))


def column_names(header: Row | None, width: int) -> list[str]:
    """Tidy, distinct names for `width` columns."""
    if header is None:
        return [str(position) for position in range(width)]
    names = [" ".join(unicodedata.normalize("NFC", cell or "").split()) for cell in header[:width]]
    # Polars would read these as patterns.
    names = [f"{name} " if name == "*" or (name[:1], name[-1:]) == ("^", "$") else name for name in names]
    names += [""] * (width - len(names))
    return distinct(name or f"column {position}" for position, name in enumerate(names))


def is_unnamed(name: str) -> bool:
    """Whether the header had nothing here, or only what pandas, R or Parquet put in its place."""
    return bool(re.fullmatch(r"column \d+|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__", name))
