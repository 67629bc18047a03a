"""Tables out: CSV, TSV, Parquet, Excel or .npy, by extension."""

import os
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
lazy import polars as pl

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.atomic import replacing
from fewer.io.blocks import Blocks
from fewer.io.names import distinct
from fewer.io.scratch import scratch_array
from fewer.io.table import Table
from fewer.io.workbook import EXCEL_COLUMNS, EXCEL_ROWS, write_workbook
from fewer.kernels import pool
from fewer.progress import announce

EXTENSIONS = (".csv", ".tsv", ".parquet", ".xlsx", ".npy")
ROWS_A_COPY = 1 << 13
_FORMULA = r"^[=+\-@\t\r]"
_HARMLESS = r"^(?:[-+]+|[-+]\s*\p{Sc}?[\d.,'\s]*(?:[eE][-+]?\d+)?\s*[%\p{Sc}]?)$"  # signed numbers and dashes
_PLAIN_NUMBER = r"^(?:-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d+)?|NA|NaN|)$"


def check_format(path: Path, n_rows: int = 0, n_columns: int = 0) -> None:
    """Refuse an extension that cannot be written, or that cannot hold a table of this size."""
    if path.suffix.lower() not in EXTENSIONS:
        raise InputError(
            f"Cannot tell how to write {path}. End its name with one of {', '.join(EXTENSIONS)}."
        )
    if path.suffix.lower() == ".xlsx" and (n_rows > EXCEL_ROWS or n_columns > EXCEL_COLUMNS):
        raise InputError(
            f"An Excel sheet holds {EXCEL_ROWS:,} rows of {EXCEL_COLUMNS:,} columns, and {path} needs more."
            " Write .csv or .parquet."
        )


def write_rows(
    path: Path, table: Table, carried: Sequence[str], results: Mapping[str, Array], array: Array
) -> None:
    """Write a row for each of the table's: its `carried` columns as they were typed, then the results.

    NaN in the results, and -1 among their whole numbers, become blanks. A .npy file takes `array` alone.
    """
    announce(f"Writing {path}")
    check_format(path, table.n_rows, len(carried) + len(results))
    kind = path.suffix.lower()
    if kind == ".npy":
        with replacing(path) as draft, draft.open("wb") as file:
            np.save(file, array)
        return
    if isinstance(table.X, Blocks):  # or Polars reads so far ahead in carried Parquet that it fills memory
        os.environ.setdefault("POLARS_ROW_GROUP_PREFETCH_SIZE", "1")
    frame = pl.LazyFrame([pl.Series(name, values) for name, values in _contiguous(results).items()])
    frame = frame.with_columns(
        pl.selectors.float().fill_nan(None), pl.selectors.signed_integer().as_expr().replace(-1, None)
    )
    if carried and table.cells:
        cells = table.cells(carried)
        cells = _renamed(cells, carried, distinct(carried, results))
        frame = pl.concat([cells if kind in (".csv", ".tsv") else _typed(cells), frame], how="horizontal")
    with replacing(path) as draft, _as_os_errors(path):
        if kind == ".parquet":
            frame.sink_parquet(draft)
        elif kind == ".xlsx":
            whole = _flat(frame).collect()
            write_workbook(draft, {"Results": [whole.columns, *whole.iter_rows()]})
        else:
            numbers = set(table.file_columns) - {*table.not_analysed, *table.categories}
            frame = _defused(_flat(frame), numbers)
            # Streaming costs time for each column, and saves memory only on long tables.
            write = frame.collect().write_csv if len(carried) > table.n_rows else frame.sink_csv
            write(draft, separator="," if kind == ".csv" else "\t")


def _renamed(frame: pl.LazyFrame, old: Sequence[str], new: Sequence[str]) -> pl.LazyFrame:
    changes = {before: after for before, after in zip(old, new, strict=True) if before != after}
    return frame.rename(changes) if changes else frame


def _contiguous(results: Mapping[str, Array]) -> dict[str, Array]:
    """Polars would copy each strided column into memory, where very long ones may not fit."""
    columns, strided = dict(results), defaultdict(list)
    for name, values in results.items():
        if not values.flags.c_contiguous:
            strided[values.dtype, len(values)].append(name)
    for (dtype, length), names in strided.items():
        columns.update(zip(names, scratch_array((len(names), length), dtype), strict=True))
        for span in pool.spans(length, ROWS_A_COPY):
            for name in names:
                columns[name][span] = results[name][span]
    return columns


@contextmanager
def _as_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OSError(0, str(error).splitlines()[0], str(path)) from error


def _typed(cells: pl.LazyFrame) -> pl.LazyFrame:
    """Text that is plainly numbers as numbers. Leading zeros and long IDs keep a column text."""
    text = pl.selectors.string()
    if not cells.select(text).collect_schema():
        return cells
    plain, whole = (
        cells.select(text.str.contains(pattern).all() & text.str.contains(r"\d").any())
        .collect()
        .row(0, named=True)
        for pattern in (_PLAIN_NUMBER, r"^(?:-?\d*|NA)$")
    )
    types = {name: pl.Int64 if whole[name] else pl.Float64 for name in plain if plain[name]}
    return cells.cast(types, strict=False)  # type: ignore[arg-type]


def _flat(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Everything but numbers as text, for the formats that have no lists, dates or categories."""

    def as_text(name: str, kind: pl.DataType) -> pl.Expr:
        if kind.is_nested() or kind == pl.Binary or kind == pl.Duration:
            return pl.col(name).map_batches(
                lambda cells: pl.Series(
                    [cell and str(cell) for cell in cells.to_list()], dtype=pl.String, strict=False
                ),
                pl.String,
                is_elementwise=True,
            )
        return pl.col(name).cast(pl.String)

    others = frame.select(~(pl.selectors.numeric() | pl.selectors.string())).collect_schema()
    return frame.with_columns(as_text(name, kind) for name, kind in others.items()) if others else frame


def _defused(frame: pl.LazyFrame, numbers: Container[str]) -> pl.LazyFrame:
    """With an apostrophe before each text that a spreadsheet would run. Columns of `numbers` hold none."""

    def defuse(text: pl.Expr) -> pl.Expr:
        runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
        return pl.when(~runs).then(text).otherwise("'" + text)

    schema = frame.collect_schema()
    names = schema.names()
    if text := [at for at, name in enumerate(names) if name not in numbers and schema[name] == pl.String]:
        frame = frame.with_columns(defuse(pl.nth(text)))
    headers = pl.DataFrame({"name": names}).select(defuse(pl.col("name"))).to_series()
    return _renamed(frame, names, distinct(headers.to_list()))
