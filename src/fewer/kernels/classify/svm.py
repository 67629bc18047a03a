"""The RBF kernel in blocks, and sequential minimal optimisation on a small dense problem.

Points arrive scaled so that the kernel of x and z is `2 ** (x·z - |x|²/2 - |z|²/2)`. A set of
points is the pair (values, halves): its rows or panels, and half of each row's squared norm.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.classify.panels import TILE, products
from fewer.kernels.classify.vectors import exp2, like
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.extremes import greatest_lane
from fewer.kernels.simd import (
    LANES,
    WIDTH,
    aligned,
    convert,
    fma,
    load,
    maximum,
    minimum,
    select,
    splat,
    store,
)

# Rows whose kernel values wait in the first-level cache to be summed.
CHUNK = 8 * TILE
# Stands for the curvature along a pair of equal points, which is 0.
LEAST_CURVATURE = 1e-12


@kernel
def kernel_rows(
    rows: Array, halves: Array, picks: Array, panels: Array, panel_halves: Array,
    first: int, stop: int, out: Array, slots: Array, origin: int,
) -> None:  # fmt: skip
    """Write the kernel of `rows[picks[i]]` and panels `first` to `stop` into `out[slots[i]]`.

    Panel `origin` goes at the start of a row of `out`.
    """
    for panel in range(first, stop):
        for start in range(0, len(picks), TILE):
            dots = products(rows, picks, start, panels, panel)
            for i in range(start, min(start + TILE, len(picks))):
                norms = load(panel_halves, panel * LANES, LANES) + splat(halves[picks[i]], LANES)
                power = convert(dots[i - start] - norms, np.float32)
                at = slots[i] * out.shape[1] + (panel - origin) * LANES
                store(out, at, exp2(minimum(like(power, 0), power)))


def sums_scratch() -> tuple[Array, Array]:
    return aligned((CHUNK, LANES), np.float32), np.arange(CHUNK)


@kernel
def add_kernel_sums(
    rows: Array, halves: Array, picks: Array, panels: Array, panel_halves: Array,
    first: int, stop: int, starts: Array, targets: Array, weights: Array, sums: Array, scratch: Any,
) -> None:  # fmt: skip
    """Add `weights.T @ kernel(rows[picks], panels)` to `sums`, without ever holding that kernel.

    `starts`, `targets` and `weights` are a CSR matrix: a row for each pick, a column for each row of `sums`.
    """
    tile, slots = scratch
    for panel in range(first, stop):
        for start in range(0, len(picks), CHUNK):
            chunk = picks[start : start + CHUNK]
            kernel_rows(rows, halves, chunk, panels, panel_halves, panel, panel + 1, tile, slots, panel)
            for i in range(len(chunk)):
                values = convert(load(tile, i * LANES, LANES), np.float64)
                for entry in range(starts[start + i], starts[start + i + 1]):
                    at = targets[entry] * sums.shape[1] + panel * LANES
                    store(sums, at, fma(values, splat(weights[entry], LANES), load(sums, at, LANES)))


@kernel
def add_stored_rows(stored: Array, slots: Array, weights: Array, first: int, stop: int, sums: Array) -> None:
    """Add `weights @ stored[slots]` to `sums` over the given panels, one row after another."""
    for i in range(len(slots)):
        weight = splat(weights[i], LANES)
        for at in range(first * LANES, stop * LANES, LANES):
            values = convert(load(stored, slots[i] * stored.shape[1] + at, LANES), np.float64)
            store(sums, at, fma(values, weight, load(sums, at, LANES)))


@inlined
def _winner(scores: Any, positions: Any) -> tuple[float, int]:
    best = greatest_lane(scores)
    return best, int(greatest_lane(select(scores == like(scores, best), positions, like(scores, 0))))


@inlined
def _bar(barred: Array, i: int, dual: Array, lower: Array, upper: Array) -> None:
    barred[0, i] = 0 if dual[i] < upper[i] else np.inf
    barred[1, i] = 0 if dual[i] > lower[i] else np.inf


@kernel
def optimise_pairs(
    gram: Array, slopes: Array, dual: Array, lower: Array, upper: Array, tolerance: float, most: int,
    scratch: Array,
) -> int:  # fmt: skip
    """Move weight between pairs of duals until no pair's slopes differ by `tolerance`. Returns the steps.

    Each step raises the dual with the steepest slope, and lowers the partner that gains most by a
    second-order estimate (Fan, Chen and Lin, 2005). `slopes` is float32, padded like `gram`'s rows,
    and `scratch` is three such rows.
    """
    size = len(slopes)
    # Infinity where a dual may not rise (row 0) or fall (row 1).
    barred, index = scratch[:2], scratch[2]
    for i in range(size):
        index[i], barred[0, i], barred[1, i] = i, np.inf, np.inf
    for i in range(len(dual)):
        _bar(barred, i, dual, lower, upper)
    zero = splat(np.float32(0), WIDTH)
    up, down, step = 0, 0, 0.0
    for steps in range(most):
        steepest, where = like(zero, -np.inf), zero
        for at in range(0, size, WIDTH):
            change = load(gram, down * size + at, WIDTH) - load(gram, up * size + at, WIDTH)
            slope = fma(change, like(zero, step), load(slopes, at, WIDTH))
            store(slopes, at, slope)
            slope -= load(barred, at, WIDTH)
            where = select(slope > steepest, load(index, at, WIDTH), where)
            steepest = maximum(slope, steepest)
        top, up = _winner(steepest, where)

        widest, best, where = zero, zero, zero
        for at in range(0, size, WIDTH):
            gap = maximum(like(zero, top) - (load(slopes, at, WIDTH) + load(barred, size + at, WIDTH)), zero)
            curvature = maximum(
                like(zero, 1) - load(gram, up * size + at, WIDTH), like(zero, LEAST_CURVATURE)
            )
            gain = gap * gap / curvature
            where = select(gain > best, load(index, at, WIDTH), where)
            best, widest = maximum(gain, best), maximum(gap, widest)
        if greatest_lane(widest) < tolerance:
            return steps
        _, down = _winner(best, where)

        rise, fall = upper[up] - dual[up], dual[down] - lower[down]
        step = min((top - slopes[down]) / (2 * max(1 - gram[up, down], LEAST_CURVATURE)), rise, fall)
        dual[up] = upper[up] if step == rise else dual[up] + step
        dual[down] = lower[down] if step == fall else dual[down] - step
        _bar(barred, up, dual, lower, upper)
        _bar(barred, down, dual, lower, upper)
    return most
