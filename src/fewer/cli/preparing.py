"""What `fewer pca` and `fewer cluster` share: their options, their start, and the head of their summary."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from fewer.analysis.base import Analysis
from fewer.analysis.variables import joined, own_variables
from fewer.arrays import Array
from fewer.cli import options as shared
from fewer.cli import reading, terminal
from fewer.errors import InputError
from fewer.io.atomic import check_writable
from fewer.io.blocks import Blocks
from fewer.io.names import Names, listed
from fewer.io.read import read
from fewer.io.table import Table
from fewer.pca.rules import RULES
from fewer.prepare.blanks import POLICIES, Blanks
from fewer.prepare.fit import Recipe


class ComponentCount(click.ParamType):
    name = "count|share|rule"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip().lower()
        if text in (*RULES, "auto"):
            return text
        if text.isdecimal() and int(text):
            return int(text)
        try:
            share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            share = 0
        if not 0 < share <= 1:
            self.fail(
                f"give a count (3), a share of the variance (0.8 or 80%), auto, or one of {', '.join(RULES)}."
            )
        return share


_RECIPE = {
    "scale": click.option(
        "--scale/--no-scale",
        default=None,
        help="Standardise the columns. Default: if their units may differ.",
    ),
    "missing": click.option(
        "--missing", type=click.Choice(POLICIES), default="mean", help="What to do with blanks."
    ),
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
    *(
        shared.report,
        shared.shape,
        reading.memory,
        shared.save,
        shared.force,
        shared.as_json,
        shared.seed,
        shared.threads,
    ),
]


def _recipe(log: Sequence[str], **others: Any) -> Recipe:
    return Recipe(log=[names for names in log if names] if log else None, **others)


def options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options. Those that say how to prepare the rows are passed as one `recipe`."""
    for option in reversed(_OTHERS):
        option(command)
    return reading.options(reading.grouped(command, "recipe", _RECIPE, _recipe))


def check_outputs(paths: Sequence[Path | None], *, force: bool) -> None:
    given = [path for path in paths if path]
    for path in given:
        check_writable(path, force=force)
    if len({path.resolve() for path in given}) < len(given):
        raise InputError("Two outputs have the same name. Give each its own.")


def check_workbook(path: Path | None) -> None:
    if path and path.suffix.lower() != ".xlsx":
        raise InputError(f"--tables writes a workbook, so {path} should end in .xlsx.")


def read_with_variables(
    file: str, given: dict[str, Any], supplementary: Sequence[str], meta: str | None, **more: Any
) -> tuple[Table, dict[str, Array]]:
    """The table, and the columns that describe its rows."""
    more["ignore"] = [*given["ignore"], *supplementary]
    table = read(file, **given | more)
    if supplementary and table.is_array and table.file_columns in ([], [table.label]):
        raise InputError(
            "--supplementary is for the columns of a table. For an array, use --label or --ignore."
        )
    variables = own_variables(table, supplementary)
    for position in Names(table.file_columns).find_all(supplementary):
        table.ignored[table.file_columns[position]] = "supplementary"
    if meta:
        described = read(meta, encoding=given["encoding"], columns=[], header=True)
        others, notes = joined(
            table, {name: described.variable(name) for name in described.file_columns}, meta
        )
        table.notes.extend(notes)
        variables |= others
    return table, variables


def about_blanks(blanks: Blanks, table: Table) -> list[str]:
    said = []
    if blanks.by_column:
        counts = listed([f"{name} ({count:,})" for name, count in blanks.by_column.items()], 20)
        value = "0" if blanks.policy == "zero" else f"the column's {blanks.policy}"
        said.append(f"Blanks filled with {value}: {counts}.")
    if blanks.usable is not None:
        rows = (~blanks.usable).nonzero()[0]
        places = listed([table.place(row) for row in rows[:5]]) + " and others" * (len(rows) > 5)
        which = "a blank" if blanks.policy == "drop" else "no values"
        said.append(f"No result for {len(rows):,} row{'s' * (len(rows) > 1)} with {which}: {places}.")
    return said


def sentences(found: Analysis) -> list[str]:
    """How the rows were prepared."""
    prepared = found.prepared
    scaling = f"Columns were {'standardised' if prepared.scaled else 'not scaled'}, {prepared.scale_reason}."
    return [*prepared.notes, *about_blanks(prepared.blanks, found.table), scaling]


def print_ending(advice: Sequence[str], written: Sequence[Path | None]) -> None:
    if advice:
        terminal.heading("Worth knowing")
    for sentence in advice:
        terminal.say(sentence, 2)
    if paths := [path for path in written if path]:
        click.echo()
        terminal.say(f"Wrote {listed(paths)}.")


def blank_facts(blanks: Blanks, table: Table) -> dict[str, Any]:
    return {
        "rows_analysed": table.n_rows - blanks.n_unusable,
        "missing": blanks.policy,
        "filled": blanks.by_column,
    }


def facts(found: Analysis) -> dict[str, Any]:
    """The keys of --json that both commands have."""
    prepared = found.prepared
    return {
        **reading.reading_facts(found.table),
        **blank_facts(prepared.blanks, found.table),
        "scaled": prepared.scaled,
        "streamed": isinstance(found.table.X, Blocks),
        "notes": found.table.notes + prepared.notes,
        "advice": found.advice,
    }
