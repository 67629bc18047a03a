"""Explicit SIMD for Numba: the operators and operations that kernels use on vectors.

A vector may be wider than a register. LLVM splits it into the registers that the target has, so
one source serves AVX-512, AVX2 and Arm. Lane counts must be powers of two known at compile time.
Vectors of one type support `+ - * / & | ^ << >>` and comparisons, which give vectors of booleans.
Offsets count elements from the start of a C-contiguous array, and nothing checks them.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from fewer.arrays import Array
from fewer.kernels.vector import (
    DOUBLES,
    I32,
    SINGLES,
    Vector,
    emit_address,
    emit_call,
    emit_compare,
    emit_convert,
    emit_extreme,
    emit_fold,
    emit_join,
    emit_shuffle,
    emit_splat,
    interleaving,
    operation,
)

# Numba's target, not the host: NUMBA_CPU_NAME and NUMBA_CPU_FEATURES are obeyed.
TRIPLE, CPU, _features = cpu_target.target_context.codegen().magic_tuple()
FEATURES = frozenset(feature[1:] for feature in _features.split(",") if feature.startswith("+"))
# How many 32-bit values one register holds.
WIDTH = 16 if "avx512f" in FEATURES else 8 if "avx" in FEATURES else 4
# Four accumulators of this many lanes fill half of the registers: x86 has 16 without AVX-512, the rest 32.
LANES = WIDTH * (2 if TRIPLE.startswith("x86") and WIDTH < 16 else 4)


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """An uninitialised array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % 64)


def padded(points: Array, count: int) -> Array:
    """`count` aligned float32 rows of whole vectors, which hold the points and then zeros."""
    result = aligned((count, points.shape[1] + -points.shape[1] % WIDTH), np.float32)
    (n_rows, n_columns) = points.shape
    result[:n_rows, :n_columns], result[:n_rows, n_columns:], result[n_rows:] = points, 0, 0
    return result


def read_only(array: Array) -> Array:
    """A C-contiguous view that cannot be written, so that writable and read-only input share one kernel."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def _count(lanes: Any) -> int:
    """A lane count is given as a constant, or as a vector that has that many."""
    return lanes.lanes if isinstance(lanes, Vector) else lanes.literal_value


def _suffix(vector: Vector) -> str:
    return f"v{vector.lanes}{'f' if isinstance(vector.dtype, types.Float) else 'i'}{vector.dtype.bitwidth}"


@operation
def load(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """`lanes` consecutive elements of `array`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, vector = emit_address(context, builder, array, args[0], args[1], _count(lanes))
        return builder.load(pointer, align=1, typ=vector)

    return Vector(array.dtype, _count(lanes))(array, types.intp, lanes), emit


@operation
def load_some(typing: Any, array: Any, offset: Any, count: Any, lanes: Any) -> Any:
    """`count` consecutive elements of `array`, and then zeros. Nothing is read beyond those."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width = _count(lanes)
        pointer, vector = emit_address(context, builder, array, args[0], args[1], width)
        numbers = ir.Constant(ir.VectorType(I32, width), list(range(width)))
        wanted = builder.icmp_signed("<", numbers, emit_splat(builder, builder.trunc(args[2], I32), width))
        name = f"llvm.masked.load.{_suffix(Vector(array.dtype, width))}.p0"
        return emit_call(builder, name, vector, [pointer, I32(1), wanted, ir.Constant(vector, None)])

    return Vector(array.dtype, _count(lanes))(array, types.intp, types.intp, lanes), emit


@operation
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector over consecutive elements of an array of the same type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, _ = emit_address(context, builder, array, args[0], args[1], value.lanes)
        builder.store(args[2], pointer, align=1)

    return types.void(array, types.intp, Vector(array.dtype, value.lanes)), emit


@operation
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line that holds an element, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, _ = emit_address(context, builder, array, args[0], args[1], 1)
        byte = builder.bitcast(pointer, cgutils.voidptr_t)
        # For reading, into the second level of the cache, as data.
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), [byte, I32(0), I32(2), I32(1)])

    return types.void(array, types.intp), emit


@operation
def item_bytes(typing: Any, array: Any) -> Any:
    """`array.itemsize`, as a constant that loops can be unrolled by."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_constant(types.intp, array.dtype.bitwidth // 8)

    return types.intp(array), emit


@operation
def splat(typing: Any, value: Any, lanes: Any) -> Any:
    """`value` in every lane. Its type is the vector's, so write `splat(np.float32(0), LANES)`."""
    vector = Vector(types.unliteral(value), _count(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_splat(builder, args[0], vector.lanes)

    return vector(vector.dtype, lanes), emit


@operation
def convert(typing: Any, value: Any, dtype: Any) -> Any:
    """Each lane as another type, such as `np.float64`. Floats are cut toward zero to make integers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_convert(context, builder, args[0], value.dtype, dtype.dtype)

    return Vector(dtype.dtype, value.lanes)(value, dtype), emit


@operation
def reinterpret(typing: Any, value: Any, dtype: Any) -> Any:
    """The same bits as another type of the same size."""
    vector = Vector(dtype.instance_type, value.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(vector))

    return vector(value, dtype), emit


@operation
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, fused where the CPU can."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_call(builder, f"llvm.fmuladd.{_suffix(a)}", args[0].type, list(args))

    return a(a, a, a), emit


@operation
def sqrt(typing: Any, value: Any) -> Any:
    """The square root of each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_call(builder, f"llvm.sqrt.{_suffix(value)}", args[0].type, list(args))

    return value(value), emit


@operation
def select(typing: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `condition` holds, `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*args)

    return then(condition, then, then), emit


@operation
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        add = builder.fadd if isinstance(value.dtype, types.Float) else builder.add
        return builder.extract_element(emit_fold(builder, args[0], add), I32(0))

    return value.dtype(value), emit


@operation
def totals(typing: Any, vectors: Any) -> Any:
    """The sums of a tuple of four or eight float vectors, as lanes. It is cheaper than `total` of each."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def add(first: Any, second: Any, *orders: list[int]) -> Any:
            return builder.fadd(*(emit_shuffle(builder, first, second, order) for order in orders))

        parts = cgutils.unpack_tuple(builder, args[0])
        # Shuffles stay within groups of four lanes until each group has a part of four sums.
        for patterns in (SINGLES, DOUBLES):
            orders = [interleaving(pattern, vectors.dtype.lanes) for pattern in patterns]
            parts = [add(a, b, *orders) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        groups = emit_join(builder, parts)
        while (count := groups.type.count) > len(vectors):
            halves = ([at for at in range(count) if at // 4 % 2 == odd] for odd in (0, 1))
            groups = add(groups, groups, *halves)
        return groups

    return Vector(vectors.dtype.dtype, len(vectors))(vectors), emit


@operation
def least(typing: Any, value: Any) -> Any:
    """The least lane. Unlike `extremes.least_lane`, it may be given float64, or a NaN."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lesser = partial(emit_extreme, builder, value, "<")
        return builder.extract_element(emit_fold(builder, args[0], lesser), I32(0))

    return value.dtype(value), emit


@operation
def vector_of(typing: Any, values: Any) -> Any:
    """A tuple of numbers of one type, as a vector."""
    vector = Vector(values.dtype, len(values))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = context.get_value_type(vector)(ir.Undefined)
        for lane, value in enumerate(cgutils.unpack_tuple(builder, args[0])):
            result = builder.insert_element(result, value, I32(lane))
        return result

    return vector(values), emit


@operation
def bits(typing: Any, condition: Any) -> Any:
    """A vector of booleans as a uint64, lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(condition.lanes)), ir.IntType(64))

    return types.uint64(condition), emit


@operation
def lowest_bit(typing: Any, mask: Any) -> Any:
    """The position of the lowest set bit of a uint64 that is not 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.uint64(types.uint64), emit


def _define(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Teach Numba `function` for two vectors of one type."""

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, args: Any, keywords: Any) -> Any:
            if len(args) == 2 and isinstance(args[0], Vector) and args[0] == args[1]:
                return (Vector(types.boolean, args[0].lanes) if compares else args[0])(*args)
            return None

    @lower_builtin(function, Vector, Vector)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, signature.args[0], *args)


def _define_arithmetic(name: str, on_integers: str, on_floats: str = "") -> None:
    def emit(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
        return getattr(builder, on_floats if isinstance(vector.dtype, types.Float) else on_integers)(a, b)

    _define(getattr(operator, f"__{name}__"), emit)
    _define(getattr(operator, f"__i{name}__"), emit)


def _define_comparison(function: Any, symbol: str) -> None:
    _define(function, lambda builder, vector, a, b: emit_compare(builder, vector, symbol, a, b), True)


def _define_extreme(function: Any, symbol: str) -> None:
    _define(function, lambda builder, vector, a, b: emit_extreme(builder, vector, symbol, a, b))


def minimum(a: Any, b: Any) -> Any:
    """The lesser of each pair of lanes."""
    raise TypeError("Vectors exist only inside kernels.")


def maximum(a: Any, b: Any) -> Any:
    """The greater of each pair of lanes."""
    raise TypeError("Vectors exist only inside kernels.")


_define_arithmetic("add", "add", "fadd")
_define_arithmetic("sub", "sub", "fsub")
_define_arithmetic("mul", "mul", "fmul")
_define_arithmetic("truediv", "sdiv", "fdiv")
_define_arithmetic("and", "and_")
_define_arithmetic("or", "or_")
_define_arithmetic("xor", "xor")
_define_arithmetic("lshift", "shl")
_define_arithmetic("rshift", "lshr")
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")
_define_extreme(minimum, "<")
_define_extreme(maximum, ">")
