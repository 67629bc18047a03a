"""Counting colours in hash tables: exactly when they are few, and in cells when they are many."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.colors.pixels import OPAQUE, RUN, is_all, word_at
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.simd import LANES, splat, store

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
def count_exactly(pixels: Array, slots: Array, keys: Array, counts: Array) -> int:
    """List the distinct words in `keys`, with how many pixels each has.

    Returns how many there are, or 0 as soon as `keys` would overflow.
    """
    count, first, word, place = 0, 0, np.uint32(0), np.uint16(0)
    while first < len(pixels):
        for position in range(first, min(first + RUN, len(pixels))):
            word = word_at(pixels, position)
            slot = _find(slots, keys, word)
            if slots[slot] == EMPTY:
                if count == len(keys):
                    return 0
                keys[count], counts[count], slots[slot] = word, 0, count
                count += 1
            place = slots[slot]
            counts[place] += 1
        first = start = first + RUN
        while is_all(pixels, first, word):
            first += RUN
        counts[place] += first - start
    return count


@kernel
def look_up(pixels: Array, slots: Array, keys: Array, numbers: Array, indices: Array) -> None:
    """Give each pixel the number of its word, which `count_exactly` has listed."""
    first, word, number = 0, np.uint32(0), np.uint8(0)
    while first < len(pixels):
        for position in range(first, min(first + RUN, len(pixels))):
            word = word_at(pixels, position)
            # The bound matters only if another thread changes the image meanwhile.
            number = numbers[min(slots[_find(slots, keys, word)], np.uint16(len(numbers) - 1))]
            indices[np.uint64(position)] = number
        first += RUN
        while is_all(pixels, first, word):
            store(indices, first, splat(number, RUN))
            first += RUN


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
    words: Array,
    panels: Array,
    weights: Array,
    slots: Array,
    keys: Array,
    sums: Array,
    count: int,
    level: int,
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
        cell, lane, weight = slots[slot], np.uint64(at) % np.uint64(LANES), weights[at]
        for axis in range(4):
            sums[cell, axis] += weight * panels[np.uint64(4 * at + axis * LANES) - np.uint64(3) * lane]
        sums[cell, 4] += weight
    return count, level
