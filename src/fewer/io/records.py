"""Telling rows of data from the empty rows, totals, remarks and repeated headers among them."""

import math
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from fewer.arrays import Array
from fewer.io.column import Column
from fewer.io.sheet import Sheet

_TOTAL = (
    "(?:grand |sub-? ?)?totals?|sums?|totale|totaal|summe|gesamt(?:summe)?|insgesamt|somme|suma|итого|всего"
    "|合計|合计|总计|總計|小计|합계|총계|소계"
)
_STATISTIC = (
    r"mean|average|avg|median|min(?:imum)?|max(?:imum)?|count|sd|st(?:d|d?\.? ?dev)|mittelwert|moyenne|평균"
)
_SUMMARY_LABEL = rf"(?i)^\W*(?:{_TOTAL}|{_STATISTIC})\W*$"
_HAS_TOTAL = rf"(?i)\b(?:{_TOTAL})\b"
_PART_OF_TOTAL = "(?i)tot|sum|gesamt|somme|итого|всего|計|计|계"  # far quicker to search for
_REMARK = r"(?i)^\s*(?:[^\w\s]|\d+ |sources?\b|notes?\b)|:|(?:\S+\s+){2}\S"
COLUMNS_JUDGED = 200
ENDING_ROWS = 20
FEW_CELLS = 10_000


def find_non_data(
    sheet: Sheet, columns: list[Column], *, keep_words: bool = False
) -> tuple[Array, dict[str, Array]]:
    """Return which rows are data, and the positions of the others that had any content, by kind."""
    height = sheet.height
    numeric = [column for column in columns if column.is_numeric]
    judged = numeric[:COLUMNS_JUDGED]
    text = [
        column for column in columns[:COLUMNS_JUDGED] if column.n_words and column.cells.dtype == pl.String
    ]
    words = [column.cells for column in text]
    bare = _without_numbers(numeric, height)
    empty, lone, remarks = np.zeros((3, height), bool)
    if bare.any():
        filled = _filled_counts(columns, np.flatnonzero(bare))
        empty[bare], lone[bare] = filled == 0, (filled == 1) & (len(columns) > 1)
        if lone.any():
            remarks = lone & _matches(words[:1], r"^\s*#", height)
        # Other rows with words for numbers stay, so that the words are refused and no row is lost.
        for column in judged:
            if column.n_words and not keep_words and (readings := column.readings):
                is_name = (column.cells.str.strip_chars() == column.name).fill_null(False).to_numpy()
                remarks |= bare & readings.words & (is_name | lone)
    remarks[_footer(sheet, judged, words, empty | remarks)] = True
    totals = _totals(sheet, judged, text, ~(bare | remarks))
    if totals.any():
        remarks[_footer(sheet, judged, words, empty | remarks | totals)] = True  # what follows the totals
    data = ~(empty | remarks | totals)
    if empty.any():  # margins need no mention
        empty[: 0 if sheet.earlier else np.argmax(data)] = False
        empty[height if sheet.continues else height - np.argmax(data[::-1]) :] = False
        # Rows with no names are known by position alone, so one written as ",,," keeps its place.
        if sheet.separator and not any(column.n_words for column in columns if not column.is_numeric):
            data |= empty
    kinds = {"totals or averages": totals, "remarks or repeated names": remarks, "empty": empty & ~data}
    return data, {kind: rows.nonzero()[0] for kind, rows in kinds.items()}


def _footer(sheet: Sheet, numeric: list[Column], text: list[pl.Series], dropped: Array) -> Array:
    """The last rows, if they have words and few numbers, from where a gap or their wording sets them off."""
    rows = np.arange(max(len(dropped) - ENDING_ROWS, 0), len(dropped))
    if sheet.continues or not text or not numeric:
        return rows[:0]
    numbers = (~np.isnan([column.values[rows[0] :] for column in numeric])).sum(axis=0)
    slight, kept = 2 * numbers < len(numeric), ~dropped[rows]
    if not slight[kept][-1:].any():
        return rows[:0]
    text = [cells.tail(len(rows)) for cells in text]
    slight &= _matches(text, r"\S", len(rows))
    ending = np.arange(len(rows)) > np.flatnonzero(kept & ~slight).max(initial=-1)
    set_off = ~kept | _matches(text[:1], rf"{_SUMMARY_LABEL}|:\s*$", len(rows))
    filled = sum((_matches([cells], r"\S", len(rows)) for cells in text), numbers)
    set_off |= (filled == 1) & _matches(text, _REMARK, len(rows))
    if sheet.lines is not None and len(rows) > 2:  # a blank line comes before it
        steps = np.diff(sheet.lines[rows], prepend=sheet.lines[rows[0]])
        set_off |= steps > np.median(steps[1:])
    return rows[(np.cumsum(ending & set_off) > 0) & kept]


def _without_numbers(numeric: list[Column], height: int) -> Array:
    bare = np.ones(height, bool)
    for column in numeric:
        if column.n_numbers == height:
            return np.zeros(height, bool)
        bare &= np.isnan(column.values)
    return bare


def _filled_counts(columns: list[Column], rows: Array) -> Array:
    """How many cells of each of `rows` hold anything at all."""
    flat = [column for column in columns[:COLUMNS_JUDGED] if not column.cells.dtype.is_nested()]
    cells = pl.concat([column.cells[rows].cast(pl.String, strict=False) for column in flat])
    return (cells.str.strip_chars() != "").fill_null(False).to_numpy().reshape(len(flat), -1).sum(axis=0)


def _matches(text: Sequence[pl.Series], pattern: str, height: int) -> Array:
    found = np.zeros(height, bool)
    for cells in text:
        found |= cells.str.contains(pattern).fill_null(False).to_numpy()
    return found


def _totals(sheet: Sheet, numeric: list[Column], text: list[Column], candidates: Array) -> Array:
    """The rows that sum up others: by their label at the table's end, and by their values anywhere."""
    rows, totals = candidates.nonzero()[0], np.zeros(len(candidates), bool)
    if len(rows) < 3:
        return totals
    last = int(rows[-1])
    for column in [] if sheet.continues else text:
        if re.search(_SUMMARY_LABEL, column.cells[last] or ""):
            totals[_labelled(column, rows[-ENDING_ROWS:])] = True

    suspects = (_matches(_mentioning_totals(text), _HAS_TOTAL, len(totals)) & ~totals).nonzero()[0]
    details = candidates & ~totals
    if len(suspects):
        details[suspects] = False
        totals[suspects] = _are_sums(sheet, numeric, details, suspects)
    # The last may be a row of sums with no label, or with one that is not known here.
    if details[last] and len(rows) > 4 and len(numeric) > 1 and not sheet.continues:
        details[last] = False
        sums = [
            any(
                _is_sum(values, details, last, sheet.earlier.get(column.name, 0))
                for values in column.possible_values
            )
            for column in numeric[:8]
        ]
        totals[last] = sum(sums) >= max(2, 0.6 * len(sums))
    return totals


def _labelled(column: Column, ending: Array) -> Array:
    """The last rows, if the column calls them totals or averages."""
    cells = column.cells
    run = ending[
        np.flatnonzero(~_matches([cells[ending]], _SUMMARY_LABEL, len(ending))).max(initial=-1) + 1 :
    ]
    # "Average" as one rating among others, or Max among other names, is data.
    if cells.is_in(cells[run].to_list()).sum() != len(run):
        return run[:0]
    sure = cells[run].str.contains(f"{_HAS_TOTAL}|(?i)mean|average|avg").any()
    return run if sure or column.is_numeric or len(run) > 1 else run[:0]


def _mentioning_totals(text: list[Column]) -> list[pl.Series]:
    """The columns that are worth searching cell by cell."""
    if not text:
        return []
    if len(text[0].values) * len(text) < FEW_CELLS:
        joined = text[0].sheet.joined([column.position for column in text])
        found = [joined.str.contains(_PART_OF_TOTAL).any()] * len(text)
    else:
        frame = pl.DataFrame({str(column.position): column.cells for column in text})
        found = list(frame.select(pl.all().str.join("\n").str.contains(_PART_OF_TOTAL)).row(0))
    return [column.cells for column, mentions in zip(text, found, strict=True) if mentions]


def _is_sum(values: Array, details: Array, row: int, earlier: float) -> bool:
    size = abs(float(values[row]))
    if not size or (np.abs(values[:100][details[:100]].astype(float)) >= size).any():
        return False  # the quick answer for most columns
    known = details & (values == values)
    if not math.isclose(values[row], values.sum(where=known, dtype=float) + earlier, rel_tol=1e-3):
        return False
    return bool(size > np.abs(values[known].astype(float)).max(initial=0))


def _are_sums(sheet: Sheet, numeric: list[Column], details: Array, suspects: Array) -> Array:
    """Whether each suspect is, in most columns, the sum of all rows or of the group above or below it."""
    votes, voters = np.zeros((2, len(suspects)))
    # In a piece of a long file, some of the rows that the first and the last sum up may be out of sight.
    cut_off = np.zeros(len(suspects), bool)
    cut_off[0] |= bool(sheet.earlier)
    cut_off[-1] |= sheet.continues
    for column in numeric:
        matches = []
        for values in column.possible_values:
            others = np.where(details, np.nan_to_num(values), 0).astype(float)
            running = np.cumsum(others)
            groups = np.diff(running[suspects], prepend=0, append=running[-1])
            whole = running[-1] + sheet.earlier.get(column.name, 0)
            matches += [
                np.isclose(values[suspects], total, rtol=1e-3) for total in (groups[:-1], groups[1:], whole)
            ]
            matches.append(cut_off & (np.abs(values[suspects]) > np.abs(others).max()))
        telling = np.nan_to_num(column.values[suspects]) != 0
        votes += telling & np.any(matches, axis=0)
        voters += telling
    sums = (votes > 0) & (2 * votes >= voters)
    return sums | (cut_off & (2 * sums.sum() > len(sums)))
