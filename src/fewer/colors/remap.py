"""Mapping an image onto a palette, on all cores."""

from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.colors.census import Census
from fewer.colors.spaces import Space
from fewer.colors.words import TRANSPARENT, flat
from fewer.kernels import pool
from fewer.kernels.colors.dither import dither_rows, dither_scratch
from fewer.kernels.colors.histogram import look_up
from fewer.kernels.colors.label import (
    TILE_ROWS,
    label_rows,
    label_scratch,
    measure,
    measure_counted,
    renumber,
)
from fewer.kernels.colors.pixels import OPAQUE, RUN
from fewer.kernels.simd import LANES, read_only

BAND_PIXELS = 2**17  # at most, unless one row of tiles has more
# A dithered band starts this many rows early, so that its error has built up and no seam shows.
LEAD_IN = 16
HALF_OPAQUE = 0x80000000
FAR = 1e9  # the coordinate of the padding after the last colour


class Table(NamedTuple):
    """A palette laid out for the kernels. Lists of colours are padded with the number `len(words)`."""

    words: Array
    frame: Array
    oklab: bool
    negated: Array
    half_squares: Array
    order: Array
    """The colours by word, so that a tie falls the same way however the palette is ordered."""
    axes: Array
    """Axes × colours, in that order."""
    opaque: Array
    """The opaque colours, or nothing if there is no other kind."""


class Mapping(NamedTuple):
    indices: Array
    """Each pixel's place in the palette."""
    counts: Array
    """How many pixels each word of the palette has."""
    mse: float


def remap(pixels: Array, words: Array, space: Space, dither: float, census: Census | None) -> Mapping:
    """Give each pixel one of `words`. With a census, each colour is matched only once."""
    height, width, _ = pixels.shape
    table = _table(words, space)
    if census and (not dither or _holds(words, census.words)):
        return _by_color(pixels, table, census)
    indices = np.empty((height, width), np.uint8)
    if dither:
        limits = _error_limits(-table.negated[:-1])
        band_rows = (128 if height < 2048 else 512) - LEAD_IN
    else:
        n_bands = 1 << (indices.size // BAND_PIXELS).bit_length()  # so that threads get equal shares
        band_rows = TILE_ROWS * -(-height // (TILE_ROWS * n_bands))

    def job(rows: slice) -> tuple[Array, float]:
        if dither:
            top = max(0, rows.start - LEAD_IN)
            longer = np.empty((rows.stop - top, width), np.uint8)
            dither_rows(
                _target(pixels[top : rows.stop], words), table, dither, limits, dither_scratch(width), longer
            )
            indices[rows] = longer[rows.start - top :]
        else:
            label_rows(_target(pixels[rows], words), table, label_scratch(table), indices[rows])
        counts, runs = np.zeros((4, len(words)), np.int64), np.empty((2, RUN), np.uint32)
        return counts, measure(flat(pixels[rows]), words, indices[rows].reshape(-1), counts, runs)

    counts, errors = zip(*pool.run(job, pool.spans(height, band_rows)), strict=True)
    return Mapping(indices, np.sum(counts, axis=(0, 1)), sum(errors) / (3 * indices.size))


def _holds(palette: Array, words: Array) -> bool:
    return len(words) <= len(palette) and set(words.tolist()) <= set(palette.tolist())


def _by_color(pixels: Array, table: Table, census: Census) -> Mapping:
    # The colours are labelled as an image of their own, padded to whole runs.
    words, size = table.words, -(-len(census.words) // RUN) * RUN
    old, counts, numbers = np.zeros(size, np.uint32), np.zeros(size, np.int64), np.empty(size, np.uint8)
    old[: len(census.words)], counts[: len(census.words)] = census.words, census.counts
    image = read_only(old.view(np.uint8).reshape(-1, RUN, 4))
    label_rows(_target(image, words), table, label_scratch(table), numbers.reshape(-1, RUN))
    # Rounding cannot tell colours apart that are all but invisible, and one in the palette must stay exact.
    order = table.order[: len(words)]
    same = order[np.searchsorted(words[order], old).clip(max=len(words) - 1)]
    np.copyto(numbers, same, "unsafe", words[same] == old)
    rows, indices = flat(pixels), np.empty(pixels.shape[:2], np.uint8)

    def job(span: slice) -> None:
        look_up(rows[span], census.slots, census.words, numbers, indices.reshape(-1)[span])

    pool.run(job, pool.spans(len(rows), BAND_PIXELS))
    mse = measure_counted(old, words[numbers], counts) / (3 * indices.size)
    return Mapping(indices, np.bincount(numbers, counts, len(words)).astype(np.int64), mse)


def reorder(indices: Array, numbers: Array) -> None:
    """Replace each index by its entry in `numbers`."""
    if (numbers != np.arange(len(numbers))).any():
        every, table = indices.reshape(-1), numbers.astype(np.uint8)
        pool.run(lambda span: renumber(every[span], table), pool.spans(len(every), 8 * BAND_PIXELS))


def _target(band: Array, words: Array) -> Array:
    """The pixels to match. If no colour is partly transparent, a soft edge becomes a hard one.

    Matched as it is, the edge would take whichever colour is closest to a blend with grey: a halo.
    """
    rows = flat(band)
    if rows.shape[1] == 3 or ((words > TRANSPARENT) & (words < OPAQUE)).any():
        return rows
    soft = rows.view(np.uint32)
    hard = soft | OPAQUE
    if words.min() == TRANSPARENT:
        hard *= soft >= HALF_OPAQUE
    return read_only(hard.view(np.uint8))


def _table(words: Array, space: Space) -> Table:
    count, solid = len(words), np.count_nonzero(words >= OPAQUE)
    points = space.points(words)[:, : 3 if solid == count else 4]
    negated = np.zeros((count + 1, points.shape[1]), np.float32)
    half_squares = np.full(count + 1, np.inf, np.float32)
    negated[:-1], half_squares[:-1] = -points, np.vecdot(points, points) / 2
    order = np.full(-(-count // LANES) * LANES, count, np.uint32)
    order[:count] = np.argsort(words, kind="stable")
    axes = np.full((points.shape[1], len(order)), FAR, np.float32)
    axes[:, :count] = points[order[:count]].T
    opaque = np.full(-(-solid // 4) * 4 if solid < count else 0, count, np.uint32)
    opaque[:solid] = order[count - solid : count][: len(opaque)]
    return Table(words, space.frame, space.oklab, negated, half_squares, order, axes, opaque)


def _error_limits(points: Array) -> Array:
    """How much error a pixel of each colour may pass on: most of the way to its fourth neighbour.

    Beyond the palette's range an error can never be paid back. Unchecked, it would grow, and
    then spill over the next edge as a streak.
    """
    squares = sum((axis[:, None] - axis) ** 2 for axis in points.T)
    return np.float32(0.7) * np.sqrt(np.sort(squares, axis=1)[:, min(4, len(points) - 1)])
