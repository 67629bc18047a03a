"""Mapping an image onto a palette, on all cores."""

from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.colors.spaces import Space
from fewer.colors.words import TRANSPARENT, Distinct, flat
from fewer.kernels import pool
from fewer.kernels.colors.dither import dither_rows, dither_scratch
from fewer.kernels.colors.label import TILE_ROWS, label_rows, label_scratch, measure, renumber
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


def remap(
    pixels: Array, words: Array, space: Space, dither: float, distinct: Distinct | None
) -> tuple[Array, Array, float]:
    """Each pixel's place among `words`, how many pixels each word has, and the mean squared error.

    If `words` has all the image's `distinct` colours, their indices are renumbered in place and returned.
    """
    height, width, _ = pixels.shape
    exact = _renumbered(distinct, words) if distinct else None
    indices = np.empty((height, width), np.uint8) if exact is None else exact
    table = _table(words, space)
    if dither:
        limits = _error_limits(-table.negated[:-1])
        band_rows = (128 if height < 2048 else 512) - LEAD_IN
    else:
        n_bands = 1 << (indices.size // BAND_PIXELS).bit_length()  # so that threads get equal shares
        band_rows = TILE_ROWS * -(-height // (TILE_ROWS * n_bands))

    def job(rows: slice) -> tuple[Array, float]:
        if exact is None and dither:
            top = max(0, rows.start - LEAD_IN)
            longer = np.empty((rows.stop - top, width), np.uint8)
            dither_rows(
                _target(pixels[top : rows.stop], words), table, dither, limits, dither_scratch(width), longer
            )
            indices[rows] = longer[rows.start - top :]
        elif exact is None:
            label_rows(_target(pixels[rows], words), table, label_scratch(table), indices[rows])
        counts, runs = np.zeros((4, len(words)), np.int64), np.empty((2, RUN), np.uint32)
        return counts, measure(flat(pixels[rows]), words, indices[rows].reshape(-1), counts, runs)

    counts, errors = zip(*pool.run(job, pool.spans(height, band_rows)), strict=True)
    return indices, np.sum(counts, axis=(0, 1)), sum(errors) / (3 * indices.size)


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


def _renumbered(distinct: Distinct, words: Array) -> Array | None:
    matches = distinct.words[:, None] == words
    if not matches.any(axis=1).all():
        return None
    reorder(distinct.indices, matches.argmax(axis=1))
    return distinct.indices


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
