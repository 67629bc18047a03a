"""Finding the column names and the first row of data among a file's first rows."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.io.names import distinct, listed
from fewer.io.request import Request
from fewer.io.sheet import by_column
from fewer.io.spelling import Readings, read_cells

COLUMNS_JUDGED = 200
Row = Sequence[str | None]


@dataclass(frozen=True)
class Layout:
    header: int | None
    """The row that names the columns."""
    start: int
    """The first row of data."""
    notes: list[str]


def find_layout(rows: Sequence[Row], lines: Sequence[int], request: Request) -> Layout:
    """Tell titles, names and units from data, by where words stand above columns of numbers."""
    width = min(max(map(len, rows)), COLUMNS_JUDGED)
    rows = [row[:width] for row in rows]
    cells = read_cells(by_column(rows, width), request.na).reshape(width, len(rows))
    filled = np.array([sum(bool(cell and cell.strip()) for cell in row) for row in rows])
    # The later rows say which columns hold numbers, since titles may fill the earlier ones.
    later = cells[:, np.flatnonzero(filled)[np.count_nonzero(filled) // 2 :]]
    numeric = later.numbers.sum(axis=1) > later.words.sum(axis=1)
    words, numbers = cells.words[numeric].sum(axis=0), cells.numbers[numeric].sum(axis=0)
    wide = filled > 0.6 * np.median(filled[numbers > 0] if numbers.any() else filled)
    data = np.flatnonzero(wide & (numbers > words))
    first_wide = int(np.argmax(wide))

    header = None
    if request.header is not False:
        # A title such as "Year, 2024" can pass for data, so two such rows may come before the names.
        before = data[2] if len(data) > 2 else len(rows)
        worded = np.flatnonzero(wide[:before] & (words[:before] > numbers[:before]))
        worded = worded[worded < data[data > worded[0]].min(initial=before)] if len(worded) else worded
        if len(worded):
            header = int(max(worded, key=lambda row: _distinct_count(rows[row])))
        if len(data) and (header is None or header < data[0]):
            fuller = header is None or filled[data[0]] > filled[header]
            if fuller and _numbers_are_names(cells[numeric][:, data]):
                header = int(data[0])
        if header is None and (request.header or not numeric.any()):
            header = first_wide

    if header is None:
        start = first_wide
        while (
            start and not words[start - 1] and numbers[start - 1] and len(rows[start - 1]) == len(rows[start])
        ):
            if cells.words[:, start - 1].sum() > cells.words[:, start].sum():
                break
            start -= 1  # a row of data that is mostly blank
        notes = ["The file has no header, so columns go by their positions, from 0."]
    else:
        start, notes = header + 1, []
        if numbers[header] > words[header] and not request.header:
            notes.append(f"Line {lines[header]} was taken as column names. If it is data, pass --no-header.")
        while not request.transpose and start < len(rows) and not numbers[start] and numeric.any():
            if filled[start] and not words[start]:
                break
            if filled[start]:
                notes.append(f"Line {lines[start]} holds units or words, not numbers, and was skipped.")
            elif not words[start:].any() or header + 1 < start:
                break
            start += 1
    if titles := [lines[row] for row in range(start if header is None else header) if filled[row]]:
        notes.insert(0, f"Skipped above the table: line{'s' * (len(titles) > 1)} {listed(titles)}.")
    return Layout(header, start, notes)


def _distinct_count(row: Row) -> int:
    return len({cell.strip() for cell in row if cell and cell.strip()})


def _numbers_are_names(cells: Readings) -> bool:
    """Whether a first row of numbers is years, wavelengths or 0, 1, 2, …, unlike the rows below it."""
    values = cells.either
    if values.shape[1] < 2:
        return False
    named = cells.numbers[:, 0]
    first, rest = values[named, 0], values[named, 1:]
    if len(first) < 2 or not _ordered(first[:, None])[0]:
        return False
    whole = bool((first == np.rint(first)).all())
    if whole and first.min() >= 1800 and first.max() <= 2200:
        return bool(((rest >= 1800) & (rest <= 2200)).mean() < 0.5)
    if _ordered(rest).mean() > 0.5:
        return False
    counts_up = whole and first[0] in (0, 1) and (np.diff(first) == 1).all()
    unlike_data = bool((rest[~np.isnan(rest)] % 1 != 0).any()) or not named.all()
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
    names += [""] * (width - len(names))
    return distinct(name or f"column {position}" for position, name in enumerate(names))


def is_unnamed(name: str) -> bool:
    """Whether the header had nothing here, or only what pandas, R or Parquet put in its place."""
    return bool(re.fullmatch(r"column \d+|Unnamed: \d+|\.\.\.\d+|__index_level_\d+__", name))
