"""What the user said about how to read a file. `fewer.read` explains each field."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fewer.io.names import Names, Wanted


@dataclass(frozen=True)
class Request:
    label: str | int | None = None
    columns: Wanted | Callable[[Sequence[str]], Wanted | None] | None = None
    ignore: Wanted = ()
    categorical: Wanted = ()
    sheet: str | int | None = None
    transpose: bool = False
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    na: Sequence[str] = ()
    memory: int | None = None

    @property
    def can_stream(self) -> bool:
        """Transposing, and finding the categories, need all the rows at once."""
        return not self.transpose and not self.categorical

    def asked_for(self, names: Names) -> list[int] | None:
        """The positions of the only columns to use, or None to leave that to the reader."""
        wanted = self.columns(names.names) if callable(self.columns) else self.columns
        return None if wanted is None else names.find_all(wanted)
