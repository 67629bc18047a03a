"""Rows shifted, scaled and laid out as the kernels want them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kernels.classify.panels import pack
from fewer.kernels.simd import LANES, aligned, read_only
from fewer.rows.dense import DenseRows

JOB_VALUES = 2**19


def readable(X: Array) -> Array:
    """X in one of the few forms that kernels are compiled for."""
    return read_only(DenseRows(X).contiguous)


def panel_count(n_rows: int) -> int:
    return -(-n_rows // LANES)


def padded(values: Array, dtype: Any) -> Array:
    """One value a row, followed by zeros up to a whole panel."""
    whole = aligned((panel_count(len(values)) * LANES,), dtype)
    whole[: len(values)], whole[len(values) :] = values, 0
    return whole


@dataclass(frozen=True)
class Layout:
    """The map from a row `x` to `(x[columns] - center) * factors`."""

    columns: Array
    center: Array
    factors: Array
    dtype: Any
    spare: int = 0
    """Columns to add at the end, for the caller to fill."""

    def panels(self, X: Array, picks: Array, lanes: int = LANES) -> Array:
        """The picked rows of a `readable` X as panels × columns × lanes."""
        columns = self.columns.astype(np.uintp)
        out = aligned((-(-len(picks) // lanes), len(columns) + self.spare, lanes), self.dtype)

        def fill(span: slice) -> None:
            pack(
                X,
                picks[span.start * lanes : span.stop * lanes],
                columns,
                self.center,
                self.factors,
                out[span],
            )

        pool.run(fill, pool.spans(len(out), 1 + JOB_VALUES // (lanes * X.shape[1] + 1)))
        return out

    def rows(self, X: Array, picks: Array) -> Array:
        """The picked rows of a `readable` X, one after another."""
        return self.panels(X, picks, lanes=1)[:, :, 0]
