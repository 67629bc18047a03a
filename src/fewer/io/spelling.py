"""The ways that people write numbers and blanks, read for many cells at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fewer.arrays import Array

BLANKS = [
    *["", "NA", "N/A", "n/a", "n.a.", "N.A", "NaN", "nan", "-nan", "NULL", "null", "None", "nil", "missing"],
    *["<NA>", "NaT", "\\N", "n.d.", "nd", "n/d", "k.A.", "unknown", "(blank)", "(null)", "not available"],
    *["?", "-", "--", "---", "–", "—", ".", "..", "..."],
    *["#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"],
]
_BLANK_WORDS = "|".join(map(pl.escape_regex, BLANKS))
_MONEY = r"[A-Z]{0,2}\p{Sc}|[円元원]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
# A single letter counts as a unit only after a space: 3m and 12g are as often names.
MEASURE = (
    r"[%‰]|°[CF]?|[kcmμn]m[23]?|m[23]|[kmμ]g|m[lL]|ms|km/h|m/s|mph|k?Wh?|kcal|ppm|k?Hz|lbs?|oz|ft"
    r"|\s(?:[gmslLhtVK]|in|min|sec|years|yrs|days)"
)
_UNIT = f"(?:{_MONEY}|{MEASURE})"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_SIGNS = "[^a-zA-Z0-9]*"
# What is neither of these, such as a name or a date, is a word, and is spared the full reading.
_OUTLINE = rf"^{_SIGNS}(?:{_MONEY})?{_SIGNS}[0-9][0-9.,' ]*{_EXPONENT}{_SIGNS}{_UNIT}?{_SIGNS}$"
_MAY_NORMALISE = r"[\x00\p{Cf}\p{Zs}\p{No}\x{2000}-\x{24ff}\x{3300}-\x{33ff}\x{fe00}-\x{ffff}µ&&[^ ]]"


@dataclass(frozen=True)
class Readings:
    """Each cell as a number, under either decimal mark. A cell that is no such number has NaN."""

    point: Array
    comma: Array
    words: Array
    """True where a cell is neither a number nor a blank."""
    dressed: Array
    """True where a number has more than digits, a sign, one mark and an exponent."""

    def __getitem__(self, index: object) -> Readings:
        return Readings(self.point[index], self.comma[index], self.words[index], self.dressed[index])  # type: ignore[call-overload]

    @property
    def numbers(self) -> Array:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def either(self) -> Array:
        return np.where(np.isnan(self.point), self.comma, self.point)

    def reshape(self, *shape: int) -> Readings:
        return Readings(*(part.reshape(shape) for part in (self.point, self.comma, self.words, self.dressed)))

    @property
    def twofold(self) -> Array:
        """Where the two marks give two different numbers."""
        return (self.point < self.comma) | (self.point > self.comma)

    def marks_by_column(self) -> Array:
        """Whether some cell cannot be read without a decimal point, and then without a decimal comma."""
        no_point, no_comma = np.isnan(self.point), np.isnan(self.comma)
        return np.array([(no_comma > no_point).any(axis=1), (no_point > no_comma).any(axis=1)])


def _trimmed(cells: pl.Expr) -> pl.Expr:
    return cells.str.normalize("NFKC").str.replace_all(r"[\p{Cf}\x00]", "").str.strip_chars()


def _blank_pattern(extra: Sequence[str]) -> str:
    words = "|".join([_BLANK_WORDS, *(pl.escape_regex(word.strip()) for word in extra)])
    return rf"(?i)^\s*(?:{words})\s*$"


def _bare(trimmed: pl.Expr) -> pl.Expr:
    """Without its currency or unit, and with any way of writing a negative as a leading minus."""
    text = trimmed.str.replace(r'^(?:\'|="(.*)"$)', "${1}").str.replace_all(r"[−–‒]", "-")
    text = text.str.replace(rf"^([-+(]?)\s*(?:{_MONEY}|%)\s*", "${1}").str.replace(
        rf"\s*{_UNIT}(\)?)$", "${1}"
    )
    return text.str.replace(r"^\((.*)\)$|^([^-]*\d)-$", "-${1}${2}").str.replace(r"^([-+])\s+", "${1}")


def _under(bare: pl.Expr, decimal: str, thousands: str) -> pl.Expr:
    mark = rf"[{thousands} '’]"
    grouped = (
        rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+|[1-9]\d?(?:{mark}\d\d)+{mark}\d{{3}}"  # 1,234,567 or 12,34,567
    )
    fits = bare.str.contains(rf"^[-+]?(?:{grouped}|\d*)(?:[{decimal}]\d*)?{_EXPONENT}$")
    plain = bare.str.replace_all(mark, "").str.replace(",", ".", literal=True)
    return pl.when(fits).then(plain.cast(pl.Float64, strict=False))


def _plain(cells: pl.Series) -> tuple[Array, Array, Array]:
    """For cells such as 1.234: their values, the same if the point groups thousands, and which are not so."""
    values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    lengths, points = cells.str.len_bytes().to_numpy(), cells.str.find(".", literal=True).to_numpy()
    others = np.where(points >= 0, np.nan, values)
    sizes = np.abs(values)
    if (maybe := (lengths - points == 4) & (sizes >= 1) & (sizes < 1000)).any():
        maybe[maybe] = cells.filter(maybe).str.contains(r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$").to_numpy()
        others[maybe] = np.rint(1000 * values[maybe])
    return values, others, np.isnan(values) & (lengths > 0)


def read_cells(cells: pl.Series, blanks: Sequence[str] = ()) -> Readings:
    """Read text cells, by the quickest means that fits each. `blanks` are further spellings of "missing"."""
    if blanks:
        cells = cells.clone().scatter(cells.str.strip_chars().is_in(list(blanks)).arg_true(), None)
    point, comma, unread = _plain(cells)
    words, dressed = np.zeros((2, len(cells)), bool)
    rest = unread.nonzero()[0]
    if len(rest):
        cells = cells.filter(unread)
        unread = cells.str.contains(f"{_OUTLINE}|{_MAY_NORMALISE}").to_numpy()
        words[rest] = ~(unread | cells.str.contains(_blank_pattern(blanks)).to_numpy())
        rest = rest[unread]
    if len(rest):
        cells = cells.filter(unread)
        comma[rest], point[rest], unread = _plain(cells.str.replace(",", ".", literal=True))
        rest = rest[unread]
    if len(rest):
        cell = pl.col("cell")
        found = (
            cells.filter(unread)
            .to_frame("cell")
            .lazy()
            .select(_trimmed(cell))
            .select(_bare(cell), blank=cell.str.contains(_blank_pattern(blanks)))
            .select("blank", point=_under(cell, ".", ","), comma=_under(cell, ",", "."))
            .collect()
        )
        point[rest], comma[rest] = found["point"].to_numpy(), found["comma"].to_numpy()
        dressed[rest] = ~(np.isnan(point[rest]) & np.isnan(comma[rest]))
        words[rest] = ~(found["blank"].to_numpy() | dressed[rest])
    return Readings(point, comma, words, dressed)


def units_of(cells: pl.Series) -> pl.Series:
    """The currency or unit of each cell that has one."""
    return cells.str.normalize("NFKC").str.extract(rf"({_MONEY}|(?:{MEASURE})\)?\s*$)").str.strip_chars(" )")


def tidy_text(cells: pl.Series) -> Array:
    """Cells as an array of text without surrounding spaces, and with "" for blanks."""
    cell = pl.col("cell")
    text = cells.cast(pl.String).to_frame("cell").select(cell.str.normalize("NFC").str.strip_chars())
    # "None", "unknown" and "-" can be real categories, so only what programs write for a blank counts.
    tidy = text.select(pl.when(~cell.is_in(["NA", "N/A", "n/a", "NaN", "nan", "#N/A", "NULL"])).then(cell))
    return tidy.to_series().fill_null("").to_numpy()
