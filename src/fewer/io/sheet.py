"""A file's cells under their column names, before any judgement of what they hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest

import numpy as np
import polars as pl

from fewer.arrays import Array


class Strip:
    """Columns as one series, end to end. A call to Polars costs as much as reading a thousand cells."""

    def __init__(self, cells: pl.Series, width: int) -> None:
        self.cells, self._width, self._height = cells, width, len(cells) // width

    @classmethod
    def of_rows(cls, cells: pl.Series, width: int) -> Strip:
        """From cells that run row after row."""
        return cls(cells[np.arange(len(cells), dtype=np.uint32).reshape(-1, width).T.ravel()], width)

    def __len__(self) -> int:
        return self._width

    def __getitem__(self, position: int) -> pl.Series:
        return self.run(position, 1)

    def __iter__(self) -> Iterator[pl.Series]:
        return map(self.__getitem__, range(self._width))

    def run(self, first: int, count: int) -> pl.Series:
        return self.cells.slice(first * self._height, count * self._height)

    def take(self, rows: Array) -> Strip:
        return Strip(self.cells[(np.arange(self._width)[:, None] * self._height + rows).ravel()], self._width)


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    cells: list[pl.Series] | Strip
    """Text, or in a list also numbers, where the format or the parser is sure of them."""
    lines: Array | None = None
    """The line or sheet row of each row, from 1."""
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    marks: frozenset[str] = frozenset()
    """The decimal marks seen in columns that are numbers already."""
    retype: Callable[[], pl.LazyFrame] | None = None
    """Gives every column as it was typed, where `cells` has parsed some of them."""
    all_data: bool = False
    """Whether every row is data, as in a format that people do not type titles and totals into."""
    earlier: Mapping[str, float] = field(default_factory=dict)
    """For a later piece of a long file, the sum of each column in the pieces before."""
    continues: bool = False
    """Whether another piece follows."""

    @property
    def height(self) -> int:
        return len(self.cells[0]) if len(self.cells) else 0

    def joined(self, positions: Sequence[int]) -> pl.Series:
        """Some columns of text, in rising order, end to end."""
        if isinstance(self.cells, Strip) and positions[-1] - positions[0] < len(positions):
            return self.cells.run(positions[0], len(positions))
        return pl.concat([self.cells[position] for position in positions])

    def take(self, rows: Array) -> Sheet:
        """Only these rows, which are in rising order."""
        cells, retype = self.cells, self.retype
        dropped = np.delete(np.arange(self.height), rows).tolist()
        return replace(
            self,
            cells=cells.take(rows) if isinstance(cells, Strip) else [column[rows] for column in cells],
            lines=None if self.lines is None else self.lines[rows],
            retype=retype and (lambda: retype().filter(~pl.int_range(pl.len()).is_in(dropped))),
        )


def by_column(rows: Sequence[Sequence[str | None]], width: int) -> pl.Series:
    """The first `width` cells of each row, column after column, with null beyond a short row's end."""
    cells = list(chain.from_iterable(zip_longest(*(row[:width] for row in rows))))
    return pl.Series(cells + [None] * (width * len(rows) - len(cells)), dtype=pl.String)
