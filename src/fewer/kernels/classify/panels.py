"""Rows laid out for SIMD, and their products with a few other rows.

A panel holds LANES rows column by column, so one load gives one column of all of them.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.simd import LANES, fma, load, splat

# Six sums of LANES, one column of a panel and one broadcast just fit the registers.
TILE = 6


@kernel
def pack(X: Array, picks: Array, columns: Array, center: Array, factors: Array, panels: Array) -> None:
    """Fill `panels` with `(X[picks][:, columns] - center) * factors`. Spare lanes repeat the last row."""
    lanes = panels.shape[2]
    for panel in range(len(panels)):
        for lane in range(lanes):
            row = np.uintp(picks[min(panel * lanes + lane, len(picks) - 1)])
            for j in range(len(columns)):
                panels[panel, j, lane] = (X[row, columns[j]] - center[j]) * factors[j]


@inlined
def products(queries: Array, picks: Array, start: int, panels: Array, panel: int) -> Any:
    """The products of one panel's rows with each of `queries[picks[start : start + TILE]]`.

    Past the end of `picks`, the last query is repeated.
    """
    end, width = len(picks) - 1, panels.shape[1]
    a, b, c = picks[start], picks[min(start + 1, end)], picks[min(start + 2, end)]
    d, e, f = picks[min(start + 3, end)], picks[min(start + 4, end)], picks[min(start + 5, end)]
    sa = sb = sc = sd = se = sf = splat(panels.dtype.type(0), LANES)
    for j in range(width):
        column = load(panels, (panel * width + j) * LANES, LANES)
        sa = fma(column, splat(queries[a, j], LANES), sa)
        sb = fma(column, splat(queries[b, j], LANES), sb)
        sc = fma(column, splat(queries[c, j], LANES), sc)
        sd = fma(column, splat(queries[d, j], LANES), sd)
        se = fma(column, splat(queries[e, j], LANES), se)
        sf = fma(column, splat(queries[f, j], LANES), sf)
    return sa, sb, sc, sd, se, sf
