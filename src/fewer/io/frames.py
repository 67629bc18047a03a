"""A pandas or Polars data frame, read by the same rules as a file."""

from collections.abc import Callable, Sequence
from typing import Any

import narwhals
import polars as pl

from fewer.io.request import Request
from fewer.io.sheet import Sheet
from fewer.io.table import Table
from fewer.io.tabulate import tabulate


def read_frame(frame: Any, columns: Callable[[Sequence[str]], Any], categorical: Sequence[str]) -> Table:
    cells, names = [], []
    for column in narwhals.from_native(frame, eager_only=True).iter_columns():
        names.append(str(column.name))
        if column.dtype.is_numeric():
            cells.append(pl.Series(column.to_numpy()))
        else:  # cell by cell, since pandas would need pyarrow to hand over text
            pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
            cells.append(pl.Series([None if blank else str(cell) for cell, blank in pairs], dtype=pl.String))
    sheet = Sheet(names, cells, all_data=True)
    return tabulate(sheet, Request(columns=columns, categorical=categorical), "the data frame")
