"""Column names: making them distinct, and finding the ones that a user asks for."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from fewer.errors import InputError

Wanted = str | int | Iterable[str | int]
FEW_COLUMNS = 30


def folded(name: str) -> str:
    """A name without the differences that people do not mean: letter case, spacing and width."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with " (2)", " (3)", … after each that repeats one before it or one in `taken`."""
    counts = dict.fromkeys(taken, 1)
    result = []
    for name in names:
        unique = name
        while unique in counts:
            counts[name] += 1
            unique = f"{name} ({counts[name]})"
        counts[unique] = 1
        result.append(unique)
    return result


def listed(names: Sequence[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(str(name) for name in names[:most]) + more


def are_telling(columns: Sequence[str]) -> bool:
    """Whether it says anything to name a column. Which of many numbered dimensions is high does not."""
    if len(columns) <= FEW_COLUMNS:
        return True
    numbers = re.sub(r"[^0-9\0]+", "", "\0".join(columns)).split("\0")
    first = int(numbers[0].lstrip("0") == "1")
    return any(number.lstrip("0") != str(at).lstrip("0") for at, number in enumerate(numbers, first))


class Names:
    """Looks columns up by name, whatever the letter case, or by position from 0."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: position for position, name in enumerate(names)}
        self._folded: dict[str, list[int]] = {}

    def named(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        if not self._folded:
            for position, known in enumerate(self.names):
                self._folded.setdefault(folded(known), []).append(position)
        matches = self._folded.get(folded(name), [])
        if len(matches) > 1:
            options = listed([repr(self.names[position]) for position in matches])
            raise InputError(f"{name!r} could be any of the columns {options}. Spell it as the file does.")
        return matches[0] if matches else None

    def get(self, wanted: str | int) -> int | None:
        if isinstance(wanted, str) and (position := self.named(wanted)) is not None:
            return position
        if type(wanted) is int or re.fullmatch(r"-?\d{1,9}", str(wanted).strip()):
            count = len(self.names)
            return int(wanted) % count if -count <= int(wanted) < count else None
        return None

    def find(self, wanted: str | int) -> int:
        if (position := self.get(wanted)) is not None:
            return position
        spellings = {folded(name): name for name in self.names}
        close = difflib.get_close_matches(folded(str(wanted)), spellings, n=1)
        hint = (
            f"Did you mean {spellings[close[0]]!r}?"
            if close
            else f"Give a position from 0, or one of: {listed(self.names, 20)}."
        )
        raise InputError(f"There is no column {wanted!r}. {hint}")

    def find_all(self, wanted: Wanted) -> list[int]:
        """Positions from names, positions, lists such as "a,b" and ranges such as "a:c", ends included."""
        positions: list[int] = []
        for item in [wanted] if isinstance(wanted, str | int) else wanted:
            if not isinstance(item, str) or self.get(item) is not None:
                positions.append(self.find(item))
            elif "," in item:
                positions += self.find_all([part for part in item.split(",") if part.strip()])
            elif item.count(":") == 1:
                first, last = sorted(self.find(end) for end in item.split(":"))
                positions += range(first, last + 1)
            else:
                positions.append(self.find(item))
        return list(dict.fromkeys(positions))


def find_column(names: Sequence[str], wanted: str | int) -> int:
    """The position of one column, or an error that suggests the nearest name."""
    return Names(names).find(wanted)
