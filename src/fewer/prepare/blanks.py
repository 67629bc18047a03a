"""Finding a table's blanks, and the rows that they leave without a result."""

from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.blocks import each_block
from fewer.io.table import Table

POLICIES = ("mean", "median", "zero", "drop", "error")


@dataclass(frozen=True)
class Blanks:
    policy: str
    by_column: dict[str, int]
    """The blanks in each column that has any, among the rows that get a result."""
    by_row: Array | None = None
    """The same for each row. None if there are none."""
    usable: Array | None = None
    """Whether each row gets a result. None if all do."""

    @property
    def n_unusable(self) -> int:
        return 0 if self.usable is None else len(self.usable) - int(np.count_nonzero(self.usable))


def find_blanks(table: Table, policy: str) -> Blanks:
    """Count the blanks. Infinity is refused, and so is a blank if the policy is "error"."""
    if table.X.dtype.kind != "f" or hasattr(table.X, "tocsr"):
        return Blanks(policy, {})
    width = len(table.columns)
    limit = 1 if policy == "drop" else width

    def count(block: Array, span: slice) -> tuple[slice, Array, Array] | None:
        if np.isfinite(block).all():
            return None
        blank = np.isnan(block)
        for row, column in np.argwhere(~np.isfinite(block) if policy == "error" else np.isinf(block))[:1]:
            found = (
                "a blank. Fill it, or choose another --missing"
                if blank[row, column]
                else "infinity. Correct it"
            )
            place = f"column {table.columns[column]!r} on {table.place(span.start + row)}"
            raise InputError(f"{table.source}: {place} holds {found}.")
        by_row = blank.sum(axis=1)
        return span, by_row.astype(np.int32), blank[by_row < limit].sum(axis=0)

    if not (found := [part for part in each_block(table.X, count) if part]):
        return Blanks(policy, {})
    by_row = np.zeros(table.n_rows, np.int32)
    for span, counts, _ in found:
        by_row[span] = counts
    usable = by_row < limit
    by_row[~usable] = 0
    totals = zip(table.columns, np.sum([part[2] for part in found], axis=0).tolist(), strict=True)
    by_column = {name: total for name, total in totals if total}
    return Blanks(policy, by_column, by_row if by_column else None, None if usable.all() else usable)
