"""A colour as one uint32, its word: the form in which colours are compared, sorted and counted."""

import numpy as np

from fewer.arrays import Array
from fewer.kernels.colors.histogram import EMPTY
from fewer.kernels.colors.pixels import VISIBLE

TRANSPARENT = 0  # the word of every fully transparent colour


def to_words(colors: Array) -> Array:
    """From rows of 3 or 4 uint8 channels."""
    padded = np.full((len(colors), 4), 255, np.uint8)
    padded[:, : colors.shape[1]] = colors
    words = padded.view(np.uint32).ravel()
    return words * (words >= VISIBLE)


def to_colors(words: Array) -> Array:
    """To rows of 4 uint8 channels."""
    return np.array(words, np.uint32).view(np.uint8).reshape(-1, 4)


def flat(pixels: Array) -> Array:
    """One row a pixel, as the kernels take them."""
    return pixels.reshape(-1, pixels.shape[2])


def has_transparent(pixels: Array) -> bool:
    """Whether any pixel is fully transparent."""
    return pixels.shape[2] == 4 and bool(pixels.view(np.uint32).min() < VISIBLE)


def empty_slots(n_keys: int) -> Array:
    """The slots of a hash table, so many that a search seldom meets another key."""
    return np.full(8 << (n_keys - 1).bit_length(), EMPTY, np.uint16)
