"""A file's cells under their column names, before any judgement of what they hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest

import polars as pl

from fewer.arrays import Array


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    cells: list[pl.Series]
    """One series a column: text, or numbers where the format or the parser is sure of them."""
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


def cut(cells: pl.Series, count: int) -> list[pl.Series]:
    """Cut a series into `count` columns. On wide tables one long series is far quicker than many."""
    height = len(cells) // max(count, 1)
    return [cells.slice(column * height, height) for column in range(count)]


def by_column(rows: Sequence[Sequence[str | None]], width: int) -> pl.Series:
    """The first `width` cells of each row, column after column, with null beyond a short row's end."""
    columns = list(zip_longest(*rows))[:width]
    cells = pl.Series(list(chain.from_iterable(columns)), dtype=pl.String)
    return cells.extend_constant(None, (width - len(columns)) * len(rows))
