"""Parquet files and folders: columns of numbers, or one column of vectors."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io import roles
from fewer.io.blocks import Blocks, fits
from fewer.io.column import read_columns
from fewer.io.names import Names
from fewer.io.reasons import EMPTY
from fewer.io.request import Request
from fewer.io.sheet import Sheet
from fewer.io.table import Table
from fewer.io.tabulate import tabulate
lazy from fewer.io import row_groups

HEAD_ROWS = 20_000
_NARROW = (pl.Float32, pl.Float16)
Source = Sequence[Path | bytes]


def parquet_files(folder: Path) -> list[Path]:
    """In order of name, part-2 before part-10. Spark and Hive mark what is not data with _ or a dot."""
    found = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".parquet", ".parq", ".pq")
        and path.is_file()
        and not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise InputError("This folder holds no .parquet files. Name one file, or a folder of Parquet files.")
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def read_parquet(files: Source, request: Request, name: str) -> Table:
    try:
        return _read(files, request, name)
    except (pl.exceptions.SchemaError, pl.exceptions.ColumnNotFoundError) as error:
        raise InputError("The Parquet files differ in their columns or types. Give them the same.") from error
    except pl.exceptions.PolarsError as error:
        raise InputError("The Parquet file is damaged or cut short. Write it again.") from error


def _read(files: Source, request: Request, name: str) -> Table:
    scan = pl.scan_parquet(list(files), glob=False, hive_partitioning=False)  # type: ignore[arg-type]
    schema = scan.collect_schema()
    names = Names(schema.names())

    def cells(wanted: Sequence[str]) -> pl.LazyFrame:
        return scan.select(pl.nth([names.find(column) for column in wanted]))

    if vectors := _vector_column(schema, request):
        return _of_vectors(files, vectors, schema, cells, request, name)
    numeric = [kind for kind in schema.values() if kind.is_numeric()]
    narrow = sum(kind == pl.Float32 for kind in numeric) > 0.9 * len(numeric)
    n_rows = 0 if request.memory is None else scan.select(pl.len()).collect().item()
    shape = n_rows, len(schema)
    if (
        not fits(shape, np.float32 if narrow else np.float64, request.memory)
        and request.can_stream
        and n_rows > len(schema)
    ):
        head = tabulate(_sheet(row_groups.head(files, HEAD_ROWS)), request, name)
        late = [
            column for column, why in head.ignored.items() if why == EMPTY and schema[column].is_numeric()
        ]
        if late and request.columns is None:  # blank at first is not empty
            asked = sorted([*head.columns, *late], key=names.find)
            ignored = {column: why for column, why in head.ignored.items() if column not in late}
            head = replace(head, columns=asked, ignored=ignored)
        if all(schema[column].is_numeric() for column in head.columns):
            dtype = np.float32 if all(schema[column] in _NARROW for column in head.columns) else np.float64
            X = row_groups.of_columns(files, head.columns, dtype, request.memory)
            return _with_rows(head, X, lambda wanted: row_groups.scan(files, cells(wanted).collect_schema()))
    return tabulate(_sheet(scan.collect()), request, name)


def _sheet(frame: pl.DataFrame) -> Sheet:
    return Sheet(frame.columns, frame.get_columns(), all_data=True)


def _with_rows(table: Table, X: Blocks | Array, cells: Callable[[Sequence[str]], pl.LazyFrame]) -> Table:
    table = replace(table, X=X, cells=cells)
    return replace(table, y=None if table.label is None else table.variable(table.label))


def _vector_column(schema: pl.Schema, request: Request) -> str | None:
    """The column of vectors to analyse: one that was asked for, or the first of floats or of fixed length."""
    lists = {
        name: kind
        for name, kind in schema.items()
        if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric()
    }
    if not lists:
        return None
    names = Names(schema.names())
    if (asked := request.asked_for(names)) is not None:
        return names.names[asked[0]] if len(asked) == 1 and names.names[asked[0]] in lists else None
    refused = {names.names[at] for at in names.find_all(request.ignore)}
    alone = sum(kind.is_numeric() for kind in schema.values()) < 2
    likely = [
        name for name, kind in lists.items() if alone or isinstance(kind, pl.Array) or kind.inner.is_float()
    ]
    return next((name for name in likely if name not in refused), None)


def _of_vectors(
    files: Source,
    column: str,
    schema: pl.Schema,
    cells: Callable[[Sequence[str]], pl.LazyFrame],
    request: Request,
    name: str,
) -> Table:
    if not request.can_stream:
        raise InputError(
            f"--transpose and --categorical are for plain columns, and {column!r} holds vectors."
        )
    if cells([column]).select(pl.len()).collect().item() == 0:
        raise InputError("The file has no rows of data.")
    others = [other for other in schema if other != column]
    label = None if request.label is None else others[Names(others).find(request.label)]
    beside = [other for other in others if other != label]
    columns = read_columns(_sheet(cells(beside).head(HEAD_ROWS).collect()), ()) if beside else []
    ignored = {
        other.name: roles.why_not_a_quantity(other, 0) or f"beside the vectors in {column}"
        for other in columns
    }
    X = row_groups.of_vectors(files, column, request.memory)
    table = Table(
        X=None,
        columns=[str(position) for position in range(X.shape[1])],
        source=name,
        label=label,
        ignored=ignored,
        name_column=roles.names_rows(columns, ignored),
        is_array=True,
        row_is=f"a vector in the column {column}",
        file_columns=others,
    )
    return _with_rows(table, X, cells)
