"""The file and the options that `fewer pca` and `fewer cluster` share, and how either begins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from fewer.analysis.variables import joined, own_variables
from fewer.arrays import Array
from fewer.cli import options as shared
from fewer.cli import preparing, reading
from fewer.errors import InputError
from fewer.io.atomic import check_outputs
from fewer.io.read import read
from fewer.io.shapes import checked_shape
from fewer.io.table import Table
from fewer.io.write import check_format
from fewer.prepare.fit import Recipe

_RECIPE = {
    "scale": preparing.scale,
    "missing": preparing.missing,
    "normalize": click.option(
        "--normalize",
        type=click.Choice(["total", "length"]),
        help="Give every row the same total, or length.",
    ),
    "log": click.option(
        "--log",
        multiple=True,
        is_flag=False,
        flag_value="",
        metavar="[COLUMNS]",
        help="Take log(1 + x) of these columns, or of all that are never negative.",
    ),
    "top_variable": click.option(
        "--top-variable", type=click.IntRange(min=1), metavar="N", help="Keep the N columns that vary most."
    ),
}
_OTHERS = [
    shared.output,
    click.option(
        "--categorical", multiple=True, metavar="COLUMNS", help="Analyse these columns as categories."
    ),
    click.option(
        "--supplementary", multiple=True, metavar="COLUMNS", help="Describe these, and do not analyse them."
    ),
    click.option(
        "--meta", metavar="FILE", help="A second table that describes the rows, joined by their names."
    ),
    click.option(
        "--tables", type=shared.OUTPUT_FILE, help="Write the findings as the sheets of an .xlsx file."
    ),
    shared.report,
    shared.shape,
    reading.memory,
    reading.scheduler,
    shared.save,
    shared.force,
    shared.as_json,
    shared.seed,
    shared.threads,
    shared.device,
]


def _recipe(log: Sequence[str], **others: Any) -> Recipe:
    return Recipe(log=[names for names in log if names] if log else None, **others)


def options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the file and the shared options, which reach the command as the fields of a `TableJob`."""
    for option in reversed([click.argument("file"), *_OTHERS]):
        option(command)
    return reading.options(reading.grouped(command, "recipe", _RECIPE, _recipe))


@dataclass(frozen=True)
class TableJob:
    file: str
    reading: dict[str, Any]
    recipe: Recipe
    categorical: Sequence[str]
    supplementary: Sequence[str]
    meta: str | None
    output: Path | None
    tables: Path | None
    report: Path | None
    shape: tuple[int, ...] | None
    memory: int
    save: Path | None
    force: bool
    as_json: bool
    seed: int
    device: str
    reconstruct: Path | None = None

    @property
    def written(self) -> list[Path | None]:
        return [self.output, self.reconstruct, self.tables, self.report, self.save]

    def begin(self) -> tuple[Table, dict[str, Array]]:
        """Check the outputs, and return the table and the columns that describe its rows."""
        check_outputs(self.written, force=self.force, taken=[self.file, self.meta])
        if self.tables and self.tables.suffix.lower() != ".xlsx":
            raise InputError(f"--tables writes a workbook, so {self.tables} should end in .xlsx.")
        row_files = [path for path in (self.output, self.reconstruct) if path]
        for path in row_files:
            check_format(path)
        given: dict[str, Any] = self.reading | {"ignore": [*self.reading["ignore"], *self.supplementary]}
        table = read(self.file, categorical=self.categorical, memory=self.memory, **given)
        for path in row_files:
            check_format(path, table.n_rows)
        if self.shape:
            checked_shape(self.shape, len(table.columns))
        return table, self._variables(table)

    def _variables(self, table: Table) -> dict[str, Array]:
        if self.supplementary and table.is_bare_array:
            raise InputError(
                "--supplementary is for the columns of a table. For an array, use --label or --ignore."
            )
        variables = own_variables(table, self.supplementary)
        table.ignored.update(dict.fromkeys(table.find_all(self.supplementary), "supplementary"))
        if self.meta:
            others, notes = joined(
                table, read(self.meta, encoding=self.reading["encoding"], columns=[], header=True)
            )
            table.notes.extend(notes)
            variables |= others
        return variables
