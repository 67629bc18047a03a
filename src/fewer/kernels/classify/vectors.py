"""Vector functions that only the classifiers need."""

from typing import Any

import numpy as np

from fewer.kernels.compile import inlined
from fewer.kernels.simd import convert, fma, maximum, reinterpret
from fewer.kernels.vector import emit_shuffle, emit_splat, operation

LOG2_E = 1.4426950408889634


@operation
def like(typing: Any, model: Any, value: Any) -> Any:
    """`value` in every lane of a vector of `model`'s type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_splat(builder, args[1], model.lanes)

    return model(model, model.dtype), emit


@operation
def running_total(typing: Any, value: Any) -> Any:
    """In each lane, the sum of the floats up to and including it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, lanes, zeros = args[0], value.lanes, args[0].type(None)
        for shift in (1 << power for power in range(lanes.bit_length() - 1)):
            shifted = emit_shuffle(builder, zeros, vector, [*range(lanes - shift, 2 * lanes - shift)])
            vector = builder.fadd(vector, shifted)
        return vector

    return value(value), emit


@operation
def last(typing: Any, value: Any) -> Any:
    """The last lane, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_shuffle(builder, args[0], args[0], [value.lanes - 1] * value.lanes)

    return value(value), emit


@inlined
def exp2(x: Any) -> Any:
    """2 to the power of float32 lanes that are at most about 0. It stops falling at 2**-60.

    That floor keeps later products clear of subnormal numbers, which are slow on many CPUs.
    """
    x = maximum(x, like(x, -60))
    whole = convert(x - like(x, 0.5), np.int32)
    part = x - convert(whole, np.float32)
    # Chebyshev's interpolant of (2**t - 1) / t on [-1/2, 1/2].
    series = fma(like(x, 0.000154531629), part, like(x, 0.00133908634))
    series = fma(series, part, like(x, 0.00961808256))
    series = fma(series, part, like(x, 0.0555035711))
    series = fma(series, part, like(x, 0.240226508))
    series = fma(series, part, like(x, 0.693147188))
    series = fma(series, part, like(x, 1))
    return reinterpret(reinterpret(series, np.int32) + (whole << like(whole, 23)), np.float32)


@inlined
def log2(x: Any) -> Any:
    """The base-2 logarithm of positive float32 lanes."""
    pattern = reinterpret(x, np.int32)
    # Adding 1 - sqrt(1/2), as bits, leaves a mantissa between sqrt(1/2) and sqrt(2).
    whole = ((pattern + like(pattern, 0x004AFB0D)) >> like(pattern, 23)) - like(pattern, 127)
    mantissa = reinterpret(pattern - (whole << like(pattern, 23)), np.float32)
    ratio = (mantissa - like(x, 1)) / (mantissa + like(x, 1))
    square = ratio * ratio
    # The series of 2 artanh(ratio) / ln 2.
    series = fma(like(x, 2 * LOG2_E / 7), square, like(x, 2 * LOG2_E / 5))
    series = fma(series, square, like(x, 2 * LOG2_E / 3))
    series = fma(series, square, like(x, 2 * LOG2_E))
    return fma(series, ratio, convert(whole, np.float32))
