"""What the user said about how to read a file. `fewer.read` explains each field."""

from collections.abc import Sequence
from dataclasses import dataclass

from fewer.io.names import Wanted


@dataclass(frozen=True)
class Request:
    label: str | int | None = None
    columns: Wanted | None = None
    ignore: Wanted = ()
    sheet: str | int | None = None
    transpose: bool = False
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    na: Sequence[str] = ()
