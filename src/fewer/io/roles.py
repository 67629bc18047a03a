"""Which columns are quantities, and why each of the others is not."""

import re

import numpy as np
import polars as pl

from fewer.io.column import Column
from fewer.io.header import is_unnamed
from fewer.io.reasons import CODES, COUNTER, DATES, EMPTY, IDS, LEADING_ZEROS, TEXT, TRUTH

_ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "identifier", "번호"}
_CODE_WORDS = {
    "zip",
    "zipcode",
    "postcode",
    "postal",
    "plz",
    "code",
    "phone",
    "telephone",
    "fips",
    "sku",
    "isbn",
}
# These make whole numbers an ID only if they also count up or are all different.
_COUNTER_ENDINGS = {"no", "nr", "num", "number", "#", "idx", "key"}
_COUNTER_NAMES = re.compile(
    "(?:index|row|obs|serial|case|cust(?:omer)?|client|account|user|member|order|invoice|item|emp(?:loyee)?"
    "|student|patient|subject|participant|respondent|sample|record)(?:id|no|index)?"
)
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "dob"}
# These only as the whole name: "sales per day" is a quantity.
_DATE_NAMES = {"day", "week", "month", "period", "birthday", "birthdate", "created", "updated", "joined"}
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DIGIT_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{4}-\d\d$"
_DATE = rf"(?i)^\s*(?:{_DIGIT_DATE}|\d\d?:\d\d|\d\d?[ -]{_MONTH}|{_MONTH}\.? \d)"
SHORTEST_COUNTER = 10
SAMPLE_ROWS = 1000
DATES_JUDGED = 25


def why_not_a_quantity(column: Column, position: int) -> str | None:
    """The reason to leave a column out, or None to use it."""
    numbers, words = column.n_numbers, column.n_words
    if not numbers and not words:
        return EMPTY
    if not column.is_numeric:
        return _kind_of_text(column)
    head = column.values[:SAMPLE_ROWS]
    if (first := float(head[0])) < 10_000 and first % 1 > 0:
        return _mixed(column)  # the quick answer for most columns of a wide table
    if first != first and np.isnan(column.values).all():
        return EMPTY
    parts = _name_parts(column.name)
    named_as_date = _DATE_WORDS.intersection(parts) or "".join(parts) in _DATE_NAMES
    if named_as_date and (head > 10_000).any() and not (head < 10_000).any():
        return DATES
    if head.dtype.kind == "f" and (np.trunc(head) != head).any(where=head == head):
        return _mixed(column)
    if parts and (parts[-1] in _ID_WORDS or parts[0] in _ID_WORDS):
        return IDS
    if parts and (parts[-1] in _CODE_WORDS or parts[:2] in (["phone", "number"], ["phone", "no"])):
        return CODES
    hinted = bool(_COUNTER_ENDINGS.intersection(parts[-1:]) or _COUNTER_NAMES.fullmatch("".join(parts)))
    hinted |= is_unnamed(column.name) and (position == 0 or column.name.startswith("__"))
    return _mixed(column) or spelt_as_code(column) or _counter(column, hinted)


def _name_parts(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _kind_of_text(column: Column) -> str:
    kind = column.cells.dtype
    if kind.is_temporal():
        return DATES
    if kind == pl.Boolean:
        return TRUTH
    if kind.is_nested() or kind == pl.Binary:
        return "lists or other structures"
    if kind != pl.String:
        return TEXT
    sample = [cell for cell in column.cells.drop_nulls().head(DATES_JUDGED).to_list() if cell]
    return DATES if sum(bool(re.search(_DATE, cell)) for cell in sample) > len(sample) / 2 else TEXT


def _mixed(column: Column) -> str | None:
    """Many different words among the numbers make a column of codes, such as ticket numbers."""
    numbers, words = column.n_numbers, column.n_words
    if words <= 3 or words <= numbers / 10 or (readings := column.readings) is None:
        return None
    strays = column.cells.filter(readings.words)
    if strays.n_unique() <= 3:
        return None
    return f"text mixed with numbers ({words:,} cells such as {strays[0][:30]!r})"


def _counter(column: Column, hinted: bool) -> str | None:
    head = column.values[:SAMPLE_ROWS]
    head = head[head == head]
    if len(head) < (3 if hinted else SHORTEST_COUNTER):
        return None
    few = head[:SHORTEST_COUNTER].tolist()
    spread = max(few) - min(few)
    if not hinted and max(few) < 2**53 and (len(set(few)) < len(few) or spread > 1.1 * column.n_numbers):
        return None  # the quick answer for most columns: a repeat, or too wide a spread
    if np.abs(head).max() >= 2**53:
        return IDS if len(np.unique(head)) > 0.9 * len(head) and column.cells.dtype.is_integer() else None
    in_step = np.count_nonzero(np.diff(head.astype(np.float64)) == 1) / (len(head) - 1)
    if hinted and in_step > 0.7:  # it may start again for each group
        return COUNTER
    if len(np.unique(head)) < len(head):
        return None
    values = column.values[column.values == column.values]
    span = float(values.max()) - float(values.min()) + 1
    if not hinted and (span > len(values) * (1.1 if in_step > 0.9 else 1)):
        return None
    if len(np.unique(values)) < len(values) or (values % 1).any():
        return None
    return COUNTER if in_step > 0.9 else IDS if hinted or len(values) >= 2 * SHORTEST_COUNTER else None


def spelt_as_code(column: Column) -> str | None:
    """Whole numbers that arithmetic would spoil: with leading zeros, or too long for a float."""
    if column.batch is None or not column.batch.may_be_codes[column.row]:
        return None
    if not (np.abs(column.values[:SAMPLE_ROWS]) >= 10).any():
        return None
    if column.cells.str.contains(r"""^\s*(?:'|=")?0\d{2,}"?\s*$""").any():
        return LEADING_ZEROS
    return IDS if column.cells.str.contains(r"^\s*\d{16,}\s*$").sum() > column.n_numbers / 2 else None


def names_rows(columns: list[Column], reasons: dict[str, str]) -> str | None:
    """The first column of text or IDs that tells nearly all rows apart, or else half of them."""
    shares = {}
    for column in columns:
        reason = reasons.get(column.name, "")
        if reason in (TEXT, IDS, COUNTER) or reason.startswith(("codes", "text")):
            sample = column.cells.head(20 * SAMPLE_ROWS)
            shares[column.name] = sample.n_unique() / len(sample)
    return next((name for least in (0.95, 0.5) for name, share in shares.items() if share > least), None)
