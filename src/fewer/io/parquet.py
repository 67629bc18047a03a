"""Parquet files."""

from pathlib import Path

import polars as pl

from fewer.errors import InputError
from fewer.io.request import Request
from fewer.io.sheet import Sheet
from fewer.io.table import Table
from fewer.io.tabulate import tabulate


def read_parquet(source: Path | bytes, request: Request, name: str) -> Table:
    try:
        frame = pl.read_parquet(source, glob=False)
    except pl.exceptions.PolarsError as error:
        raise InputError("The Parquet file is damaged or cut short. Write it again.") from error
    return tabulate(Sheet(frame.columns, frame.get_columns()), request, name)
