"""Exact dot products of small integers, packed into 32-bit words."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from fewer.kernels.simd import CPU, FEATURES, WIDTH
from fewer.kernels.vector import I32, emit_call, emit_join, emit_shuffle, operation

VNNI = "avx512vnni" in FEATURES or ("avxvnni" in FEATURES and WIDTH == 8)
HALVED = not VNNI and ("avx512bw" in FEATURES or ("avx2" in FEATURES and WIDTH == 8))
"""Whether `multiply_add_signed` keeps a sum in two 16-bit halves, each for two bytes of a word."""
# Arm's dot product. LLVM seldom lists it among the features, but knows it from these names.
DOTPROD = "dotprod" in FEATURES or CPU.startswith(("apple-m", "neoverse", "ampere1", "oryon"))
ARE_QUICK = VNNI or HALVED or DOTPROD
"""Whether these products are quicker than those of float32."""
# Values in a word: four bytes where the CPU can multiply those, and otherwise two of 16 bits.
GROUP, SIGNED_GROUP = 4 if VNNI or DOTPROD else 2, 4 if ARE_QUICK else 2
# Signed values on the left are at most this large, since a halved product of two pairs must fit in 16 bits,
LEFT_PEAK = 63 if HALVED else 127
# and have this added, since only Arm takes them as they are.
LEFT_BIAS = 0 if DOTPROD else LEFT_PEAK + 1
TOP_BITS = -0x7F7F7F80  # flipping them takes 128 from each byte, and makes it signed

_OCTETS, _HALVES = ir.VectorType(ir.IntType(8), 4 * WIDTH), ir.VectorType(ir.IntType(16), 2 * WIDTH)


def _emit_fours(builder: Any, unsigned: Any, signed: Any, sums: Any, on_arm: str) -> Any:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * WIDTH}" if VNNI else f"llvm.aarch64.neon.{on_arm}.v4i32.v16i8"
    octets = (builder.bitcast(side, _OCTETS) for side in (unsigned, signed))
    return emit_call(builder, name, sums.type, [sums, *octets])


def _emit_pairs(builder: Any, left: Any, right: Any) -> Any:
    sides = [builder.bitcast(side, _HALVES) for side in (left, right)]
    if HALVED:
        name = "llvm.x86.avx512.pmaddw.d.512" if WIDTH == 16 else "llvm.x86.avx2.pmadd.wd"
        return emit_call(builder, name, left.type, sides)
    products = builder.mul(*(builder.sext(side, ir.VectorType(I32, 2 * WIDTH)) for side in sides))
    pairs = (emit_shuffle(builder, products, products, list(range(at, 2 * WIDTH, 2))) for at in (0, 1))
    return builder.add(*pairs)


def _emit_unsigned(builder: Any, left: Any, right: Any, sums: Any) -> Any:
    if GROUP == 4:
        return _emit_fours(builder, right, left, sums, "udot")
    return builder.add(sums, _emit_pairs(builder, left, right))


def _emit_signed(builder: Any, left: Any, right: Any, sums: Any) -> Any:
    if HALVED:
        name = "llvm.x86.avx512.pmaddubs.w.512" if WIDTH == 16 else "llvm.x86.avx2.pmadd.ub.sw"
        products = emit_call(
            builder, name, _HALVES, [builder.bitcast(side, _OCTETS) for side in (left, right)]
        )
        return builder.bitcast(builder.add(builder.bitcast(sums, _HALVES), products), sums.type)
    if GROUP == 4:
        return _emit_fours(builder, left, right, sums, "sdot")
    return builder.add(sums, _emit_pairs(builder, left, right))


def _emit_negated(builder: Any, sums: Any) -> Any:
    return builder.bitcast(builder.neg(builder.bitcast(sums, _HALVES if HALVED else sums.type)), sums.type)


def _emit_whole(builder: Any, sums: Any) -> Any:
    return _emit_pairs(builder, sums, ir.Constant(sums.type, [0x10001] * WIDTH)) if HALVED else sums


def _by_register(emit_one: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        spans = (list(range(start, start + WIDTH)) for start in range(0, args[0].type.count, WIDTH))
        parts = ([emit_shuffle(builder, arg, arg, lanes) for arg in args] for lanes in spans)
        return emit_join(builder, [emit_one(builder, *part) for part in parts])

    return emit


@operation
def multiply_add(typing: Any, left: Any, right: Any, sums: Any) -> Any:
    """`sums + left * right`, of float64 or of words of GROUP bytes. With VNNI the left ones are signed."""

    def emit_floats(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_call(builder, f"llvm.fmuladd.v{sums.lanes}f64", args[0].type, list(args))

    emit = emit_floats if sums.dtype == types.float64 else _by_register(_emit_unsigned)
    return sums(sums, sums, sums), emit


@operation
def multiply_add_signed(typing: Any, left: Any, right: Any, sums: Any) -> Any:
    """The same for words of SIGNED_GROUP signed values. Halves wrap round, so only the last sum must fit."""
    return sums(sums, sums, sums), _by_register(_emit_signed)


@operation
def negated(typing: Any, sums: Any) -> Any:
    """Minus a result of `multiply_add_signed`, in its form."""
    return sums(sums), _by_register(_emit_negated)


@operation
def whole(typing: Any, sums: Any) -> Any:
    """A result of `multiply_add_signed` as 32-bit numbers."""
    return sums(sums), _by_register(_emit_whole)
