"""What the commands that take a table share: the options that prepare its rows, and the account of that."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fewer.analysis.base import Analysis
from fewer.cli import reading, terminal
from fewer.io.blocks import Blocks
from fewer.io.names import listed
from fewer.io.table import Table
from fewer.io.units import counted
from fewer.pca.rules import RULES
from fewer.prepare.blanks import POLICIES, Blanks

NO_OUTPUT = (
    "Nothing was written. -o FILE.xlsx gives each row's result, and --report FILE.html gives pictures."
)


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


scale = click.option(
    "--scale/--no-scale", default=None, help="Standardise the columns. Default: if their units may differ."
)
missing = click.option(
    "--missing", type=click.Choice(POLICIES), default="mean", help="What to do with blanks."
)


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
        said.append(f"No result for {counted(len(rows), 'row')} with {which}: {places}.")
    return said


def sentences(found: Analysis) -> list[str]:
    """How the rows were prepared."""
    prepared = found.prepared
    scaling = f"Columns were {'standardised' if prepared.scaled else 'not scaled'}, {prepared.scale_reason}."
    return [*prepared.notes, *about_blanks(prepared.blanks, found.table), scaling]


def print_ending(advice: Sequence[str], written: Sequence[Path | None], otherwise: str = "") -> None:
    if advice:
        terminal.heading("Worth knowing")
    for sentence in advice:
        terminal.say(sentence, 2)
    paths = [path for path in written if path]
    if last := f"Wrote {listed(paths)}." if paths else otherwise:
        click.echo()
        terminal.say(last)


def blank_facts(blanks: Blanks, table: Table) -> dict[str, Any]:
    return {
        "rows_analysed": table.n_rows - blanks.n_unusable,
        "missing": blanks.policy,
        "filled": blanks.by_column,
    }


def facts(found: Analysis) -> dict[str, Any]:
    """The keys of --json that `fewer pca` and `fewer cluster` both have."""
    prepared = found.prepared
    return {
        **reading.reading_facts(found.table),
        **blank_facts(prepared.blanks, found.table),
        "scaled": prepared.scaled,
        "streamed": isinstance(found.table.X, Blocks),
        "notes": found.table.notes + prepared.notes,
        "advice": found.advice,
    }
