"""What the commands print. Text from users' files is shown as text, never as markup or escapes."""

import json
import math
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import click
import numpy as np
from rich.cells import cell_len, set_cell_size
lazy from rich.console import Console
lazy from rich.text import Text

from fewer.pages.parts import Grid, Section, cell
from fewer.progress import listening

WIDTH = 100
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_record: ContextVar[list[Section] | None] = ContextVar("record", default=None)


@contextmanager
def recorded() -> Iterator[list[Section]]:
    """Keep the headings, sentences and tables of the block for a page, and print none of them."""
    token = _record.set(sections := [Section("")])
    try:
        yield sections
    finally:
        _record.reset(token)


def safe(text: object) -> str:
    """The text with control characters spelt out, and with nothing that standard output cannot encode."""
    shown = _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def heading(text: str) -> None:
    if sections := _record.get():
        sections.append(Section(text))
        return
    click.echo("\n" + click.style(safe(text), bold=True))


def say(text: str, indent: int = 0) -> None:
    """Print a sentence or a few, wrapped where a person is reading."""
    if sections := _record.get():
        sections[-1].items.append(text)
        return
    line = " " * indent + safe(text)
    if sys.stdout.isatty():
        line = textwrap.fill(line, WIDTH, subsequent_indent=" " * (indent + 2), break_long_words=False)
    click.echo(line)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = (0,), widest: int = 60
) -> None:
    """Print aligned columns. Those in `left` are set to the left; floats are rounded."""
    if sections := _record.get():
        sections[-1].items.append(Grid(headers, list(rows), left))
        return
    grid = [[_cell(value, widest) for value in row] for row in [headers, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    for position, row in enumerate(grid):
        gaps = [" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)]
        cells = [row[at] + gap if at in left else gap + row[at] for at, gap in enumerate(gaps)]
        click.echo(
            click.style(
                f"  {'  '.join(cells)}".rstrip(), dim=True if position == 0 else None, reset=not position
            )
        )


def _cell(value: object, widest: int) -> str:
    text = safe(cell(value))
    return text if cell_len(text) <= widest else set_cell_size(text, widest - 3) + "..."


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "f" and not np.isfinite(value).all():
            return np.where(np.isfinite(value), value, None).tolist()  # type: ignore[call-overload]
        return value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(document: object) -> None:
    """Print one JSON document. Arrays become lists, and NaN and infinity become null."""
    click.echo(json.dumps(_plain(document), default=str))


@contextmanager
def progress() -> Iterator[None]:
    """Show the stages announced inside the block on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    with Console(stderr=True).status("") as status, listening(lambda stage: status.update(Text(safe(stage)))):
        yield
