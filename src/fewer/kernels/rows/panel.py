"""Copying rows into a panel: LANES rows, column by column, shifted and scaled into float32.

Any rows of any type can be copied, so the search for centres needs no second copy of the data.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fewer.arrays import Array
from fewer.kernels import simd
from fewer.kernels.compile import inlined
from fewer.kernels.simd import LANES, WIDTH, convert, load, load_some, splat
from fewer.kernels.vector import (
    DOUBLES,
    I32,
    SINGLES,
    emit_address,
    emit_convert,
    emit_join,
    emit_shuffle,
    interleaving,
    operation,
)

LINE_BYTES = 64
ROWS_AHEAD, NARROW_ROWS_AHEAD = 8, 32


@operation
def _copy_four_columns(
    typing: Any, X: Any, lanes: Any, lane: Any, column: Any, shift: Any, scale: Any, panel: Any
) -> Any:
    """Transpose four columns of the WIDTH rows at `lanes[lane:]` into the panel.

    Shuffles stay within groups of four lanes, which is cheap on every CPU.
    """
    exact = shift.dtype

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def index(base: Any, offset: int) -> Any:
            return builder.add(base, ir.Constant(base.type, offset))

        def read(kind: Any, array: Any, offset: Any, count: int) -> Any:
            pointer, vector = emit_address(context, builder, kind, array, offset, count)
            return builder.load(pointer, align=1, typ=vector)

        def repeated(kind: Any, array: Any, offset: Any, count: int) -> Any:
            values = read(kind, array, offset, count)
            return emit_shuffle(builder, values, values, [at % count for at in range(WIDTH)])

        def interleave(pair: list[Any], pattern: tuple[int, ...]) -> Any:
            return emit_shuffle(builder, pair[0], pair[1], interleaving(pattern, WIDTH))

        def four_values(row: int) -> Any:
            place = builder.extract_element(read(lanes, args[1], index(args[2], row), 1), I32(0))
            return read(X, args[0], builder.add(builder.mul(place, n_columns), args[3]), 4)

        n_columns = builder.extract_value(context.make_array(X)(context, builder, args[0]).shape, 1)
        origin = repeated(shift, args[4], args[3], 4)
        factor = repeated(scale, args[5], ir.Constant(args[3].type, 0), 1)
        quarters = []
        for member in range(4):
            joined = emit_join(builder, [four_values(row) for row in range(member, WIDTH, 4)])
            moved = builder.fsub(emit_convert(context, builder, joined, X.dtype, exact), origin)
            quarters.append(emit_convert(context, builder, builder.fmul(moved, factor), exact, types.float32))
        pairs = [[interleave(quarters[at : at + 2], pattern) for at in (0, 2)] for pattern in SINGLES]
        corner = builder.add(builder.mul(args[3], ir.Constant(args[3].type, LANES)), args[2])
        for at in range(4):
            values = interleave(pairs[at // 2], DOUBLES[at % 2])
            pointer, _ = emit_address(context, builder, panel, args[6], index(corner, at * LANES), WIDTH)
            builder.store(values, pointer, align=4)

    return types.void(X, lanes, types.intp, types.intp, shift, scale, panel), emit


@inlined
def fill_lanes(places: Array, first: int, lanes: Array) -> int:
    """Note the rows of this panel and the next from `places[first:]`, and return how many this one has.

    Spare lanes repeat a row.
    """
    count = min(2 * LANES, len(places) - first)
    for lane in range(count):
        lanes[lane] = places[np.uintp(first + lane)]
    for lane in range(count, 2 * LANES):
        lanes[lane] = lanes[0]
    return min(count, LANES)


@inlined
def _fetch_ahead(X: Array, lanes: Array, lane: int, column: int) -> None:
    """Ask memory for as much of the next panel as `_copy_four_columns` takes of this one."""
    turns = LINE_BYTES // (4 * simd.item_bytes(X))  # calls that use up a cache line of each row
    share = max(WIDTH // turns, 1)
    first = LANES + lane + (column >> 2 & turns - 1) * share % WIDTH
    for row in range(share):
        simd.prefetch(X, lanes[np.uintp(first + row)] * X.shape[1] + column)


@inlined
def fill_panel(X: Array, lanes: Array, shift: Array, scale: Array, panel: Array) -> None:
    """Set `panel[j, lane]` to `(X[lanes[lane], j] - shift[j]) * scale[0]`."""
    n_columns = X.shape[1]
    if n_columns < 4:
        for column in range(n_columns):
            origin, factor = shift[column], scale[0]
            for lane in range(LANES):
                panel[column, lane] = (X[np.uintp(lanes[lane]), column] - origin) * factor
        return
    for lane in range(0, LANES, WIDTH):
        for column in range(0, n_columns, 4):  # the last four may overlap the four before
            _copy_four_columns(X, lanes, lane, min(column, n_columns - 4), shift, scale, panel)
            _fetch_ahead(X, lanes, lane, column)
        for row in range(LANES + lane, LANES + lane + WIDTH):  # a row seldom ends with a cache line
            simd.prefetch(X, (lanes[row] + 1) * n_columns - 1)


@inlined
def later(listed: Array, at: Any, count: int) -> Any:
    """The entry so many after that one, or the last."""
    return np.intp(listed[np.minimum(at + np.uintp(count), np.uintp(len(listed) - 1))])


@inlined
def row_starts(X: Array, places: Array, at: Any) -> Any:
    """Where the row at `places[at]` starts, and where one does that is worth asking memory for by now."""
    lead = NARROW_ROWS_AHEAD if X.shape[1] <= 64 else ROWS_AHEAD
    coming = later(places, at, lead) * X.shape[1]
    simd.prefetch(X, coming + (X.shape[1] - 1 | WIDTH - 1))  # a masked load waits for lanes that it skips
    return np.intp(places[at]) * X.shape[1], coming


@inlined
def row_part(X: Array, starts: Any, column: int, frame: Any) -> Any:
    """WIDTH values of a row, shifted and scaled into float32. The shift is padded with zeros, as is this."""
    (shift, scale), left = frame, X.shape[1] - column
    for line in range(0, WIDTH, LINE_BYTES // simd.item_bytes(X)):
        simd.prefetch(X, starts[1] + column + line)
    at = starts[0] + column
    values = load(X, at, WIDTH) if left >= WIDTH else load_some(X, at, left, WIDTH)
    moved = convert(values, shift.dtype) - load(shift, column, WIDTH)
    return convert(moved * splat(scale[0], WIDTH), np.float32)
