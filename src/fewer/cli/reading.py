"""The file argument and the options that say how to read it, for every command that takes a table."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from fewer.cli import terminal
from fewer.io.names import listed
from fewer.io.table import Table

_OPTIONS = {
    "label": click.option("--label", metavar="COLUMN", help="The column that holds each row's known group."),
    "columns": click.option("--columns", multiple=True, metavar="A,B,C:F", help="Use only these columns."),
    "ignore": click.option("--ignore", multiple=True, metavar="A,B,C:F", help="Leave these columns out."),
    "sheet": click.option("--sheet", metavar="NAME", help="The sheet of a workbook, or array of an archive."),
    "transpose": click.option("--transpose", is_flag=True, help="Take the file's columns as rows."),
    "header": click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    "separator": click.option("--separator", metavar="CHARACTER", help="What stands between values."),
    "decimal": click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    "encoding": click.option("--encoding", default="utf-8-sig", help="The text's encoding, if not UTF-8."),
    "na": click.option("--na", multiple=True, metavar="WORD", help="A further word that means a blank."),
}


def options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the reading options, and pass them as one dictionary, `reading`, for `fewer.read(**reading)`."""

    @wraps(command)
    def gathered(**given: Any) -> None:
        reading = {name: given.pop(name) for name in _OPTIONS}
        command(reading=reading | {"columns": reading["columns"] or None}, **given)

    for option in reversed(_OPTIONS.values()):
        option(gathered)
    return gathered


def print_reading(table: Table) -> None:
    """Say what was read, and what was left out and why."""
    shape = f"{table.n_rows:,} rows and {len(table.columns):,} columns"
    terminal.say(f"{table.source}: {shape}. Each row is {table.row_is}.")
    for note in table.notes:
        terminal.say(note, 2)
    if not table.is_array and not table.one_measurement:
        terminal.say(f"Used: {listed(table.columns, 20)}.", 2)
    if table.label is not None:
        terminal.say(f"Label: {table.label}.", 2)
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.ignored.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        terminal.say(f"Left out ({reason}): {listed(names, 20)}.", 2)


def reading_facts(table: Table) -> dict[str, Any]:
    """The keys of --json that every table command has, but for `scaled`."""
    return {"rows": table.n_rows, "columns": table.columns, "ignored": table.ignored, "label": table.label}
