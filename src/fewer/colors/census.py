"""Every colour of an image that has few, such as a screenshot, a chart or a grey photograph.

A sample would miss the rare shades at the edges of text, which are most of the error in such an image.
"""

from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.colors.words import empty_slots, flat, to_colors
from fewer.kernels import pool
from fewer.kernels.colors.histogram import count_exactly, sample_words
from fewer.kernels.simd import read_only

MOST_WORDS = 2**15
GLANCE = 2**10  # pixels that tell a photograph from a flat image
FLAT_WORDS = 128  # among those
BLOCK_PIXELS = 2**19


class Census(NamedTuple):
    words: Array
    counts: Array
    slots: Array
    """The hash table that finds a word's place."""


def take_census(pixels: Array, n_colors: int) -> Census | None:
    """None if the image has so many more than `n_colors` that a sample serves as well."""
    rows = flat(pixels)
    glance = np.empty(min(GLANCE, len(rows)), np.uint32)
    sample_words(rows, 0, glance)
    if np.count_nonzero(np.diff(np.sort(glance))) > max(FLAT_WORDS, 2 * n_colors):
        return None
    if len(rows) <= BLOCK_PIXELS:
        return _counted(rows)
    parts: list[tuple[Array, Array]] = []
    size = -(-len(rows) // (2 * -(-len(rows) // (2 * BLOCK_PIXELS))))  # an even number of equal blocks
    blocks = pool.spans(len(rows), size)
    for wave in pool.spans(len(blocks), pool.thread_count()):
        found = pool.run(lambda span: _counted(rows[span]), blocks[wave])
        if not all(found):
            return None
        parts += [(part.words, part.counts) for part in filter(None, found)]
    words, counts = map(np.concatenate, zip(*parts, strict=True))
    words, places = np.unique(words, return_inverse=True)
    whole = _counted(read_only(to_colors(words)))
    return whole and whole._replace(counts=np.bincount(places, counts).astype(np.int64))


def _counted(rows: Array) -> Census | None:
    most = min(len(rows), MOST_WORDS)
    words, counts, slots = np.empty(most, np.uint32), np.empty(most, np.int64), empty_slots(most)
    count = count_exactly(rows, slots, words, counts)
    return Census(words[:count], counts[:count], slots) if count else None
