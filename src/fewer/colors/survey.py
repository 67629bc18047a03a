"""What choosing a palette needs to know of an image, and the weighted histogram of several."""

from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.colors.census import Census, take_census
from fewer.colors.spaces import Space
from fewer.colors.words import TRANSPARENT, empty_slots, flat, has_transparent, to_colors, to_words
from fewer.kernels import pool
from fewer.kernels.colors.histogram import sample_words, tally
from fewer.kernels.colors.pixels import OPAQUE, VISIBLE

SAMPLES_A_COLOR = 768
FEWEST_SAMPLES, MOST_SAMPLES = 2**15, 2**21
SPARSEST = 16  # pixels to a sample, so that a small bright detail in a large image is met
CELLS_A_COLOR = 160
FEWEST_CELLS, MOST_CELLS = 2**11, 2**14
MANY_PIXELS = 2**21  # beside labelling so many, twice the cells cost little
GLANCE = 2**12  # samples that find the background
CLOSE = 12  # levels between shades that look alike
CHUNK = 2**13  # samples whose coordinates are held at once


@dataclass(frozen=True)
class Survey:
    words: Array
    """Every colour if there is a census, and otherwise pixels drawn evenly from the whole image."""
    weights: Array
    """How many pixels each word stands for."""
    n_pixels: int
    census: Census | None
    has_transparent: bool
    background: int | None
    """A flat colour that should stay exact."""


def survey(pixels: Array, n_colors: int, seed: int) -> Survey:
    n_pixels = len(flat(pixels))
    glance = _sample(pixels, GLANCE, seed)
    background = _background(pixels, glance, n_colors)
    if census := take_census(pixels, n_colors):
        words, weights = census.words, census.counts.astype(np.float64)
    else:
        size = max(FEWEST_SAMPLES, SAMPLES_A_COLOR * n_colors, n_pixels // SPARSEST)
        # A logo may be a small part of its canvas, and it is the logo that needs the samples.
        subject = int(np.count_nonzero((glance != TRANSPARENT) & (glance != (background or TRANSPARENT))))
        words = _sample(pixels, max(size, size * len(glance) // (1 + 2 * subject)), seed)
        weights = np.broadcast_to(n_pixels / len(words), len(words))
    return Survey(words, weights, n_pixels, census, has_transparent(pixels), background)


def _sample(pixels: Array, size: int, seed: int) -> Array:
    rows = flat(pixels)
    sample = np.empty(min(size, MOST_SAMPLES, len(rows)), np.uint32)
    sample_words(rows, int(seed) % 2**63, sample)
    if sample.max() < OPAQUE and (most_opaque := rows.view(np.uint32).max()) >= VISIBLE:
        sample[sample.argmax()] = most_opaque  # however few they are, opaque pixels need an opaque colour
    return sample


def _background(pixels: Array, sample: Array, n_colors: int) -> int | None:
    """A colour that fills a fifth of the image, or a third of its edge and a fair part of the rest."""
    down, across = (1 + side // 128 for side in pixels.shape[:2])
    edge = [pixels[0, ::across], pixels[-1, ::across], pixels[::down, 0], pixels[::down, -1]]
    few = sample[:: 1 + len(sample) // 512]
    for words, share, area in ((to_words(np.vstack(edge)), 3, 1 / (8 * n_colors)), (few, 6, 1 / 5)):
        # In sorted words, one that has that share is met again that far on.
        ordered, reach = np.sort(words), len(words) // share
        for word in np.unique(ordered[reach:][ordered[reach:] == ordered[: len(words) - reach]]):
            if word != TRANSPARENT and _stands_alone(word, sample, area):
                return int(word)
    return None


def _stands_alone(word: int, sample: Array, area: float) -> bool:
    """Whether `word` covers that part of the image, and more than all the shades close to it.

    The black of a night photograph does not: it is only where a range of shadows ends.
    """
    gaps = np.abs(to_colors(sample).astype(np.int16) - to_colors(np.array([word])))
    close = int(np.count_nonzero((gaps > CLOSE).view(np.uint32) == 0))
    return int(np.count_nonzero(sample == word)) >= max(area * len(sample), close / 2)


class Histogram:
    """The visible colours of some images, in the smallest cells that are few enough."""

    def __init__(self, space: Space, n_colors: int, n_pixels: int) -> None:
        size = min(max(FEWEST_CELLS, CELLS_A_COLOR * n_colors), MOST_CELLS)
        size *= 2 if n_pixels > MANY_PIXELS else 1
        self._space, self._count, self._level = space, 0, 0
        self._table = empty_slots(size), np.empty(size, np.uint32), np.empty((size, 5))

    def add(self, image: Survey) -> None:
        for span in pool.spans(len(image.words), CHUNK):
            words, weights = image.words[span], image.weights[span].copy()
            panels = self._space.panels(words).reshape(-1)
            self._count, self._level = tally(words, panels, weights, *self._table, self._count, self._level)

    def cells(self) -> tuple[Array, Array, Array]:
        """Each cell's mean point, its number of pixels, and whether it is opaque."""
        _, keys, sums = (array[: self._count] for array in self._table)
        return (sums[:, :4] / sums[:, 4:]).astype(np.float32), sums[:, 4].copy(), keys >= OPAQUE
