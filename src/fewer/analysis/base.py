"""What the analyses of a table share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.blocks import Blocks
from fewer.io.table import Table
from fewer.models.inputs import Inputs
from fewer.models.model import Model
from fewer.prepare.blanks import Blanks, find_blanks
from fewer.prepare.fit import Prepared


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """Arrays with an entry for each row cover the rows that were analysed: `usable` picks those."""

    prepared: Prepared
    variables: dict[str, Array]
    """What describes the rows and was not analysed: the label, other columns, and those of --meta."""
    advice: list[str]
    """What the user should know or try, as sentences."""

    @property
    def table(self) -> Table:
        return self.prepared.table

    @property
    def row_names(self) -> list[str] | None:
        names, usable = self.table.row_names, self.prepared.blanks.usable
        if names is None or usable is None:
            return names
        return [name for name, used in zip(names, usable, strict=True) if used]

    def in_table(self, rows: Array) -> list[int]:
        """The table's positions for positions among the analysed rows."""
        usable = self.prepared.blanks.usable
        return (rows if usable is None else usable.nonzero()[0][rows]).tolist()

    def model_with(self, *last_steps: Any) -> Model:
        return Model((*self.prepared.steps, *last_steps), Inputs.of(self.table), self.prepared.recipe.missing)


def _begins_with_blanks(X: Blocks) -> bool:
    return not np.isfinite(X.read(0)).all()


def with_blanks[Result](table: Table, policy: str, analyse: Callable[[Blanks], Result]) -> Result:
    """Run an analysis. On disk a search for blanks costs a pass, so it waits until one is met."""
    if not isinstance(table.X, Blocks) or _begins_with_blanks(table.X):
        return analyse(find_blanks(table, policy))
    try:
        return analyse(Blanks(policy, {}))
    except InputError:
        blanks = find_blanks(table, policy)
        if not blanks.by_column and blanks.usable is None:
            raise
        return analyse(blanks)
