"""Numba's vector type, and the pieces of LLVM code from which operations on it are built."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

I32 = ir.IntType(32)
# The two steps that transpose four lanes of four vectors, as patterns for `interleaving`.
SINGLES, DOUBLES = ((0, 4, 1, 5), (2, 6, 3, 7)), ((0, 1, 4, 5), (2, 3, 6, 7))


class Vector(types.Type):
    """Numba's type for `lanes` values of one scalar type."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def operation(define: Callable[..., Any]) -> Any:
    """Declare a vector operation. `define` takes Numba types and returns a signature and an emitter."""
    return intrinsic(prefer_literal=True)(define)


def emit_address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, lanes: int) -> Any:
    """A pointer to `lanes` elements of an array, with the vector type that it points to."""
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), lanes)
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer()), vector


def emit_shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(order)), order))


def interleaving(pattern: tuple[int, ...], lanes: int) -> list[int]:
    """The order that mixes two vectors within each group of four lanes, where 4 to 7 name the second's."""
    return [start + lane % 4 + lane // 4 * lanes for start in range(0, lanes, 4) for lane in pattern]


def emit_join(builder: Any, parts: list[Any]) -> Any:
    """One vector from a power of two of equal ones, end to end."""
    while len(parts) > 1:
        order = list(range(2 * parts[0].type.count))
        parts = [emit_shuffle(builder, parts[at], parts[at + 1], order) for at in range(0, len(parts), 2)]
    return parts[0]


def emit_call(builder: Any, name: str, returns: Any, arguments: list[Any], **options: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options)


def emit_convert(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """Convert each lane from the Numba scalar type `source` to `target`."""
    if source == target:
        return value
    kind = ir.VectorType(context.get_value_type(target), value.type.count)
    wider = target.bitwidth > source.bitwidth
    if isinstance(source, types.Float) and isinstance(target, types.Float):
        return (builder.fpext if wider else builder.fptrunc)(value, kind)
    if isinstance(source, types.Float):
        return builder.fptosi(value, kind)
    if isinstance(target, types.Float):
        return (builder.sitofp if source.signed else builder.uitofp)(value, kind)
    return ((builder.sext if source.signed else builder.zext) if wider else builder.trunc)(value, kind)


def emit_splat(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, I32(0))
    return emit_shuffle(builder, first, first, [0] * lanes)


def emit_fold(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    """Combine the halves of a vector until one lane is left."""
    while (count := vector.type.count) > 1:
        halves = (list(range(start, start + count // 2)) for start in (0, count // 2))
        vector = combine(*(emit_shuffle(builder, vector, vector, half) for half in halves))
    return vector


def emit_compare(builder: Any, vector: Vector, symbol: str, a: Any, b: Any) -> Any:
    if isinstance(vector.dtype, types.Float):
        return builder.fcmp_ordered(symbol, a, b)
    return (builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned)(symbol, a, b)


def emit_extreme(builder: Any, vector: Vector, symbol: str, a: Any, b: Any) -> Any:
    """Where either lane is NaN this gives the second, as x86's single instruction does."""
    return builder.select(emit_compare(builder, vector, symbol, a, b), a, b)
