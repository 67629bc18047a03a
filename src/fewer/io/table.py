"""What `fewer.read` returns: the numbers in a file, and an account of everything else in it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

lazy import polars as pl

from fewer.arrays import Array
from fewer.io.names import Names, Wanted
lazy from fewer.io.spelling import tidy_text
lazy from fewer.io.values import as_variable

# A dataclass evaluates its annotations, which would load Polars, but not the aliases in them.
type Cells = Callable[[Sequence[str]], pl.LazyFrame]

MANY_NUMBERED_COLUMNS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The rows of a file, in the file's order."""

    X: Any
    """Rows × columns, with NaN for blanks: a NumPy array, a SciPy sparse matrix, or `Blocks`."""
    columns: list[str]
    """The name of each column of `X`. Where the file has no names, they are positions: "0", "1", …"""
    source: str
    """The file's name, for messages."""
    y: Array | None = None
    """The label column: numbers with NaN for blanks, or text with "" for blanks."""
    label: str | None = None
    ignored: dict[str, str] = field(default_factory=dict)
    """Why each column that is neither in `X` nor the label was left out."""
    categories: dict[str, list[str]] = field(default_factory=dict)
    """The last columns of `X`, if any were asked for as categories, with the one that each number means."""
    name_column: str | None = None
    """The first column that names the rows."""
    notes: list[str] = field(default_factory=list)
    """What the reader decided about the layout, as sentences."""
    is_array: bool = False
    """Whether `X` was stored as one array, rather than as columns that have units of their own."""
    row_is: str = "a row of the file"
    lines: Array | None = None
    """The line or sheet row, from 1, on which each row stands."""
    decimal_marks: frozenset[str] = frozenset()
    """Those that the file's numbers show."""
    file_columns: list[str] = field(default_factory=list)
    """The columns that `cells` can give, in the file's order."""
    header: list[str] | None = None
    """`file_columns` with the empty margins among them, which count in a column's position."""
    cells: Cells | None = None
    """Gives the named columns as they were typed."""

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def not_analysed(self) -> list[str]:
        """The file's columns that are not in `X`."""
        analysed = set() if self.is_array else set(self.columns)
        return [name for name in self.file_columns if name not in analysed]

    @property
    def is_bare_array(self) -> bool:
        """Whether the file has nothing beside its array but, perhaps, a label."""
        return self.is_array and self.file_columns in ([], [self.label])

    @cached_property
    def row_names(self) -> list[str] | None:
        """The name of each row, if a column names them."""
        return None if self.name_column is None else self.text(self.name_column).tolist()

    @property
    def one_measurement(self) -> str | None:
        """Why the columns are plainly one measurement repeated, or None if their units may differ."""
        if self.is_array:
            return "the file is one array"
        if len(self.columns) > self.n_rows:
            return "there are more columns than rows"
        stems = Counter(re.sub(r"[\d.]+", "", name) for name in self.columns if re.search(r"\d", name))
        numbered = max(stems.values(), default=0)
        if numbered >= max(MANY_NUMBERED_COLUMNS, 0.9 * len(self.columns)):
            return f"{numbered:,} columns are unnamed or numbered"
        return None

    def names_of(self, rows: Sequence[int]) -> list[str]:
        """What to call a few rows: their names, or else their places."""
        if self.name_column is None or self.cells is None:
            return [self.place(row) for row in rows]
        names = self.cells([self.name_column]).select(pl.first().gather(rows)).collect().to_series()
        return [self.place(row) if name is None else str(name) for row, name in zip(rows, names, strict=True)]

    def find_all(self, wanted: Wanted) -> list[str]:
        """Those of `file_columns` that the user means by these names, positions, lists and ranges."""
        lookup, known = Names(self.header or self.file_columns), set(self.file_columns)
        return [lookup.names[at] for at in lookup.find_all(wanted) if lookup.names[at] in known]

    def text(self, column: str | int) -> Array:
        """Any column of the file as an array of text, with "" for blanks."""
        return tidy_text(self._cells_of(column))

    def variable(self, column: str | int) -> Array:
        """Any column of the file in the form of `y`: as numbers if it holds quantities, or else as text."""
        return as_variable(self._cells_of(column))

    def count_distinct(self, column: str | int) -> int:
        """How many different cells a column has, roughly if there are very many."""
        cells = self._cells_of(column)
        at_first = cells.head(10_000).n_unique()
        return at_first if at_first > 1000 else cells.n_unique()

    def _cells_of(self, column: str | int) -> pl.Series:
        assert self.cells is not None
        lookup = Names(self.header or self.file_columns)
        return self.cells([lookup.names[lookup.find(column)]]).collect().to_series()

    def place(self, row: int) -> str:
        """Where a row is, in words that lead the user to it."""
        return f"row {row} (counting from 0)" if self.lines is None else f"line {self.lines[row]}"

    def __repr__(self) -> str:
        label = "" if self.label is None else f", label {self.label!r}"
        shape = f"{self.n_rows:,} rows × {len(self.columns):,} columns"
        return f"<Table {self.source!r}: {shape}{label}, {len(self.ignored)} left out>"
