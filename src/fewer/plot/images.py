"""Rows that are images: centres, components and reconstructions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fewer.arrays import Array
from fewer.io.shapes import Shape, checked_shape
from fewer.kmeans.result import KMeansResult
from fewer.pca.project import inverse_transform, transform, truncate
from fewer.pca.result import PCAResult
from fewer.plot.data import data_of, result_of
from fewer.plot.heatmap import DIVERGING, part, strongest
from fewer.plot.style import INK, MUTED, SMALL, WIDTH, canvas, finish

LONGEST_SIDE = 128


def mosaic(
    ax: Axes | None, rows: Array, shape: Shape, across: int, captions: Sequence[str], signed: bool
) -> Axes:
    """The rows as images in a grid. `signed` ones have no natural black: zero is white."""
    step = -(-max(shape[:2]) // LONGEST_SIDE)
    tiles = rows.reshape(-1, *shape)[:, ::step, ::step].astype(np.float64)
    if signed:
        peaks = np.abs(tiles).reshape(len(tiles), -1).max(axis=1).reshape(-1, *[1] * len(shape))
        tiles = 0.5 + 0.5 * tiles / np.where(peaks > 0, peaks, 1)
    else:
        tiles = (tiles - tiles.min()) / (np.ptp(tiles) or 1)
    colored = tiles if len(shape) == 3 else DIVERGING(tiles)[..., :3] if signed else np.stack([tiles] * 3, -1)
    height, width, down = *tiles.shape[1:3], -(-len(tiles) // across)
    gap = max(1, round(0.07 * width))
    below = math.ceil(0.055 * across * width) + gap if captions else gap
    sheet = np.ones((down * (height + below), across * (width + gap) - gap, 3))
    ax = canvas(ax, min(0.92 * WIDTH * sheet.shape[0] / sheet.shape[1] + 0.3, 7))
    for position, tile in enumerate(colored):
        top, left = position // across * (height + below), position % across * (width + gap)
        sheet[top : top + height, left : left + width] = tile
        for caption in captions[position : position + 1]:
            x, y = left + (width - 1) / 2, top + height - 0.5 + 0.4 * below
            ax.text(x, y, caption, ha="center", va="center", size=SMALL - (across > 5), color=MUTED)
    ax.imshow(sheet, interpolation="none")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    return ax


def center_images(kmeans: Any, *, shape: Sequence[int] | None = None, ax: Axes | None = None) -> Axes:
    """The centres of the 36 largest clusters as images, each with its share of the rows.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_digits
    >>> ax = fewer.plot.center_images(fewer.KMeans(10).fit(load_digits().data))
    """
    result = result_of(kmeans, KMeansResult)
    shown = strongest(result.sizes, 36)
    captions = [f"{cluster}: {result.sizes[cluster] / result.sizes.sum():.1%}" for cluster in shown]
    checked, across = (
        checked_shape(shape, result.n_columns),
        min(len(shown), 4 + (len(shown) > 12) + (len(shown) > 20)),
    )
    ax = mosaic(ax, result.centers[shown], checked, across, captions, signed=False)
    note = part(len(shown), result.n_clusters, "clusters")
    return finish(ax, "Centres as images", note=note)


def component_images(pca: Any, *, shape: Sequence[int] | None = None, ax: Axes | None = None) -> Axes:
    """The first 15 components as images: red where they add, and blue where they take away.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_digits
    >>> ax = fewer.plot.component_images(fewer.PCA(10).fit(load_digits().data))
    """
    result = result_of(pca, PCAResult)
    shown = result.components[:15]
    captions = [f"PC{number}: {ratio:.1%}" for number, ratio in enumerate(result.ratios[:15], 1)]
    ax = mosaic(ax, shown, checked_shape(shape, shown.shape[1]), min(len(shown), 5), captions, signed=True)
    return finish(ax, "Components as images")


def reconstructions(
    pca: Any,
    X: Any,
    counts: Sequence[int] | None = None,
    *,
    shape: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Seven rows of X as images, above what is left of them after each of `counts` components.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> ax = fewer.plot.reconstructions(fewer.PCA(30).fit(X), X, [30, 10, 2])
    """
    result = result_of(pca, PCAResult)
    data, checked = data_of(pca, X, result.n_columns), checked_shape(shape, result.n_columns)
    if counts is None:
        counts = sorted({max(1, result.n_components // divisor) for divisor in (1, 2, 5, 15)}, reverse=True)
    chosen = data.sample(7)
    originals, fits = data.dense(chosen), [truncate(result, count) for count in counts]
    rebuilt = [inverse_transform(fit, transform(fit, data.rows(chosen))) for fit in fits]
    rows = np.clip(np.vstack([originals, *rebuilt]), originals.min(), originals.max())
    ax = mosaic(ax, rows, checked, len(chosen), [], signed=False)
    names = ["original", *(f"{fit.n_components} ({fit.ratios.sum():.0%})" for fit in fits)]
    ax.set_yticks((np.arange(len(names)) + 0.45) * ax.get_ylim()[0] / len(names), names, color=INK)
    ax.tick_params(length=0)
    return finish(ax, "Rows rebuilt from components", y="Components (variance held)")
