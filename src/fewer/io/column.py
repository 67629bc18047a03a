"""One column of a sheet, and its cells as numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fewer.arrays import Array
from fewer.io.sheet import Sheet, Strip
from fewer.io.spelling import Readings, read_cells
from fewer.kernels import pool

CELLS_A_BATCH = 1 << 17
LONG_COLUMN = 1000
# Places in a column, from 0 to 1, that fall into step with no pattern of rows.
_SAMPLE = np.arange(100) * (np.sqrt(5) - 1) / 2 % 1
_MARKS = [frozenset(marks) for marks in ("", ".", ",", ".,")]


@dataclass(frozen=True)
class Batch:
    """Columns of text that are read together, so that a wide table costs no more than a long one."""

    sheet: Sheet
    positions: Sequence[int]
    readings: Readings
    """Columns × rows."""

    @cached_property
    def may_be_codes(self) -> Array:
        """For each column, whether some cell has a leading zero or very many digits."""
        found = self.sheet.joined(self.positions).str.contains(r"""^[\s'="]*(?:0[0-9]{2}|[0-9]{16})""")
        return np.asarray(found.fill_null(False).to_numpy().reshape(len(self.positions), -1).any(axis=1))

    def columns(self) -> Iterator[Column]:
        sheet, readings = self.sheet, self.readings
        numbers, words = (found.sum(axis=1).tolist() for found in (readings.numbers, readings.words))
        points, commas = readings.marks_by_column()
        in_doubt = readings.twofold.any(axis=1) & (commas | ~points)
        plain: list[bool] = (~(in_doubt | (readings.words | readings.dressed).any(axis=1))).tolist()
        marks = (points + 2 * commas).tolist()
        for row, (at, values) in enumerate(zip(self.positions, readings.either, strict=True)):
            yield Column(
                sheet, at, values, numbers[row], words[row], plain[row], _MARKS[marks[row]], self, row
            )


@dataclass(slots=True)
class Column:
    sheet: Sheet
    position: int
    values: Array
    """The numbers, with NaN elsewhere. A cell that reads two ways, as 1.234 does, has a point."""
    n_numbers: int
    n_words: int
    is_plain: bool
    """Whether `values` stand as they are, with no word, unit or decimal mark to settle."""
    marks: frozenset[str] = frozenset()
    """The decimal marks that some cell cannot be read without."""
    batch: Batch | None = None
    """None unless the cells are text of which some may be numbers."""
    row: int = 0

    @property
    def name(self) -> str:
        return self.sheet.names[self.position]

    @property
    def cells(self) -> pl.Series:
        return self.sheet.cells[self.position]

    @property
    def readings(self) -> Readings | None:
        return self.batch.readings[self.row] if self.batch else None

    @property
    def is_typed(self) -> bool:
        """Whether the file or its parser gave numbers, so that there is no spelling to judge."""
        return self.is_plain and self.batch is None

    @property
    def is_numeric(self) -> bool:
        return self.n_numbers > 0 and self.n_numbers >= self.n_words

    @property
    def possible_values(self) -> list[Array]:
        """`values`, and the same under a decimal comma, for use before the mark is settled."""
        if self.is_plain or (readings := self.readings) is None:
            return [self.values]
        return [self.values, np.where(np.isnan(readings.comma), self.values, readings.comma)]


def read_columns(sheet: Sheet, blanks: Sequence[str]) -> list[Column]:
    """Read the numbers out of a sheet's text, many columns at a time."""
    height, text = sheet.height, list(range(len(sheet.cells)))
    if not isinstance(sheet.cells, Strip):
        text = [position for position in text if sheet.cells[position].dtype == pl.String]
    if text and height > LONG_COLUMN:
        text = _with_numbers(sheet, text, blanks)

    def read(span: slice) -> list[Column]:
        readings = read_cells(sheet.joined(text[span]), blanks).reshape(-1, height)
        return list(Batch(sheet, text[span], readings).columns())

    batches = pool.run(read, pool.spans(len(text), max(CELLS_A_BATCH // height, 1)))
    return _with_the_rest(sheet, [column for batch in batches for column in batch])


def take(columns: list[Column], rows: Array) -> list[Column]:
    """Some rows of all a sheet's columns."""
    sheet = columns[0].sheet.take(rows)
    batches = [column.batch for column in columns if column.batch and not column.row]
    taken = (Batch(sheet, batch.positions, batch.readings[:, rows]) for batch in batches)
    return _with_the_rest(sheet, [column for batch in taken for column in batch.columns()])


def _with_numbers(sheet: Sheet, text: list[int], blanks: Sequence[str]) -> list[int]:
    """Those of the columns that are not plainly words, to go by a sample."""
    filled = {at: cells for at in text if len(cells := sheet.cells[at].drop_nulls())}
    if not filled:
        return text
    samples = pl.concat([cells[(_SAMPLE * len(cells)).astype(np.uint32)] for cells in filled.values()])
    readings = read_cells(samples, blanks).reshape(len(filled), -1)
    worded = ~readings.numbers.any(axis=1) & (readings.words.mean(axis=1) > 0.5)
    spared = {at for at, words in zip(filled, worded, strict=True) if words}
    return [at for at in text if at not in spared]


def _with_the_rest(sheet: Sheet, read: list[Column]) -> list[Column]:
    """Every column in order: those that were read, those that are numbers already, and those of words."""
    if len(read) == len(sheet.cells):
        return read
    found = {column.position: column for column in read}
    no_numbers = np.broadcast_to(np.nan, sheet.height)

    def make(position: int) -> Column:
        cells = sheet.cells[position]
        if not (kind := cells.dtype).is_numeric():
            return Column(sheet, position, no_numbers, 0, cells.count(), False)
        values = (cells.cast(pl.Float64) if kind.is_decimal() else cells).to_numpy()
        return Column(sheet, position, values, cells.count(), 0, True)

    rest = [position for position in range(len(sheet.cells)) if position not in found]
    made = pool.run(make, rest) if sheet.height > CELLS_A_BATCH // 4 else map(make, rest)
    found.update(zip(rest, made, strict=True))
    return [found[position] for position in range(len(found))]
