"""The file argument and the options that say how to read it, for every command that takes a table."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import click

from fewer.cli import terminal
from fewer.io.blocks import Blocks
from fewer.io.names import listed
from fewer.io.table import Table
from fewer.limits import memory_bytes
lazy from fewer.rows.choose import on_workers

Command = Callable[..., None]
DEFAULT_MEMORY = 2 * 10**9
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


def grouped(command: Command, name: str, members: Mapping[str, Any], build: Callable[..., Any]) -> Command:
    """Add the options in `members`, and pass the command `build(**their values)` as `name`."""

    @wraps(command)
    def gathered(**given: Any) -> None:
        group = build(**{member: given.pop(member) for member in members})
        command(**{name: group}, **given)

    for option in reversed(list(members.values())):
        option(gathered)
    return gathered


def options(command: Command) -> Command:
    """Add the reading options, and pass them as one dictionary, `reading`, for `fewer.read(**reading)`."""
    return grouped(command, "reading", _OPTIONS, lambda columns, **rest: {"columns": columns or None, **rest})


def _bytes(context: click.Context, option: click.Parameter, text: str | None) -> int:
    if context.meta.get("scheduler"):  # only rows that stay on disk are read by the workers
        return 0
    if text is None:
        return min(memory_bytes() // 2, DEFAULT_MEMORY)
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt])i?b?", text.lower())):
        raise click.BadParameter("give a size with its unit, such as 500MB or 4GB.")
    return int(float(match[1]) * 1000 ** " kmgt".index(match[2]))


memory = click.option(
    "--memory", callback=_bytes, metavar="SIZE", help="Work from disk on data that needs more. Default: 2GB."
)


def _use_scheduler(context: click.Context, option: click.Parameter, address: str | None) -> None:
    if address:
        context.with_resource(on_workers(address))
        context.meta["scheduler"] = address


scheduler = click.option(
    "--scheduler",
    callback=_use_scheduler,
    is_eager=True,
    expose_value=False,
    metavar="ADDRESS",
    help="Fit on the workers of this Dask scheduler, which must see the file at the same path.",
)


def sentences(table: Table) -> list[str]:
    """What was read, and what was left out and why."""
    shape = f"{table.n_rows:,} rows and {len(table.columns):,} columns"
    said = [f"{table.source}: {shape}. Each sample is {table.row_is}.", *table.notes]
    if isinstance(table.X, Blocks):
        said.append("The rows need more than --memory, so they were read from disk in blocks.")
    if not table.is_array and (len(table.columns) <= 20 or not table.one_measurement):
        said.append(f"Used: {listed(table.columns, 20)}.")
    if table.label is not None:
        said.append(f"Label: {table.label}.")
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.ignored.items():
        by_reason.setdefault(
            f"{reason}, naming the rows" if name == table.name_column else reason, []
        ).append(name)
    return said + [
        f"Left out ({reason}): {listed(names, 20).removesuffix('.')}." for reason, names in by_reason.items()
    ]


def print_reading(table: Table, more: Sequence[str] = ()) -> None:
    for position, sentence in enumerate([*sentences(table), *more]):
        terminal.say(sentence, 2 if position else 0)


def reading_facts(table: Table) -> dict[str, Any]:
    """The keys of --json that every table command has, but for `scaled`."""
    return {"rows": table.n_rows, "columns": table.columns, "ignored": table.ignored, "label": table.label}
