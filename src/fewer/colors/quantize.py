"""Reducing an image to few colours."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.colors.census import take_census
from fewer.colors.palette import choose_palette
from fewer.colors.remap import remap, reorder
from fewer.colors.result import MAX_COLORS, SPACES, Quantized
from fewer.colors.spaces import space_for
from fewer.colors.survey import Survey, survey
from fewer.colors.words import TRANSPARENT, flat, has_transparent, to_colors, to_words
from fewer.errors import InputError
from fewer.io.image_reader import ImageSource, read_image
from fewer.io.palettes import Colors, as_colors
from fewer.kernels import pool
from fewer.kernels.colors.pixels import OPAQUE
from fewer.progress import announce
from fewer.seeds import seed_from


def quantize(
    image: ImageSource,
    n_colors: int = MAX_COLORS,
    *,
    dither: float = 0.0,
    space: str = "balanced",
    psnr: float | None = None,
    keep: Colors | None = None,
    palette: Colors | None = None,
    random_state: Any = 0,
) -> Quantized:
    """Reduce an image to at most `n_colors` colours.

    An image that already has so few is returned exactly. A flat background keeps its exact colour,
    transparent pixels stay transparent, and opaque pixels stay opaque.

    Parameters
    ----------
    image : path, bytes of a file, Pillow image or array
        An array is height × width, with 1 to 4 channels last if it has any. Floats run from 0 to 1,
        uint16 to 65,535, and other integers to 255.
    n_colors : int
        From 1 to 256.
    dither : float
        The strength of Floyd-Steinberg dithering, from 0 to 1. It trades bands for grain.
    space : {"balanced", "rgb", "oklab"}
        Where colours are compared. "rgb" is plain K-means on the pixels and gives the least
        squared error, "oklab" favours the eye, and "balanced" lies between them.
    psnr : float, optional
        Use only as many colours as reach this quality in decibels, up to `n_colors`.
    keep : colours, optional
        Colours that the palette must hold, such as ``["white", "#ff8800", (0, 0, 128)]``.
    palette : colours, or the path of a .json, .css or .gpl file or of an image, optional
        Map onto these, in this order, rather than choose. A transparent colour is added if the
        image needs one.
    random_state : int, generator or None
        Picks the pixels that are sampled.

    Returns
    -------
    Quantized
        The palette, most used colour first, each pixel's index, and the error.

    Examples
    --------
    >>> import fewer, numpy as np
    >>> ramp = np.tile(np.arange(256, dtype=np.uint8), (16, 1))
    >>> result = fewer.quantize(ramp, 4)
    >>> result.palette.shape, round(result.psnr)
    ((4, 3), 23)
    """
    kept, seed = _checked(n_colors, space, keep), seed_from(random_state)
    if not isinstance(dither, Real) or not 0 <= dither <= 1:
        raise InputError(f"dither must be a number from 0 to 1, not {dither!r}.")
    if psnr is not None and not (isinstance(psnr, Real) and psnr > 0):
        raise InputError(f"psnr must be a positive number of decibels, such as 35, not {psnr!r}.")
    if palette is not None:
        if psnr is not None or len(kept):
            raise InputError("A given palette is used as it is, so psnr and keep cannot go with it.")
        return _onto(read_image(image), as_colors(palette), n_colors, space, float(dither))
    pixels = read_image(image)

    def attempt(count: int) -> Quantized:
        return _reduce(pixels, count, kept, space, float(dither), seed)

    best = attempt(int(n_colors))
    if psnr is None:
        return best
    if best.psnr < psnr:
        warnings.warn(f"{n_colors} colours reach {best.psnr:.1f} dB, short of {psnr:g}.", stacklevel=2)
        return best
    too_few, enough = len(kept) + has_transparent(pixels), best.n_colors
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if (trial := attempt(middle)).psnr >= psnr:
            best, enough = trial, trial.n_colors
        else:
            too_few = middle
    return best


def shared_palette(
    images: Iterable[ImageSource],
    n_colors: int = MAX_COLORS,
    *,
    space: str = "balanced",
    keep: Colors | None = None,
    random_state: Any = 0,
    skip_bad: bool = False,
) -> Array:
    """Choose one palette for many images, to pass to `quantize` as `palette`.

    Every pixel counts alike, and the images are never all in memory. `skip_bad` passes over those
    that cannot be read, unless none can. The other parameters are those of `quantize`.

    Returns
    -------
    array of uint8
        Colours × 3, or × 4 if any is not opaque.

    Examples
    --------
    >>> import fewer, numpy as np
    >>> images = [np.zeros((8, 8), np.uint8), np.full((8, 8), 200, np.uint8)]
    >>> fewer.shared_palette(images, 2).tolist()
    [[0, 0, 0], [200, 200, 200]]
    """
    kept, seed = _checked(n_colors, space, keep), seed_from(random_state)
    if isinstance(images, str):
        raise InputError("shared_palette takes a list of images, not one name.")
    surveys = _surveys(iter(images), n_colors, seed, skip_bad)
    words = choose_palette(surveys, n_colors, space_for(space, n_colors), kept)
    return to_colors(words)[:, : 3 if words.min() >= OPAQUE else 4]


def _surveys(images: Iterator[ImageSource], n_colors: int, seed: int, skip_bad: bool) -> Iterator[Survey]:
    faults: list[Exception] = [InputError("There are no images to choose a palette from.")]

    def attempt(image: ImageSource) -> Survey | None:
        try:
            return survey(read_image(image), n_colors, seed)
        except (InputError, OSError) as error:
            if not skip_bad:
                raise
            faults[0] = error
            return None

    count = 0
    while batch := list(islice(images, 2 * pool.thread_count())):
        announce(f"Choosing one palette: {count} images read")
        for found in filter(None, pool.run(attempt, batch)):
            count += 1
            yield found
    if not count:
        raise faults[0]


def _checked(n_colors: int, space: str, keep: Colors | None) -> Array:
    """Check the options that choose a palette, and return the distinct words to keep."""
    if not isinstance(n_colors, Integral) or not 1 <= n_colors <= MAX_COLORS:
        raise InputError(
            f"The number of colours must be a whole number from 1 to {MAX_COLORS}, not {n_colors!r}."
        )
    if space not in SPACES:
        raise InputError(f"There is no colour space {space!r}. Choose from {', '.join(SPACES)}.")
    kept = np.unique(to_words(as_colors(() if keep is None else keep)))
    if len(kept) > n_colors:
        raise InputError(f"{len(kept)} colours cannot be kept in a palette of {n_colors}. Ask for more.")
    return kept


def _reduce(pixels: Array, n_colors: int, kept: Array, space: str, dither: float, seed: int) -> Quantized:
    """Choose a palette and map onto it. Then sort it by use, and drop what nothing needs."""
    found = survey(pixels, n_colors, seed)
    words = choose_palette(iter([found]), n_colors, space_for(space, n_colors), kept)
    indices, counts, mse = remap(pixels, words, space_for(space, len(words)), dither, found.census)
    needed = (counts > 0) | (words[:, None] == kept).any(axis=1)
    order = np.lexsort((~needed, -counts))
    reorder(indices, np.argsort(order))
    order = order[needed[order]]
    colors = to_colors(words[order])
    for entry in np.flatnonzero((words[order] == TRANSPARENT) & (counts[order] > 0) & (mse == 0)):
        colors[entry] = flat(pixels)[np.argmax(indices == entry)]  # exact, even where nothing shows
    return Quantized(_channels_for(pixels, colors), indices, counts[order], mse, space, dither, pixels)


def _onto(pixels: Array, colors: Array, n_colors: int, space: str, dither: float) -> Quantized:
    if not 1 <= len(colors) <= n_colors:
        raise InputError(f"The palette has {len(colors)} colours. It must have from 1 to {n_colors}.")
    if has_transparent(pixels) and colors[:, 3].all():
        if len(colors) == MAX_COLORS:
            raise InputError("The palette has no room for the image's transparent pixels. Take a colour out.")
        colors = np.vstack([colors, to_colors(np.array([TRANSPARENT]))])
    words = to_words(colors)
    indices, counts, mse = remap(
        pixels, words, space_for(space, len(words)), dither, take_census(pixels, len(words))
    )
    return Quantized(_channels_for(pixels, colors), indices, counts, mse, space, dither, pixels)


def _channels_for(pixels: Array, colors: Array) -> Array:
    return colors if pixels.shape[2] == 4 or colors[:, 3].min() < 255 else colors[:, :3].copy()
