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
from fewer.kernels.simd import LANES, WIDTH, convert, load, load_some, splat, store
from fewer.kernels.vector import (
    I32,
    emit_address,
    emit_convert,
    emit_join,
    emit_shuffle,
    operation,
)

LINE_BYTES = 64
ROWS_AHEAD = 8
# The two steps that transpose four lanes of four vectors, as patterns for `_emit_interleave`.
SINGLES, DOUBLES = ((0, 4, 1, 5), (2, 6, 3, 7)), ((0, 1, 4, 5), (2, 3, 6, 7))


def _emit_interleave(builder: Any, pair: list[Any], pattern: tuple[int, ...]) -> Any:
    """Mix two vectors within each group of four lanes, where 4 to 7 name the lanes of the second."""
    width = pair[0].type.count
    order = [start + lane % 4 + lane // 4 * width for start in range(0, width, 4) for lane in pattern]
    return emit_shuffle(builder, pair[0], pair[1], order)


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
        pairs = [
            [_emit_interleave(builder, quarters[at : at + 2], pattern) for at in (0, 2)]
            for pattern in SINGLES
        ]
        corner = builder.add(builder.mul(args[3], ir.Constant(args[3].type, LANES)), args[2])
        for at in range(4):
            values = _emit_interleave(builder, pairs[at // 2], DOUBLES[at % 2])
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


@inlined
def fill_row(X: Array, place: Any, frame: Any, row: Array) -> None:
    """The same for a single row, which is padded with zeros to whole vectors, as the shift must be."""
    (shift, scale), start, last = frame, np.intp(place) * X.shape[1], len(row) - WIDTH
    for column in range(0, last, WIDTH):
        _put(load(X, start + column, WIDTH), shift, scale[0], column, row)
    _put(load_some(X, start + last, X.shape[1] - last, WIDTH), shift, scale[0], last, row)


@inlined
def _put(values: Any, shift: Array, factor: Any, column: int, row: Array) -> None:
    moved = convert(values, shift.dtype) - load(shift, column, WIDTH)
    store(row, column, convert(moved * splat(factor, WIDTH), np.float32))


@inlined
def fetch_row(X: Array, places: Array, at: int) -> None:
    """Ask memory for a row that comes a little after that one."""
    start = np.intp(places[np.uintp(min(at + ROWS_AHEAD, len(places) - 1))]) * X.shape[1]
    for column in range(0, X.shape[1], LINE_BYTES // simd.item_bytes(X)):
        simd.prefetch(X, start + column)
