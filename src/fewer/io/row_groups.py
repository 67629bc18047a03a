"""Large Parquet files, through pyarrow, which unlike Polars can decode part of a row group."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import DTypeLike
from polars.io.plugins import register_io_source

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.blocks import Blocks, block_rows, fits
from fewer.io.scratch import Spill
from fewer.kernels import pool

READ_BUFFER = 1 << 16
LARGEST_GROUP = 6  # in blocks. A file with larger row groups is decoded once, to disk


@dataclass(frozen=True)
class _Run:
    """Consecutive row groups of one file."""

    file: Path | bytes
    groups: list[int]
    first_row: int
    n_rows: int


@contextmanager
def _opened(file: Path | bytes) -> Iterator[pq.ParquetFile]:
    try:
        source = file if isinstance(file, Path) else pa.BufferReader(file)
        with pq.ParquetFile(source, buffer_size=READ_BUFFER, pre_buffer=False) as opened:
            yield opened
    except InputError:
        raise
    except (pa.ArrowException, KeyError) as error:
        raise InputError(
            f"A Parquet file is damaged, or lacks a column that the first has ({error})."
        ) from error


def head(files: Sequence[Path | bytes], n_rows: int) -> pl.DataFrame:
    run = _runs(files, n_rows)[0]
    return pl.DataFrame(pa.Table.from_batches([next(_batches(run, None, n_rows))]))


def scan(files: Sequence[Path | bytes], schema: pl.Schema) -> pl.LazyFrame:
    """Some columns, a batch at a time. Polars' own scan holds several whole row groups."""

    def frames(
        columns: list[str] | None, keep: pl.Expr | None, most: int | None, hint: int | None
    ) -> Iterator[pl.DataFrame]:
        columns, left = columns or schema.names(), sys.maxsize if most is None else most
        kinds = pl.Schema({name: schema[name] for name in columns})
        for run in _runs(files, 1):
            for batch in _batches(run, columns, block_rows(len(columns), np.float64)):
                frame = pl.DataFrame(batch.select(columns)).head(left).cast(kinds)
                yield frame if keep is None else frame.filter(keep)
                if not (left := left - frame.height):
                    return

    return register_io_source(frames, schema=schema)


def of_columns(
    files: Sequence[Path | bytes], columns: list[str], dtype: DTypeLike, memory: int | None
) -> Array | Blocks:
    return _Decoder(columns, partial(_stacked, columns, dtype), len(columns), np.dtype(dtype)).rows(
        files, memory
    )


def of_vectors(files: Sequence[Path | bytes], column: str, memory: int | None) -> Array | Blocks:
    batches = (batch.column(0) for run in _runs(files, 1) for batch in _batches(run, [column], 64))
    first = next(
        (vector.values for batch in batches for vector in batch if vector.is_valid and len(vector)), None
    )
    if first is None:
        raise InputError(f"Column {column!r} holds no vectors.")
    dtype = first.to_numpy(zero_copy_only=False).dtype
    dtype = dtype if dtype.kind == "f" else np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)
    return _Decoder([column], partial(_unpacked, len(first), dtype), len(first), dtype).rows(files, memory)


def _runs(files: Sequence[Path | bytes], most_rows: int) -> list[_Run]:
    runs: list[_Run] = []
    first_row = 0
    for file in files:
        with _opened(file) as opened:
            sizes = [opened.metadata.row_group(group).num_rows for group in range(opened.num_row_groups)]
        for group, size in enumerate(sizes):
            if runs and runs[-1].file is file and runs[-1].n_rows + size <= most_rows:
                last = runs.pop()
                runs.append(_Run(file, [*last.groups, group], last.first_row, last.n_rows + size))
            elif size:
                runs.append(_Run(file, [group], first_row, size))
            first_row += size
    return runs


def _batches(run: _Run, columns: list[str] | None, n_rows: int) -> Iterator[pa.RecordBatch]:
    with _opened(run.file) as opened:
        yield from opened.iter_batches(n_rows, run.groups, columns, use_threads=False)


@dataclass(frozen=True)
class _Decoder:
    """Turns some columns of a run into rows of numbers."""

    columns: list[str]
    convert: Callable[[pa.RecordBatch, int], Array]
    width: int
    dtype: np.dtype

    def batches(self, run: _Run, n_rows: int) -> Iterator[tuple[int, Array]]:
        first_row = run.first_row
        for batch in _batches(run, self.columns, n_rows):
            yield first_row, self.convert(batch, first_row)
            first_row += batch.num_rows

    def gathered(self, runs: Sequence[_Run]) -> Array:
        """Consecutive runs as one array, decoded in batches that stay in the cache."""
        whole = np.empty((sum(run.n_rows for run in runs), self.width), self.dtype)

        def fill(run: _Run) -> None:
            for first_row, rows in self.batches(run, block_rows(self.width, self.dtype) // 8 + 1):
                whole[first_row - runs[0].first_row :][: len(rows)] = rows

        pool.run(fill, runs)
        return whole

    def block(self, runs: Sequence[_Run], index: int) -> Array:
        return self.gathered(runs[index : index + 1])

    def rows(self, files: Sequence[Path | bytes], memory: int | None) -> Array | Blocks:
        n_rows = block_rows(self.width, self.dtype)
        runs = _runs(files, n_rows)
        sizes = [run.n_rows for run in runs]
        if fits((sum(sizes), self.width), self.dtype, memory):
            return self.gathered(runs)
        if max(sizes) <= LARGEST_GROUP * n_rows:
            return Blocks(partial(self.block, runs), sizes, self.width, self.dtype)
        spill = Spill()

        def keep(run: _Run) -> None:
            for first_row, rows in self.batches(run, n_rows):
                spill.keep(rows, first_row)

        pool.run(keep, runs)
        return spill.blocks()


def _stacked(columns: list[str], dtype: DTypeLike, batch: pa.RecordBatch, first_row: int) -> Array:
    kind = pa.from_numpy_dtype(np.promote_types(dtype, np.float32))
    floats = batch.select(columns)
    if set(floats.schema.types) != {kind}:
        floats = floats.cast(pa.schema([(name, kind) for name in columns]), safe=False)
    return floats.to_tensor(null_to_nan=True).to_numpy().astype(dtype, copy=False)


def _unpacked(width: int, dtype: np.dtype, batch: pa.RecordBatch, first_row: int) -> Array:
    """A column of lists as rows. A null or empty list is a row of blanks."""
    lists: Any = batch.column(0)
    values = lists.flatten().to_numpy(zero_copy_only=False).astype(dtype, copy=False)
    if hasattr(lists, "offsets"):
        lengths = np.diff(lists.offsets.to_numpy())
    else:
        lengths = np.full(len(lists), lists.type.list_size)
    if lists.null_count:
        lengths[lists.is_null().to_numpy(zero_copy_only=False)] = 0
    for row in np.flatnonzero((lengths != width) & (lengths != 0))[:1]:
        raise InputError(
            f"In column {batch.schema.names[0]!r}, row {first_row + row} (counting"
            f" from 0) has {lengths[row]:,} values"
            f" where the first has {width:,}. Give the vectors one length, or --ignore the column."
        )
    if lengths.all():
        return values.reshape(-1, width)
    rows = np.full((len(lists), width), np.nan, dtype)
    rows[lengths > 0] = values.reshape(-1, width)
    return rows
