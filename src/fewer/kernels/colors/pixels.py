"""Reading pixels into vectors, and placing them in a colour space.

`pixels` is always a read-only uint8 array of one row a pixel and 3 or 4 channels. Inside a kernel a
pixel is a word: a uint32 with red in its lowest byte and alpha in its highest.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.simd import LANES, bits, convert, fma, load, maximum, splat, sqrt, store
from fewer.kernels.vector import I32, Vector, emit_address, emit_join, emit_shuffle, operation

RUN = 16  # consecutive pixels that are read at once
OPAQUE = np.uint32(0xFF000000)  # the least word that is opaque
VISIBLE = np.uint32(0x01000000)  # the least word that is not fully transparent
# With this scale on alpha, a squared distance is the mean of those seen over black and over white.
ALPHA_SCALE = np.float32(np.sqrt(3) / 2)

_LEVELS = np.arange(256) / 255
LIGHT = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)
# Linear sRGB to the eye's three cone responses, as B. Ottosson defines them for Oklab.
CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ],
    np.float32,
)


@operation
def _load_run(typing: Any, pixels: Any, position: Any, channels: Any) -> Any:
    """RUN pixels of a constant number of channels, as words."""
    size = channels.literal_value

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # A load of 48 bytes would be taken apart byte by byte. Every CPU can shuffle 16 in one step.
        first, parts = builder.mul(args[1], args[1].type(size)), []
        for wanted in range(0, RUN * size, 4 * size):
            start = min(wanted, RUN * size - 16)
            offset = builder.add(first, first.type(start))
            pointer, vector = emit_address(context, builder, pixels, args[0], offset, 16)
            order = [wanted - start + size * (at // 4) + min(at % 4, size - 1) for at in range(16)]
            part = emit_shuffle(builder, builder.load(pointer, align=1, typ=vector), vector(None), order)
            parts.append(builder.bitcast(part, ir.VectorType(I32, 4)))
        words = emit_join(builder, parts)
        return builder.or_(words, words.type(int(OPAQUE) if size == 3 else 0))

    return Vector(types.uint32, RUN)(pixels, types.intp, channels), emit


@operation
def gather(typing: Any, table: Any, offsets: Any) -> Any:
    """The element of `table` at each lane's offset."""
    result = Vector(table.dtype, offsets.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(table)(context, builder, args[0]).data
        vector = context.get_value_type(result)(ir.Undefined)
        for lane in map(I32, range(offsets.lanes)):
            element = builder.load(builder.gep(data, [builder.extract_element(args[1], lane)]))
            vector = builder.insert_element(vector, element, lane)
        return vector

    return result(table, offsets), emit


@inlined
def word_at(pixels: Array, position: int) -> Any:
    """One pixel's word. Every fully transparent pixel is 0, whatever colour it hides."""
    at = np.uint64(position)
    alpha = pixels[at, 3] if pixels.shape[1] == 4 else np.uint8(255)
    word = pixels[at, 0] | pixels[at, 1] << 8 | pixels[at, 2] << 16 | alpha << 24
    return np.uint32(word if alpha else 0)


@inlined
def read_run(pixels: Array, position: int, count: int, words: Array, at: int) -> None:
    """Put RUN pixels in `words`. Where only `count` are left, the last one is repeated."""
    if count < RUN:
        for lane in range(RUN):
            words[at + lane] = word_at(pixels, position + min(lane, count - 1))
    elif pixels.shape[1] == 3:
        store(words, at, _load_run(pixels, position, 3))
    else:
        store(words, at, _load_run(pixels, position, 4))


@inlined
def is_all(pixels: Array, position: int, word: Any) -> bool:
    """Whether RUN more pixels follow, and all have that word."""
    if position + RUN > len(pixels):
        return False
    words = _load_run(pixels, position, 3) if pixels.shape[1] == 3 else _load_run(pixels, position, 4)
    same = words == splat(word, RUN) if word else words < splat(VISIBLE, RUN)
    return bits(same) == np.uint64(2**RUN - 1)


@inlined
def channel(words: Any, number: int) -> Any:
    return words >> splat(np.uint32(8 * number), words) & splat(np.uint32(255), words)


@inlined
def constant(value: Any, like: Any) -> Any:
    return splat(np.float32(value), like)


@inlined
def _mix(matrix: Array, row: int, red: Any, green: Any, blue: Any) -> Any:
    partial = fma(constant(matrix[row, 1], red), green, constant(matrix[row, 0], red) * red)
    return fma(constant(matrix[row, 2], red), blue, partial)


@inlined
def _cube_root(value: Any) -> Any:
    """For 0 to 1: the power 11/32, which square roots give, and then two of Newton's steps."""
    fourth = sqrt(sqrt(maximum(value, constant(1e-18, value))))
    sixteenth = sqrt(sqrt(fourth))
    root = fourth * sixteenth * sqrt(sixteenth)
    for _ in range(2):
        root = (root + root + value / (root * root)) * constant(1 / 3, value)
    return root


@inlined
def place(words: Any, frame: Array, oklab: bool, panel: Array, at: int) -> None:
    """Write the four coordinates of LANES words to `panel`, LANES of one after LANES of another.

    `frame` is the space's 3 × 4 affine map, of sRGB or of the cube roots of the cone responses.
    Colour is multiplied by opacity, so that what cannot be seen does not count.
    """
    if oklab:
        r = gather(LIGHT, channel(words, 0))
        g = gather(LIGHT, channel(words, 1))
        b = gather(LIGHT, channel(words, 2))
        for row in range(3):
            store(panel, at + row * LANES, _cube_root(_mix(CONES, row, r, g, b)))
        r, g, b = load(panel, at, LANES), load(panel, at + LANES, LANES), load(panel, at + 2 * LANES, LANES)
    else:
        r = convert(channel(words, 0), np.float32)
        g = convert(channel(words, 1), np.float32)
        b = convert(channel(words, 2), np.float32)
    alpha = convert(channel(words, 3), np.float32)
    opacity = alpha * constant(1 / 255, words)
    for row in range(3):
        store(panel, at + row * LANES, (_mix(frame, row, r, g, b) + constant(frame[row, 3], words)) * opacity)
    store(panel, at + 3 * LANES, (alpha - constant(255, words)) * constant(ALPHA_SCALE, words))


@kernel
def place_all(words: Array, frame: Array, oklab: bool, panels: Array) -> None:
    """The coordinates of a multiple of LANES words."""
    for at in range(0, len(words), LANES):
        place(load(words, at, LANES), frame, oklab, panels, 4 * at)
