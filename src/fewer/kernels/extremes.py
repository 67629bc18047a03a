"""The least and the greatest lane of an int32 vector, or of a float32 one that holds no NaN."""

from typing import Any

from numba import types

from fewer.kernels.vector import emit_call, operation


def _reduction(value: Any, extreme: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = isinstance(value.dtype, types.Float)
        name = f"f{extreme}.v{value.lanes}f32" if floats else f"s{extreme}.v{value.lanes}i32"
        flags = ("nnan", "nsz") * floats
        return emit_call(
            builder, f"llvm.vector.reduce.{name}", args[0].type.element, list(args), fastmath=flags
        )

    return value.dtype(value), emit


@operation
def least_lane(typing: Any, value: Any) -> Any:
    return _reduction(value, "min")


@operation
def greatest_lane(typing: Any, value: Any) -> Any:
    return _reduction(value, "max")
