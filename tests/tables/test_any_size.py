"""Short, long and streamed text are parsed in different ways, which must not show in the result."""

import random

import numpy as np
import pytest

import fewer
from fewer.io import blocks, column, head, text

HEIGHT = 400
CELLS = {
    "size": lambda draw: f"{draw.gauss(0, 9):.2f}",
    "weight": lambda draw: f"{draw.uniform(1, 99):.3f}",
    "count": lambda draw: str(draw.randint(100, 999)),
    "kind": lambda draw: draw.choice(["None", "unknown", "-", "Zürich"]),
    "name": lambda draw: f"n{draw.getrandbits(40)}",
}
NUMBERS, NAMED = ["size", "weight", "count"], ["name", "size", "weight", "kind", "count"]


def grid(names):
    draw = random.Random(0)
    return [[CELLS[name](draw) for name in names] for _ in range(HEIGHT)]


def sums(rows, label):
    return [
        f"{sum(map(float, cells)):.2f}" if cells[0][-1].isdigit() and cells[0][0] != "n" else label
        for cells in zip(*rows, strict=True)
    ]


def changed(row, at, cell):
    return [*row[:at], cell, *row[at + 1 :]]


# Each puts something in the place of a row, past those that decide how the file is parsed.
TWISTS = {
    "nothing": lambda row: [row],
    "blank line": lambda row: [[], row],
    "line of spaces": lambda row: [["  "], row],
    "empty row": lambda row: [[""] * len(row), row],
    "row of NA": lambda row: [["NA"] * len(row), row],
    "remark": lambda row: [["# checked", "twice"], row],
    "short row": lambda row: [row[:2]],
    "long row": lambda row: [[*row, "7"]],
    "blank": lambda row: [changed(row, 1, "n/a")],
    "word": lambda row: [changed(row, 1, "oops")],
    "fraction": lambda row: [changed(row, len(row) - 1, "1.5")],
    "line break": lambda row: [changed(row, 0, '"1\n"'), [], changed(row, len(row) - 1, "NA")],
    "stray quotes": lambda row: [changed(row, len(row) - 2, '5"'), changed(row, len(row) - 2, '3"')],
}


def outcome(read_text, rows, separator=",", **options):
    try:
        table = read_text("".join(separator.join(row) + "\n" for row in rows), **options)
    except fewer.InputError as error:
        return str(error)
    X = blocks.gathered(table.X) if options.get("memory") else table.X
    carried = table.cells(table.file_columns).collect().rows()
    return str(X.tolist()), table.columns, table.ignored, table.lines.tolist(), carried


@pytest.fixture
def as_long(monkeypatch):
    def shrink():
        monkeypatch.setattr(text, "LARGE_BYTES", 0)
        monkeypatch.setattr(column, "LONG_COLUMN", 20)
        monkeypatch.setattr(text, "HEAD_BYTES", 1000)
        monkeypatch.setattr(head, "HEAD_BYTES", 1000)

    return shrink


@pytest.mark.parametrize("separator", ", ")
@pytest.mark.parametrize("names", [NUMBERS, NAMED])
@pytest.mark.parametrize("twist", TWISTS)
def test_an_odd_line_means_the_same_at_any_size(read_text, as_long, twist, names, separator):
    rows = grid(names)
    files = [[names, *rows[:at], *TWISTS[twist](rows[at]), *rows[at + 1 :]] for at in (300, HEIGHT - 1)]
    short = [outcome(read_text, file, separator) for file in files]
    as_long()
    for memory in None, 1000:
        assert [outcome(read_text, file, separator, memory=memory) for file in files] == short


def test_a_blank_line_among_numbers_is_no_row(read_text, as_long):
    as_long()
    rows = grid(NUMBERS)
    X, _, _, lines, _ = outcome(read_text, [NUMBERS, *rows[:300], [], *rows[300:]])
    assert str(np.array(rows, float).tolist()) == X and lines[299:301] == [301, 303]


def test_late_evidence_counts_as_early_evidence_does(read_text, as_long):
    as_long()
    rows = grid(NUMBERS)
    rows[300][2] = "042"
    assert outcome(read_text, [NUMBERS, *rows])[2] == {"count": "codes with leading zeros"}
    rows = [[weight, "$3", count] for _, weight, count in grid(NUMBERS)]
    rows[300][1] = '"$1,5"'
    assert read_text("\n".join(map(",".join, [NUMBERS, *rows]))).X[0, 0] == int(rows[0][0].replace(".", ""))


def test_no_row_is_lost_or_gained_where_pieces_meet(read_text, as_long):
    rows = grid(NAMED)
    groups = [rows[start : start + 7] for start in range(0, HEIGHT, 7)]
    files = {
        "subtotals": [row for group in groups for row in (*group, sums(group, "Subtotal"))],
        "total on top": [sums(rows, "Total"), *rows],
        "total with no label": [*rows, sums(rows, "")],
        "rows like footers": [*([f"{row[0]}:", row[1], "", "", ""] for row in rows[:-1]), rows[-1]],
        "column blank at first": [changed(row, 2, "") if at < 300 else row for at, row in enumerate(rows)],
    }
    files["rows like footers"][0] = rows[0]
    short = {name: outcome(read_text, [NAMED, *file]) for name, file in files.items()}
    assert {(len(found[1]), len(found[3])) for found in short.values()} == {(3, HEIGHT)}
    as_long()
    for name, file in files.items():
        assert outcome(read_text, [NAMED, *file], memory=1000) == short[name], name


def test_a_long_preamble_does_not_pass_for_the_table(read_text):
    preamble = [["Year", "2024"], *[["A line of the preamble"]] * 30]
    X, columns, *_ = outcome(read_text, [*preamble, NUMBERS, *grid(NUMBERS)])
    assert (X, columns) == (str(np.array(grid(NUMBERS), float).tolist()), NUMBERS)
