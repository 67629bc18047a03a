"""What the first lines of delimited text show: its separator, its names, and where its data starts."""

from dataclasses import dataclass
from mmap import mmap

from fewer.errors import InputError
from fewer.io import dialect
from fewer.io.header import column_names, find_layout
from fewer.io.request import Request
from fewer.io.sheet import Sheet

HEAD_BYTES = 1 << 16
FEW_LINES = 12


@dataclass(frozen=True)
class Head:
    empty: Sheet
    """The names and the notes, with no cells."""
    separator: str
    first_line: int
    """That of the first row of data, from 1."""
    rows: list[list[str]]
    """A sample of the rows of data."""
    text: str
    """The lines that were judged."""
    estimated_rows: int


def find_head(data: bytes | mmap, request: Request) -> Head:
    """Judge a few lines from the top and a few from further on, or else, if the top is unusual, many."""
    end = 0
    for _ in range(FEW_LINES):
        end = line_end(data, end)
    text = dialect.decoded(data[: line_end(data, max(end - 1, HEAD_BYTES))])
    if "\0" in text[:4]:
        raise InputError("The file is not UTF-8 text. If it is text, name its --encoding, such as utf-16-le.")
    lines = text.split("\n")
    estimated_rows = len(data) * (len(lines) - (not lines[-1])) // max(len(text), 1)
    if (step := (len(lines) - FEW_LINES) // (FEW_LINES + 1)) > 0:
        sample = lines[:FEW_LINES] + lines[FEW_LINES + step - 1 :: step][:FEW_LINES]
        whole_records = not any(line.count('"') % 2 for line in sample)
        if whole_records and (head := _judged("\n".join(sample), request, estimated_rows, sampled=True)):
            return head
    head = _judged(text, request, estimated_rows, sampled=False)
    assert head is not None
    return head


def _judged(text: str, request: Request, estimated_rows: int, *, sampled: bool) -> Head | None:
    """None for a sample whose unbroken first lines do not end in a run of data."""
    separator = request.separator or dialect.find_separator(text)
    records = list(dialect.records(text, separator, strict=False))
    if not any(cell.strip() for _, row in records for cell in row):
        if sampled:
            return None
        raise InputError("The file is empty.")
    lines, rows = [line for line, _ in records], [row for _, row in records]
    if separator == " ":
        usual = dialect.usual_width(rows[len(rows) // 2 :])
        rows = [dialect.with_name_joined(row, usual) for row in rows]
    layout = find_layout(rows, lines, request)
    unbroken = sum(line <= FEW_LINES for line in lines)
    if sampled and not layout.start + 4 <= unbroken <= layout.stop:
        return None
    if not (body := rows[layout.start :]):
        raise InputError("The file has a header and no rows of data.")
    header = None if layout.header is None else dialect.aligned(rows[layout.header], body, separator)
    names = column_names(header, dialect.usual_width(body) if header is None else len(header))
    empty = Sheet(names, [], notes=layout.notes, separator=separator)
    return Head(empty, separator, lines[layout.start], body, text, estimated_rows)


def line_end(data: bytes | mmap, position: int) -> int:
    return data.find(b"\n", position) + 1 or len(data)
