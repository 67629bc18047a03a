"""Scatter matrices that BLAS does slowly: of 8-bit data, in exact integers, and of a few columns.

Both copy a stretch of rows into tiles, then add up products of tiles in registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fewer.arrays import Array
from fewer.kernels import simd
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.simd import FEATURES, LANES, WIDTH, load, splat, store

DEPTH = 128  # of a tile: it should stay in the first-level cache
NARROW_LANES = max(WIDTH, 8)

_VNNI = "avx512vnni" in FEATURES or ("avxvnni" in FEATURES and WIDTH == 8)
# One 32-bit word holds a column of four rows as bytes where the CPU can multiply those, else of two.
GROUP = 4 if _VNNI else 2
# That instruction takes one side as signed, so that side has 128 taken from it.
BIAS = 128 if _VNNI else 0
_FLIP = -0x7F7F7F80 if _VNNI else 0
BYTE_ROWS = 2**15  # the most rows whose products fit in 32 bits


def _emit_word_products(builder: Any, left: Any, right: Any, sums: Any) -> Any:
    """For one register: `sums` plus, in each lane, the dot product of the values packed in it."""
    if _VNNI:
        name = f"llvm.x86.avx512.vpdpbusd.{32 * WIDTH}"
        octets = ir.VectorType(ir.IntType(8), 4 * WIDTH)
        return simd.emit_call(
            builder, name, sums.type, [sums, builder.bitcast(right, octets), builder.bitcast(left, octets)]
        )
    halves = ir.VectorType(ir.IntType(16), 2 * WIDTH)
    if "avx512bw" in FEATURES or ("avx2" in FEATURES and WIDTH == 8):
        name = "llvm.x86.avx512.pmaddw.d.512" if WIDTH == 16 else "llvm.x86.avx2.pmadd.wd"
        arguments = [builder.bitcast(left, halves), builder.bitcast(right, halves)]
        return builder.add(sums, simd.emit_call(builder, name, sums.type, arguments))
    wide = ir.VectorType(simd.I32, 2 * WIDTH)
    products = builder.mul(*(builder.sext(builder.bitcast(side, halves), wide) for side in (left, right)))
    pairs = (simd.emit_shuffle(builder, products, products, list(range(at, 2 * WIDTH, 2))) for at in (0, 1))
    return builder.add(sums, builder.add(*pairs))


@simd.operation
def _multiply_add(typing: Any, left: Any, right: Any, sums: Any) -> Any:
    """`sums + left * right`, where integer lanes are words of packed values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if sums.dtype == types.float64:
            return simd.emit_call(builder, f"llvm.fmuladd.v{sums.lanes}f64", args[0].type, list(args))
        registers = [list(range(start, start + WIDTH)) for start in range(0, sums.lanes, WIDTH)]
        parts = [
            _emit_word_products(builder, *(simd.emit_shuffle(builder, arg, arg, lanes) for arg in args))
            for lanes in registers
        ]
        return simd.emit_join(builder, parts)

    return sums(sums, sums, sums), emit


@inlined
def _add_products(left: Array, right: Array, n_columns: int, products: Array, like: Any) -> None:
    """Add the products of tiles × DEPTH × lanes arrays to the upper triangle of `products`."""
    lanes, stride = right.shape[2], products.shape[1]
    for tile in range(len(right)):
        for column in range(0, min((tile + 1) * lanes, n_columns), 4):
            at = column * stride + tile * lanes
            s0, s1 = load(products, at, like), load(products, at + stride, like)
            s2, s3 = load(products, at + 2 * stride, like), load(products, at + 3 * stride, like)
            home, lane = np.uintp(column // lanes), column % lanes
            for step in range(DEPTH):
                x = load(right, (tile * DEPTH + step) * lanes, like)
                s0 = _multiply_add(splat(left[home, step, np.uintp(lane)], like), x, s0)
                s1 = _multiply_add(splat(left[home, step, np.uintp(lane + 1)], like), x, s1)
                s2 = _multiply_add(splat(left[home, step, np.uintp(lane + 2)], like), x, s2)
                s3 = _multiply_add(splat(left[home, step, np.uintp(lane + 3)], like), x, s3)
            store(products, at, s0)
            store(products, at + stride, s1)
            store(products, at + 2 * stride, s2)
            store(products, at + 3 * stride, s3)


@kernel
def byte_scatter(X: Array, left: Array, right: Array, staged: Array, sums: Array, products: Array) -> None:
    """Add each column's sum to `sums`, and each (x_i - BIAS) · x_j with i <= j to `products`.

    `staged` holds GROUP rows, padded with zeros to whole tiles.
    """
    n_rows, n_columns = X.shape
    zero, flip = splat(np.int32(0), LANES), splat(np.int32(_FLIP), LANES)
    for first in range(0, n_rows, DEPTH * GROUP):
        for step in range(DEPTH):
            for member in range(GROUP):
                row = first + step * GROUP + member
                for column in range(n_columns):
                    staged[member, column] = X[np.uintp(row), column] if row < n_rows else 0
            for tile in range(len(right)):
                words, total = zero, load(sums, tile * LANES, LANES)
                for member in range(GROUP):
                    x = simd.convert(load(staged, member * staged.shape[1] + tile * LANES, LANES), np.int32)
                    words |= x << splat(np.int32(member * 32 // GROUP), LANES)
                    total += x
                store(sums, tile * LANES, total)
                store(right, (tile * DEPTH + step) * LANES, words)
                store(left, (tile * DEPTH + step) * LANES, words ^ flip)
        _add_products(left, right, n_columns, products, zero)


@kernel
def narrow_scatter(X: Array, shift: Array, tiles: Array, sums: Array, products: Array) -> None:
    """Add the sums of `X - shift` to `sums`, and its products to the upper triangle of `products`.

    Whole vectors are read, so X must be followed in memory by NARROW_LANES more values. What lies
    past a row's end lands in columns that the caller leaves out.
    """
    n_rows, n_columns = X.shape
    zero = splat(0.0, NARROW_LANES)
    for first in range(0, n_rows, DEPTH):
        for tile in range(len(tiles)):
            start = tile * NARROW_LANES
            origin, total = load(shift, start, zero), load(sums, start, zero)
            for step in range(DEPTH):
                x = zero
                if first + step < n_rows:
                    x = simd.convert(load(X, (first + step) * n_columns + start, zero), np.float64) - origin
                total += x
                store(tiles, (tile * DEPTH + step) * NARROW_LANES, x)
            store(sums, start, total)
        _add_products(tiles, tiles, n_columns, products, zero)
