"""Exact dot products of small integers, packed GROUP to a 32-bit word."""

from typing import Any

from llvmlite import ir
from numba import types

from fewer.kernels import simd
from fewer.kernels.simd import FEATURES, WIDTH

VNNI = "avx512vnni" in FEATURES or ("avxvnni" in FEATURES and WIDTH == 8)
PAIRED = "avx512bw" in FEATURES or ("avx2" in FEATURES and WIDTH == 8)
# Four bytes where the CPU can multiply those, and otherwise two 16-bit values.
GROUP = 4 if VNNI else 2


def _emit_word_products(builder: Any, left: Any, right: Any, sums: Any) -> Any:
    """For one register: `sums` plus, in each lane, the dot product of the values packed in it."""
    if VNNI:
        name = f"llvm.x86.avx512.vpdpbusd.{32 * WIDTH}"
        octets = ir.VectorType(ir.IntType(8), 4 * WIDTH)
        return simd.emit_call(
            builder, name, sums.type, [sums, builder.bitcast(right, octets), builder.bitcast(left, octets)]
        )
    halves = ir.VectorType(ir.IntType(16), 2 * WIDTH)
    if PAIRED:
        name = "llvm.x86.avx512.pmaddw.d.512" if WIDTH == 16 else "llvm.x86.avx2.pmadd.wd"
        arguments = [builder.bitcast(left, halves), builder.bitcast(right, halves)]
        return builder.add(sums, simd.emit_call(builder, name, sums.type, arguments))
    wide = ir.VectorType(simd.I32, 2 * WIDTH)
    products = builder.mul(*(builder.sext(builder.bitcast(side, halves), wide) for side in (left, right)))
    pairs = (simd.emit_shuffle(builder, products, products, list(range(at, 2 * WIDTH, 2))) for at in (0, 1))
    return builder.add(sums, builder.add(*pairs))


@simd.operation
def multiply_add(typing: Any, left: Any, right: Any, sums: Any) -> Any:
    """`sums + left * right`. Integer lanes are words: signed on the left, 0 to 255 on the right."""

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
