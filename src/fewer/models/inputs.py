"""The columns that a model was fitted on, and how new rows are matched to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.blocks import Blocks
from fewer.io.names import Names, listed
from fewer.io.table import Table
from fewer.io.units import counted
lazy from fewer.io.frames import read_frame
lazy from fewer.io.read import read


@dataclass(frozen=True)
class Inputs:
    columns: tuple[str, ...] = ()
    named: bool = False
    """Whether `columns` are names, rather than positions."""
    categories: dict[str, Sequence[str]] = field(default_factory=dict)
    """As in `Table`: the last of `columns`."""
    file_width: int = 0
    """How many columns the file had. In another of that width, the same positions are taken."""

    @classmethod
    def of(cls, table: Table) -> Inputs:
        named = not table.is_array and not _are_positions(table.file_columns)
        width = len(table.columns) + len(table.ignored) + (table.label or "").isdigit()
        return cls(tuple(table.columns), named, dict(table.categories), width)

    @classmethod
    def numbered(cls, count: int) -> Inputs:
        return cls(tuple(map(str, range(count))), file_width=count)

    def read(self, path: str, **reading: Any) -> Table:
        """Read the model's columns from a file: by name where both have names, and else in order."""
        set_aside = [*reading.get("ignore", ()), *filter(None, [reading.get("label")])]
        reading["columns"] = reading.get("columns") or partial(self._choose, set_aside)
        return self.table_of(read(path, categorical=list(self.categories), **reading))

    def _choose(self, set_aside: list[str], names: Sequence[str]) -> list[int] | None:
        lookup, positional = Names(names), _are_positions(names)
        if self._goes_by_name(names):
            return self._by_name(lookup)
        if positional and not self.named and len(names) == self.file_width:
            return [int(column) for column in self.columns]
        refused = {lookup.get(name) for name in set_aside}
        rest = [position for position in range(len(names)) if position not in refused]
        return rest if len(rest) == len(self.columns) else None

    def _goes_by_name(self, names: Sequence[str]) -> bool:
        """A header such as 2, 0, 1 names the positions of a file that had 0, 1, 2."""
        return not _are_positions(names) and (self.named or set(self.columns) <= set(names))

    def _by_name(self, lookup: Names) -> list[int]:
        positions = [lookup.named(name) for name in self.columns]
        if missing := [repr(name) for name, at in zip(self.columns, positions, strict=True) if at is None]:
            raise InputError(
                f"The model needs {counted(len(missing), 'column')} that the data lacks:"
                f" {listed(missing, 20)}. The data has: {listed(lookup.names, 20)}."
            )
        return [position for position in positions if position is not None]

    def table_of(self, X: Any) -> Table:
        """Any rows as a table with the model's columns in the model's order."""
        if not self.columns:
            raise InputError("This model is not for rows of a table.")
        table = X if isinstance(X, Table) else self._from_memory(X)
        if not table.is_array and self._goes_by_name(table.file_columns):
            order = self._by_name(Names(table.columns))
            if order != list(range(len(table.columns))):
                table = replace(table, X=table.X[:, order], columns=[table.columns[at] for at in order])
        if table.X.shape[1] != len(self.columns):
            raise InputError(
                f"The model takes {len(self.columns):,} columns, and {table.source} has {table.X.shape[1]:,}."
                " Without names to match, they must be the same ones in the same order."
            )
        if self.named and table.columns[0] == "0" != self.columns[0]:
            table = replace(
                table, notes=[*table.notes, "The columns have no names, so they were taken in order."]
            )
        return self._recoded(table) if self.categories else table

    def _from_memory(self, X: Any) -> Table:
        if hasattr(X, "columns"):
            return read_frame(X, partial(self._choose, []), list(self.categories))
        if not isinstance(X, Blocks) and not hasattr(X, "tocsr"):
            X = np.atleast_2d(X)
            X = X if X.dtype.kind in "fiu" else X.astype(np.float64)
        return Table(X, self.columns, "the data", is_array=True)  # type: ignore[arg-type]

    def _recoded(self, table: Table) -> Table:
        """With each category numbered as in the model. One that it never saw counts as the average."""
        if len(table.categories) != len(self.categories):
            raise InputError(f"The model needs the categories {listed(list(self.categories))}, by name.")
        X, notes = table.X.copy(), list(table.notes)
        for at, (name, known) in enumerate(self.categories.items(), -len(self.categories)):
            found = table.categories[table.columns[at]]
            X[:, at] = _renumbered(X[:, at], found, known)
            if unseen := sorted(set(found) - set(known)):
                notes.append(f"New categories of {name}, taken as the average: {listed(unseen)}.")
        return replace(table, X=X, notes=notes)


def _are_positions(names: Sequence[str]) -> bool:
    return names[0] == "0" and all(map(str.isdecimal, names)) and list(names) == sorted(names, key=int)


def _renumbered(codes: Array, found: Sequence[str], known: Sequence[str]) -> Array:
    positions = {name: position for position, name in enumerate(known)}
    numbers = np.array([*(positions.get(name, -1) for name in found), np.nan])
    return numbers[np.nan_to_num(codes, nan=-1).astype(np.intp)]
