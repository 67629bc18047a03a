"""Rows on disk, read a block at a time on each thread. Results for each row go to temporary files."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.io.blocks import Blocks
from fewer.io.scratch import scratch_array
from fewer.kernels import pool
from fewer.rows.chunked import ChunkedRows, ChunkedTracker, Job, Opener, add


class StreamedRows(ChunkedRows):
    def __init__(self, blocks: Blocks, weights: Array | None = None) -> None:
        super().__init__(blocks.sizes, blocks.n_columns, blocks.dtype, weights)
        self._blocks = blocks

    def merged(self, job: Job, opener: Opener, result_bytes: int) -> Any:
        def on_block(index: int) -> Any:
            span = self.spans[index]
            weights = None if self.weights is None else self.weights[span]
            return job(opener(self._blocks.read(index), weights, span.start))

        filled = [index for index, size in enumerate(self._blocks.sizes) if size]
        with pool.serial_blas:
            return pool.fold(on_block, filled, result_bytes, add)

    def mapped(self, job: Job, opener: Opener, row_shape: tuple[int, ...], dtype: Any) -> Array:
        result = scratch_array((self.shape[0], *row_shape), dtype)
        self.merged(lambda rows: np.copyto(result[rows.first_row :][: rows.shape[0]], job(rows)), opener, 1)
        return result

    def tracker(self, n_clusters: int) -> ChunkedTracker:
        return ChunkedTracker(self, scratch_array(self.shape[:1], np.int32))
