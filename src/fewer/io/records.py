"""Telling rows of data from the empty rows, totals, remarks and repeated headers among them."""

import numpy as np
import polars as pl

from fewer.arrays import Array
from fewer.io.column import Column

_TOTAL = (
    "(?:grand |sub-? ?)?totals?|sums?|totale|totaal|summe|gesamt(?:summe)?|insgesamt|somme|suma|итого|всего"
    "|合計|合计|总计|總計|小计|합계|총계|소계"
)
_STATISTIC = (
    r"mean|average|avg|median|min(?:imum)?|max(?:imum)?|count|sd|st(?:d|d?\.? ?dev)|mittelwert|moyenne|평균"
)
_SUMMARY_LABEL = rf"(?i)^\W*(?:{_TOTAL}|{_STATISTIC})\W*$"
_HAS_TOTAL = rf"(?i)\b(?:{_TOTAL})\b"
_REMARK = r"(?i)^\s*(?:[^\w\s]|\d+ |sources?\b|notes?\b)|:|(?:\S+\s+){2}\S"
COLUMNS_JUDGED = 200
ENDING_ROWS = 20


def find_non_data(
    columns: list[Column], lines: Array | None, *, keep_words: bool = False
) -> tuple[Array, dict[str, Array]]:
    """Return which rows are data, and the positions of the others that had any content, by kind."""
    height = len(columns[0].cells)
    numeric = [column for column in columns if column.is_numeric]
    text = [
        column for column in columns[:COLUMNS_JUDGED] if column.counts[1] and column.cells.dtype == pl.String
    ]
    bare = _without_numbers(numeric, height)
    filled = _filled_counts(columns, np.flatnonzero(bare))
    empty, lone = np.zeros(height, bool), np.zeros(height, bool)
    empty[bare], lone[bare] = filled == 0, (filled == 1) & (len(columns) > 1)

    remarks = lone & _matches(text[:1], r"^\s*#", height) if lone.any() else np.zeros(height, bool)
    # Other rows with words for numbers stay, so that the words are refused and no row is lost.
    for column in numeric[:COLUMNS_JUDGED]:
        if column.readings is not None and column.counts[1] and not keep_words:
            is_name = (column.cells.str.strip_chars() == column.name).fill_null(False).to_numpy()
            remarks |= bare & column.readings.words & (is_name | lone)
    judged = numeric[:COLUMNS_JUDGED]
    remarks[_footer(judged, text, empty | remarks, lines)] = True
    totals = _totals(judged, text, np.flatnonzero(~bare & ~remarks), height)
    remarks[_footer(judged, text, empty | remarks | totals, lines)] = True  # what follows the totals
    data = ~(empty | remarks | totals)
    empty[: np.argmax(data)] = empty[height - np.argmax(data[::-1]) :] = False  # margins need no mention
    if empty.any() and len(numeric) == sum(any(column.counts) for column in columns):
        # Rows with no names are known by position alone, so one with every value blank keeps its place.
        data |= empty & _has_separators(columns, height)
    kinds = {"totals or averages": totals, "remarks or repeated names": remarks, "empty": empty & ~data}
    return data, {kind: np.flatnonzero(rows) for kind, rows in kinds.items()}


def _footer(numeric: list[Column], text: list[Column], dropped: Array, lines: Array | None) -> Array:
    """The last rows, if they have words and few numbers, from where a gap or their wording sets them off."""
    rows = np.arange(len(dropped))[-ENDING_ROWS:]
    text = [column.take(rows) for column in text]
    numbers = sum((~np.isnan(column.values[rows]) for column in numeric), np.zeros(len(rows)))
    slight = _matches(text, r"\S", len(rows)) & (2 * numbers < len(numeric))
    ending = np.arange(len(rows)) > np.flatnonzero(~(slight | dropped[rows])).max(initial=-1)
    set_off = (
        dropped[rows]
        | _matches(text[:1], _SUMMARY_LABEL, len(rows))
        | _matches(text[:1], r":\s*$", len(rows))
    )
    filled = sum((column.cells.str.contains(r"\S").fill_null(False).to_numpy() for column in text), numbers)
    set_off |= (filled == 1) & _matches(text, _REMARK, len(rows))
    if lines is not None and len(rows) > 2:  # a blank line comes before it
        steps = np.diff(lines[rows], prepend=lines[rows[0]])
        set_off |= steps > np.median(steps[1:])
    return rows[(np.cumsum(ending & set_off) > 0) & ~dropped[rows]]


def _without_numbers(numeric: list[Column], height: int) -> Array:
    bare = np.ones(height, bool)
    for column in numeric:
        if column.counts[0] == height:
            return np.zeros(height, bool)
        bare &= np.isnan(column.values)
    return bare


def _filled_counts(columns: list[Column], rows: Array) -> Array:
    """How many cells of each of `rows` hold anything at all."""
    if not len(rows):
        return np.zeros(0, int)
    flat = [column for column in columns[:COLUMNS_JUDGED] if not column.cells.dtype.is_nested()]
    cells = pl.concat([column.cells.gather(rows).cast(pl.String, strict=False) for column in flat])
    return (cells.str.strip_chars() != "").fill_null(False).to_numpy().reshape(len(flat), -1).sum(axis=0)


def _has_separators(columns: list[Column], height: int) -> Array:
    """Where a row was written as ",,,". A blank line or an untouched sheet row has null for each cell."""
    last = columns[-1]
    return np.ones(height, bool) if last.is_typed else last.cells.is_not_null().to_numpy()


def _matches(text: list[Column], pattern: str, height: int) -> Array:
    found = np.zeros(height, bool)
    for column in text:
        found |= column.cells.str.contains(pattern).fill_null(False).to_numpy()
    return found


def _totals(numeric: list[Column], text: list[Column], rows: Array, height: int) -> Array:
    """The rows that sum up others: by their label at the table's end, and by their values anywhere."""
    totals = np.zeros(height, bool)
    if len(rows) < 3:
        return totals
    ending = rows[-ENDING_ROWS:]
    labels = [_matches([column.take(ending)], _SUMMARY_LABEL, len(ending)) for column in text]
    for column, labelled in zip(text, labels, strict=True):
        run = ending[np.flatnonzero(~labelled).max(initial=-1) + 1 :]
        # "Average" as one rating among others, or Max among other names, is data.
        if len(run) and (column.cells.is_in(column.cells.gather(run).to_list()).sum() == len(run)):
            sure = column.cells.gather(run).str.contains(f"{_HAS_TOTAL}|(?i)mean|average|avg").any()
            totals[run] |= bool(sure or column.is_numeric or len(run) > 1)

    suspects = np.flatnonzero(_matches(text, _HAS_TOTAL, height) & ~totals)
    details = np.zeros(height, bool)
    details[rows] = True
    details[suspects] = details[totals] = False
    if len(suspects):
        totals[suspects] = _are_sums(numeric, details, suspects)
    last = rows[-1:]
    # The last may be a row of sums with no label, or with one that is not known here.
    if details[last] and len(rows) > 4 and len(numeric) > 1:
        details[last] = False
        sums = np.array(
            [
                any(_is_sum(values, details, last[0]) for values in column.possible_values)
                for column in numeric[:8]
            ]
        )
        totals[last] = sums.sum() >= max(2, 0.6 * len(sums))
    return totals


def _is_sum(values: Array, details: Array, row: int) -> bool:
    if len(values) > 1000 and not abs(float(values[row])) > np.abs(values[:1000].astype(float)).max():
        return False
    others = np.nan_to_num(values[details].astype(float))
    return bool(abs(values[row]) > np.abs(others).max() and np.isclose(values[row], others.sum(), rtol=1e-3))


def _are_sums(numeric: list[Column], details: Array, suspects: Array) -> Array:
    """Whether each suspect is, in most columns, the sum of all rows or of the group above or below it."""
    votes, voters = np.zeros(len(suspects)), np.zeros(len(suspects))
    for column in numeric:
        matches = []
        for values in column.possible_values:
            running = np.cumsum(np.where(details, np.nan_to_num(values), 0), dtype=float)
            groups = np.diff(running[suspects], prepend=0, append=running[-1])
            matches += [
                np.isclose(values[suspects], total, rtol=1e-3)
                for total in (groups[:-1], groups[1:], running[-1])
            ]
        telling = np.nan_to_num(column.values[suspects]) != 0
        votes += telling & np.any(matches, axis=0)
        voters += telling
    return (votes > 0) & (2 * votes >= voters)
