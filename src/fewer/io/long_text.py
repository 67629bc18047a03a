"""Text too long for memory: parsed once, a piece at a time, into blocks of numbers on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
import polars as pl

from fewer.io.blocks import fits
from fewer.io.reasons import EMPTY, NOT_ASKED
from fewer.io.request import Request
from fewer.io.scratch import Spill, scratch_array
from fewer.io.table import Table
from fewer.io.tabulate import tabulate
from fewer.io.text import TextFile
from fewer.progress import announce

PIECE_BYTES = 32 << 20


def text_table(text: TextFile, request: Request, name: str) -> Table:
    n_rows, n_columns = text.estimated_shape
    if fits((n_rows, n_columns), np.float64, request.memory) or not request.can_stream or n_rows < n_columns:
        return tabulate(text.whole(), request, name)

    def tables() -> Iterator[Table]:
        """The first piece decides the columns and the decimal mark for all."""
        sheets = text.pieces(min(PIECE_BYTES, request.memory // 16 if request.memory else PIECE_BYTES))
        first = piece = tabulate(next(sheets), request, name)
        sums = np.zeros(len(first.columns))
        yield first
        for sheet in sheets:
            sums += np.nansum(piece.X, axis=0)
            earlier = dict(zip(first.columns, sums.tolist(), strict=True))
            sheet = replace(sheet, marks=sheet.marks | first.decimal_marks, earlier=earlier)
            yield (piece := tabulate(sheet, replace(request, columns=first.columns), name))

    spill, pieces = Spill(), tables()
    first = next(pieces)
    others = first.not_analysed
    blank = [column for column, why in first.ignored.items() if why == EMPTY]
    notes: dict[str, None] = {}
    lines: list[Sequence[int]] = []
    for index, piece in enumerate(chain([first], pieces)):
        assert piece.lines is not None
        late = [column for column in blank if piece.ignored.get(column) == NOT_ASKED]
        if late and request.columns is None:  # blank at first is not empty
            asked = sorted([*first.columns, *late], key=first.file_columns.index)
            return text_table(text, replace(request, columns=asked), name)
        announce(f"Reading {name}: line {piece.lines[-1]:,}")
        spill.keep(piece.X, index)
        _keep(piece, others, spill, f"others-{index}")
        notes |= dict.fromkeys(piece.notes)
        span = range(piece.lines[0], piece.lines[-1] + 1)
        lines.append(span if len(span) == piece.n_rows else piece.lines.tolist())

    @cache
    def every_column() -> str:
        for index, piece in enumerate(tables()):
            _keep(piece, first.file_columns, spill, f"all-{index}")
        return "all"

    def cells(wanted: Sequence[str]) -> pl.LazyFrame:
        stem = "others" if set(wanted) <= set(others) else every_column()
        files = [spill.folder / f"{stem}-{index}.parquet" for index in range(len(lines))]
        return pl.scan_parquet(files, glob=False).select(pl.selectors.by_name(wanted))

    X = spill.blocks()
    all_lines = scratch_array((X.n_rows,), np.int64)
    for rows, numbers in zip(X.spans, lines, strict=True):
        all_lines[rows] = np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
    table = replace(first, X=X, notes=list(notes), lines=all_lines, cells=cells)
    return replace(table, y=None if table.label is None else table.variable(table.label))


def _keep(piece: Table, columns: list[str], spill: Spill, stem: str) -> None:
    if columns and piece.cells:
        piece.cells(columns).sink_parquet(spill.folder / f"{stem}.parquet", compression="lz4")
