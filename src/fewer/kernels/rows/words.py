"""Exact dot products of small integers, packed GROUP to a 32-bit word."""

from typing import Any

from llvmlite import ir
from numba import types

from fewer.kernels.simd import CPU, FEATURES, WIDTH
from fewer.kernels.vector import I32, emit_call, emit_join, emit_shuffle, operation

VNNI = "avx512vnni" in FEATURES or ("avxvnni" in FEATURES and WIDTH == 8)
PAIRED = "avx512bw" in FEATURES or ("avx2" in FEATURES and WIDTH == 8)
# Arm's dot product. LLVM seldom lists it among the features, but knows it from these names.
DOTPROD = "dotprod" in FEATURES or CPU.startswith(("apple-m", "neoverse", "ampere1", "oryon"))
ARE_QUICK = PAIRED or DOTPROD
"""Whether these products are quicker than those of float32."""
# Four bytes where the CPU can multiply those, and otherwise two 16-bit values.
GROUP = 4 if VNNI or DOTPROD else 2
RIGHT_BIAS = 0 if DOTPROD else 128  # added to signed values on the right, which only Arm takes as they are
TOP_BITS = -0x7F7F7F80  # flipping them takes 128 from each byte, and makes it signed


def _emit_word_products(builder: Any, left: Any, right: Any, sums: Any, on_arm: str) -> Any:
    """For one register: `sums` plus, in each lane, the dot product of the values packed in it."""
    octets = ir.VectorType(ir.IntType(8), 4 * WIDTH)
    if GROUP == 4:
        name = f"llvm.x86.avx512.vpdpbusd.{32 * WIDTH}" if VNNI else f"llvm.aarch64.neon.{on_arm}.v4i32.v16i8"
        arguments = [sums, builder.bitcast(right, octets), builder.bitcast(left, octets)]
        return emit_call(builder, name, sums.type, arguments)
    halves = ir.VectorType(ir.IntType(16), 2 * WIDTH)
    if PAIRED:
        name = "llvm.x86.avx512.pmaddw.d.512" if WIDTH == 16 else "llvm.x86.avx2.pmadd.wd"
        arguments = [builder.bitcast(left, halves), builder.bitcast(right, halves)]
        return builder.add(sums, emit_call(builder, name, sums.type, arguments))
    wide = ir.VectorType(I32, 2 * WIDTH)
    products = builder.mul(*(builder.sext(builder.bitcast(side, halves), wide) for side in (left, right)))
    pairs = (emit_shuffle(builder, products, products, list(range(at, 2 * WIDTH, 2))) for at in (0, 1))
    return builder.add(sums, builder.add(*pairs))


def _operation(on_arm: str) -> Any:
    def typed(typing: Any, left: Any, right: Any, sums: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if sums.dtype == types.float64:
                return emit_call(builder, f"llvm.fmuladd.v{sums.lanes}f64", args[0].type, list(args))
            parts = []
            for start in range(0, sums.lanes, WIDTH):
                lanes = list(range(start, start + WIDTH))
                a, b, c = (emit_shuffle(builder, arg, arg, lanes) for arg in args)
                parts.append(_emit_word_products(builder, a, b, c, on_arm))
            return emit_join(builder, parts)

        return sums(sums, sums, sums), emit

    return operation(typed)


multiply_add = _operation("udot")
"""`sums + left * right`, of float64 or of words of bytes. With VNNI those on the left are signed."""
multiply_add_signed = _operation("sdot")
"""The same for words of signed values, with RIGHT_BIAS added to those on the right."""
