"""Rows on Dask workers. Passes run where the chunks are, and small results merge in a tree."""

from functools import reduce
from typing import Any

import dask
import dask.array as da
import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.blocks import Blocks
from fewer.kernels import pool
from fewer.rows.chunked import ChunkedRows, ChunkedTracker, Job, Opener, add

BRANCHES = 8  # of the merging tree


def _on_chunk(job: Job, opener: Opener, values: Any, weights: Array | None, first_row: int) -> Any:
    # Dask already runs a task on each of a worker's threads.
    with pool.threads(1), pool.serial_blas:
        return job(opener(values, weights, first_row))


def _merge(*results: Any) -> Any:
    return reduce(add, results)


def _once(value: Any) -> Any:
    """A node of the graph, so that a large value is sent to each worker once, not with each task."""
    return dask.delayed(value, traverse=False, pure=False)


def array_of(data: Any) -> da.Array:
    """A Dask array or data frame as an array of whole rows, with known chunk sizes."""
    array = data if isinstance(data, da.Array) else _numbers_of(data)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"A Dask array must hold numbers in 2 dimensions, not {array.dtype} in {array.ndim}."
        )
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    return array.rechunk({1: -1})


def _numbers_of(frame: Any) -> da.Array:
    kinds = dict(getattr(frame, "dtypes", {}).items()) if frame.ndim == 2 else {}
    if others := [str(name) for name, kind in kinds.items() if kind.kind not in "biuf"]:
        raise InputError(f"These columns do not hold numbers: {', '.join(others)}. Drop them first.")
    single = all(kind == np.float32 for kind in kinds.values())
    return frame.astype(np.float32 if single else np.float64).to_dask_array(lengths=True)


class DaskRows(ChunkedRows):
    def __init__(self, source: da.Array | Blocks, weights: Array | None = None) -> None:
        """`Blocks` are read by the workers, which must see the same files."""
        if isinstance(source, Blocks):
            read = _once(source.read)
            sizes, chunks = source.sizes, [dask.delayed(_read)(read, index) for index in range(len(source))]
        else:
            sizes, chunks = source.chunks[0], list(source.to_delayed()[:, 0])
        super().__init__(sizes, source.shape[1], source.dtype, weights)
        self._chunks = chunks

    def _tasks(self, job: Job, opener: Opener) -> list[tuple[Any, slice]]:
        shared, run, weights = (_once(job), _once(opener)), dask.delayed(_on_chunk), self.weights
        return [
            (run(*shared, chunk, None if weights is None else weights[span], span.start), span)
            for chunk, span in zip(self._chunks, self.spans, strict=True)
            if span.stop > span.start
        ]

    def merged(self, job: Job, opener: Opener, result_bytes: int) -> Any:
        level = [task for task, _ in self._tasks(job, opener)]
        while len(level) > 1:
            level = [dask.delayed(_merge)(*level[span]) for span in pool.spans(len(level), BRANCHES)]
        return level[0].compute()

    def mapped(self, job: Job, opener: Opener, row_shape: tuple[int, ...], dtype: Any) -> da.Array:
        tasks = self._tasks(job, opener)
        return da.concatenate(
            [da.from_delayed(task, (span.stop - span.start, *row_shape), dtype) for task, span in tasks]
        )

    def tracker(self, n_clusters: int) -> ChunkedTracker:
        return ChunkedTracker(self)


def _read(read: Any, index: int) -> Array:
    return read(index)
