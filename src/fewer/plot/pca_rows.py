"""Where the rows fall among the components."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.blocks import each_block
from fewer.pca.explain import explain_rows
from fewer.pca.project import inverse_transform, transform, truncate
from fewer.pca.result import PCAResult
from fewer.plot import style
from fewer.plot.data import Data, data_of, result_of
from fewer.plot.dots import color_legend, coloring, dots, draw_rows, keep_shape, sample_note, thinned
from fewer.plot.naming import name_points
from fewer.plot.style import BLUE, INK, MUTED, PALE, RED, canvas, finish, key, legend, short
from fewer.rows.choose import as_rows


def chosen(result: PCAResult, components: Sequence[int], count: int = 2) -> PCAResult:
    """The fit with only these components, which count from 1 as their names do."""
    if len(components) != count or not 1 <= min(components) <= max(components) <= result.n_components:
        raise InputError(
            f"This picture needs {count} components, counted from 1, but {tuple(components)} were asked of "
            f"a PCA that has {result.n_components}. Fit more, or choose others."
        )
    at = np.array(components) - 1
    return replace(result, components=result.components[at], variances=result.variances[at], whiten=False)


def axis_names(result: PCAResult, components: Sequence[int]) -> list[str]:
    return [f"PC{number} ({result.ratios[number - 1]:.1%})" for number in components]


def scores_of(result: PCAResult, data: Data) -> Array:
    return np.asarray(transform(result, as_rows(data.X)))


def scores(
    pca: Any, X: Any, labels: Any = None, *, components: Sequence[int] = (1, 2), ax: Axes | None = None
) -> Axes:
    """The rows on two components, coloured by `labels`: groups, a quantity, or a column's name.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = fewer.plot.scores(fewer.PCA(2).fit(X), X, y)
    """
    result = result_of(pca, PCAResult)
    data = data_of(pca, X, result.n_columns, labels)
    if alone := result.n_components == 1 and tuple(components) == (1, 2):
        xy = np.column_stack([scores_of(chosen(result, [1], 1), data), np.arange(data.X.shape[0])])
    else:
        xy = scores_of(chosen(result, components), data)
    ax = canvas(ax, 4.3)
    note = draw_rows(ax, xy, data)
    if alone:
        return finish(ax, "Rows on the component", axis_names(result, [1])[0], "Order of the rows", note=note)
    style.zero_lines(ax)
    keep_shape(ax, xy)
    return finish(ax, "Rows on two components", *axis_names(result, components), note=note)


def scores_3d(
    pca: Any, X: Any, labels: Any = None, *, components: Sequence[int] = (1, 2, 3), ax: Axes | None = None
) -> Axes:
    """The rows on three components. It returns a 3-D Axes, which it puts in place of a flat `ax`.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = fewer.plot.scores_3d(fewer.PCA(3).fit(X), X, y)
    """
    result = result_of(pca, PCAResult)
    data = data_of(pca, X, result.n_columns, labels)
    xyz = scores_of(chosen(result, components, 3), data)
    rows, solid = thinned(xyz, 2500), style.canvas_3d(ax)
    colors = [BLUE]
    for label, values in list(data.known.items())[:1]:
        painted = coloring(values[rows], len(style.COLORS))
        colors = painted.colors
        color_legend(solid, painted, label, drop=8)
    size = np.clip(200 / np.sqrt(len(rows)), 4, 26)
    solid.scatter(*xyz[rows].T, s=size, c=colors, alpha=0.8, lw=0, depthshade=False, rasterized=True)
    x, y, z = axis_names(result, components)
    solid.set_zlabel(z, color=MUTED)
    return finish(solid, "Rows on three components", x, y, note=sample_note(len(rows), data))


def outliers(pca: Any, X: Any, *, confidence: float = 0.99, ax: Axes | None = None) -> Axes:
    """How far each row lies along the components and off them, with the limits for normal rows.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_wine
    >>> X = load_wine().data
    >>> ax = fewer.plot.outliers(fewer.PCA(3, scale=True).fit(X), X)
    """
    result = result_of(pca, PCAResult)
    data = data_of(pca, X, result.n_columns)

    # A block at a time, since the other measures are large.
    def measured(block: Any, _: slice) -> list[Array]:
        found = explain_rows(result, as_rows(block), confidence)
        return [np.sqrt(np.column_stack([found.t2, found.error])), found.outliers]

    distances, beyond = map(np.concatenate, zip(*each_block(data.X, measured), strict=True))
    found = explain_rows(result, as_rows(result.mean[None]), confidence)
    lossless, limits = not found.error_limit, np.sqrt([found.t2_limit, found.error_limit])
    xy = np.column_stack([distances[:, 0], np.arange(len(distances))]) if lossless else distances
    excess = np.maximum(*(distances / np.where(limits > 0, limits, np.inf)).T)
    worst = np.argpartition(-excess, min(4, len(excess) - 1))[:4]
    worst = worst[beyond[worst]]
    rows, ax = thinned(xy), canvas(ax, 4.3)
    rows = np.concatenate([rows[~np.isin(rows, worst)], worst])
    dots(ax, xy[rows], np.where(beyond[rows], RED, BLUE), rows)
    name_points(ax, xy[worst], [data.name_of(row) for row in worst], INK, needed=True)
    for line, limit in zip([ax.axvline, ax.axhline], limits[: 2 - lossless], strict=False):
        line(limit, color=MUTED, linestyle="--", linewidth=0.9)
    ax.update_datalim(np.outer([0, 1.1], limits))
    ax.margins(0.06)
    entries = [
        (key(BLUE), "within"),
        (key(RED), f"beyond: {beyond.sum():,}"),
        (key(MUTED, "", "--"), f"{100 * confidence:g}% limit"),
    ]
    legend(ax, entries)
    y = "Order of the rows" if lossless else "Distance off them (what is lost)"
    x = "Distance along the components (Hotelling's T)"
    return finish(ax, "Unusual rows", x, y, note=sample_note(len(rows), data))


def principal_axes(pca: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """The first two columns, with the first two components as arrows two standard deviations long.

    Examples
    --------
    >>> import fewer, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 2)) @ [[6, 3], [3, 6]]
    >>> ax = fewer.plot.principal_axes(fewer.PCA().fit(X), X)
    """
    result, data = _with_two_columns(pca, X)
    rows = data.affordable(2000)
    xy, ax = data.dense(rows)[:, :2], canvas(ax, 4.3)
    dots(ax, xy, BLUE, rows)
    arrows = result.components[:2] * 2 * np.sqrt(result.variances[:2, None])
    tips = (result.mean + arrows * (1 if result.scale is None else result.scale))[:, :2]
    for tip in tips:
        style.arrow(ax, result.mean[:2], tip, RED, 2)
    name_points(ax, tips, axis_names(result, range(1, len(tips) + 1)), RED, needed=True)
    keep_shape(ax, xy)
    x, y = (short(name, 40) for name in data.columns[:2])
    return finish(ax, "Principal axes", x, y, note=sample_note(len(rows), data))


def projection(pca: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """PCA in four panels: the rows, turned onto the components, cut to the first, and turned back.

    Examples
    --------
    >>> import fewer, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 2)) @ [[6, 3], [3, 6]]
    >>> ax = fewer.plot.projection(fewer.PCA().fit(X), X)
    """
    result, data = _with_two_columns(pca, X)
    rows, first = data.affordable(500), replace(truncate(result, 1), whiten=False)
    original, turned = data.dense(rows)[:, :2], transform(chosen(result, (1, 2)), data.rows(rows))
    stages = [original, turned, turned * [1, 0], inverse_transform(first, turned[:, :1])[:, :2]]
    titles = ["1. The rows", "2. Rotate onto PC1 and PC2", "3. Drop all but PC1", "4. Rotate back"]
    ax = canvas(ax, 4.8)
    ghosts = [original, turned, turned, original]
    for panel, xy, ghost in zip(style.panels(ax, titles, 2), stages, ghosts, strict=True):
        dots(panel, ghost, PALE, size=0.4)
        dots(panel, xy, BLUE, size=0.45)
        keep_shape(panel, ghost)
    return finish(ax, "Rotate, drop, rotate back", note=f"{result.ratios[0]:.0%} of the variance is left")


def _with_two_columns(pca: Any, X: Any) -> tuple[PCAResult, Data]:
    result = result_of(pca, PCAResult)
    if result.n_columns < 2:
        raise InputError("This picture needs at least two columns, but the PCA has one.")
    return result, data_of(pca, X, result.n_columns)
