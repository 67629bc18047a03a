"""One column of a sheet, and its cells as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fewer.arrays import Array
from fewer.io.sheet import Sheet
from fewer.io.spelling import Readings, read_cells
from fewer.kernels import pool

CELLS_A_BATCH = 1 << 20
SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Column:
    name: str
    cells: pl.Series
    readings: Readings | None
    """None unless the cells are text of which some may be numbers."""

    @cached_property
    def is_typed(self) -> bool:
        """Whether the file or its parser gave numbers, so that there is no spelling to judge."""
        return self.readings is None and self.cells.dtype.is_numeric()

    @cached_property
    def counts(self) -> tuple[int, int]:
        """How many cells are numbers, and how many are words."""
        if self.readings is not None:
            return int(np.count_nonzero(self.readings.numbers)), int(np.count_nonzero(self.readings.words))
        return (self.cells.count(), 0) if self.is_typed else (0, self.cells.count())

    @property
    def is_numeric(self) -> bool:
        return self.counts[0] > 0 and self.counts[0] >= self.counts[1]

    @cached_property
    def values(self) -> Array:
        """The numbers, with NaN elsewhere. A cell that reads two ways, as 1.234 does, has a point."""
        if self.readings is not None:
            return self.readings.either
        if not self.is_typed:
            return np.full(len(self.cells), np.nan)
        return (self.cells.cast(pl.Float64) if self.cells.dtype.is_decimal() else self.cells).to_numpy()

    @property
    def possible_values(self) -> list[Array]:
        """`values`, and the same under a decimal comma, for use before the mark is settled."""
        if self.readings is None:
            return [self.values]
        return [self.values, np.where(np.isnan(self.readings.comma), self.values, self.readings.comma)]

    @property
    def as_typed(self) -> pl.Series:
        """The cells, with null for an empty one."""
        all_numbers = self.readings is not None and self.counts[0] == len(self.cells)
        return self.cells if all_numbers or self.cells.dtype != pl.String else self.cells.replace("", None)

    def take(self, rows: Array) -> "Column":
        return Column(self.name, self.cells.gather(rows), self.readings and self.readings[rows])


def read_columns(sheet: Sheet, blanks: Sequence[str]) -> list[Column]:
    """Read the numbers out of a sheet's text, many columns at a time."""
    height = len(sheet.cells[0])
    text = [position for position, cells in enumerate(sheet.cells) if cells.dtype == pl.String]
    if height > 10 * SAMPLE_ROWS:  # spare long columns of plain words the search for numbers
        samples = {position: sheet.cells[position].drop_nulls() for position in text}
        step = {position: max(len(cells) // SAMPLE_ROWS, 1) for position, cells in samples.items()}
        text = [
            p
            for p in text
            if not len(samples[p]) or not read_cells(samples[p][:: step[p]], blanks).words.all()
        ]
    readings: dict[int, Readings] = {}

    def read_batch(span: slice) -> None:
        batch = read_cells(
            pl.concat([sheet.cells[position] for position in text[span]], rechunk=True), blanks
        )
        batch = batch.reshape(len(text[span]), height)
        readings.update({position: batch[row] for row, position in enumerate(text[span])})

    pool.run(read_batch, pool.spans(len(text), max(CELLS_A_BATCH // max(height, 1), 1)))
    named = enumerate(zip(sheet.names, sheet.cells, strict=True))
    return [Column(name, cells, readings.get(position)) for position, (name, cells) in named]
