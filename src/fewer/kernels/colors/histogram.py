"""Counting colours in hash tables: exactly when they are few, and in cells when they are many."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.colors.pixels import OPAQUE, word_at
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.simd import LANES

EMPTY = 0xFFFF  # in `slots`, which hold places in `keys` as uint16
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# Each mask makes cells twice as large as the last: alpha and blue lose a bit, then red, then green.
_MASKS = np.array(
    [
        sum((0xFF << (level + lead) // 3 & 0xFF) << 8 * byte for byte, lead in enumerate([1, 0, 2, 2]))
        for level in range(22)
    ],
    np.uint32,
)


@inlined
def _find(slots: Array, keys: Array, key: Any) -> Any:
    """The slot that leads to `key`, or the empty one where it belongs. There are a power of two."""
    wrap = np.uint64(len(slots) - 1)
    slot = np.uint64(key) * _GOLDEN >> np.uint64(40) & wrap
    while slots[slot] != EMPTY and keys[slots[slot]] != key:
        slot = slot + np.uint64(1) & wrap
    return slot


@kernel
def index_exactly(pixels: Array, slots: Array, keys: Array, indices: Array) -> int:
    """List the distinct words in `keys` and give each pixel its place there.

    Returns how many there are, or 0 as soon as `keys` would overflow.
    """
    count = 0
    for position in range(len(pixels)):
        word = word_at(pixels, position)
        slot = _find(slots, keys, word)
        if slots[slot] == EMPTY:
            if count == len(keys):
                return 0
            keys[count], slots[slot] = word, count
            count += 1
        indices[position] = slots[slot]
    return count


@kernel
def sample_words(pixels: Array, seed: int, words: Array) -> None:
    """Cut the pixels into as many stretches as there are `words`, and draw one from each."""
    stretch = len(pixels) / len(words)
    state = np.uint64(seed)
    for at in range(len(words)):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        jitter = np.int64(state >> np.uint64(44)) / (1 << 20)
        words[at] = word_at(pixels, min(int((at + jitter) * stretch), len(pixels) - 1))


@inlined
def _cell(word: Any, level: int) -> Any:
    """Opaque pixels never share a cell with others."""
    return np.uint32(word & _MASKS[level] | (OPAQUE if word >= OPAQUE else np.uint32(0)))


@inlined
def _coarsen(slots: Array, keys: Array, sums: Array, count: int, level: int) -> int:
    for slot in range(len(slots)):
        slots[slot] = EMPTY
    kept = 0
    for old in range(count):
        key = _cell(keys[old], level)
        slot = _find(slots, keys, key)
        is_new = slots[slot] == EMPTY
        if is_new:
            keys[kept], slots[slot] = key, kept
            kept += 1
        for column in range(5):
            sums[slots[slot], column] = sums[old, column] + (0.0 if is_new else sums[slots[slot], column])
    return kept


@kernel
def tally(
    words: Array, panels: Array, weight: float, slots: Array, keys: Array, sums: Array, count: int, level: int
) -> Any:
    """Add visible words to their cells' `sums`: four coordinates, and then the number of pixels.

    Whenever the table fills, its cells double in size. Returns the new `count` of cells and `level`.
    """
    for at in range(len(words)):
        if words[at] == 0:
            continue
        while count == len(keys):
            level += 1
            count = _coarsen(slots, keys, sums, count, level)
        key = _cell(words[at], level)
        slot = _find(slots, keys, key)
        if slots[slot] == EMPTY:
            keys[count], slots[slot] = key, count
            for column in range(5):
                sums[count, column] = 0
            count += 1
        cell, lane = slots[slot], np.uint64(at) % np.uint64(LANES)
        for axis in range(4):
            sums[cell, axis] += weight * panels[np.uint64(4 * at + axis * LANES) - np.uint64(3) * lane]
        sums[cell, 4] += weight
    return count, level
