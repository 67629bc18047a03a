"""How many clusters there are, and what sets each apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.kmeans.result import KChoice, KMeansResult
from fewer.plot.data import column_names, data_of, result_of
from fewer.plot.heatmap import heatmap, strongest
from fewer.plot.style import BLUE, FAINT, RED, canvas, finish, key, legend, panels

MOST_CLUSTERS = 12
MOST_COLUMNS = 16


def criteria(choice: Any, *, ax: Axes | None = None) -> Axes:
    """Four criteria over k, with the choice marked. It takes `choose_k(X)` or a `KMeans("auto")`.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import make_blobs
    >>> ax = fewer.plot.criteria(fewer.choose_k(make_blobs(300, centers=4, random_state=2)[0]))
    """
    sweep = choice if isinstance(choice, KChoice) else result_of(choice, KMeansResult).choice
    if sweep is None:
        raise InputError("This fit was given its k. Pass fewer.choose_k(X), or a fitted KMeans('auto').")
    curves = {
        "Inertia (look for a bend)": sweep.inertia,
        "BIC (lower is better)": sweep.bic,
        "Silhouette (higher)": sweep.silhouette,
        "Calinski–Harabasz (higher)": sweep.calinski_harabasz,
    }
    ax = canvas(ax, 4.3)
    for panel, values in zip(panels(ax, list(curves), 2, ticks=True), curves.values(), strict=True):
        panel.plot(sweep.ks, values, color=BLUE, marker="o", markersize=3 if len(values) < 30 else 0)
        panel.axvline(sweep.best, color=RED, linestyle="--", linewidth=1)
        panel.plot(sweep.ks[sweep.ks == sweep.best], values[sweep.ks == sweep.best], "o", color=RED)
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(3))
        panel.yaxis.set_major_formatter(lambda value, _: brief(value))
        panel.grid(axis="y", color=FAINT)
    legend(ax, [(key(RED, line="--"), f"chosen: k = {sweep.best}")], "Number of clusters, k", drop=0)
    return finish(ax, "How many clusters?")


def brief(value: float) -> str:
    """A number in about three digits, such as 0.52, 41.3 or 12.5k."""
    value = float(f"{value:.3g}")
    for size, letter in [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")]:
        if size <= abs(value) < 1000 * size:
            return f"{value / size:.3g}{letter}".replace("-", "−")
    return f"{value:z.{3 if abs(value) >= 1 else 2}g}".replace("-", "−")


def profiles(
    kmeans: Any, X: Any = None, *, columns: Sequence[object] | None = None, ax: Axes | None = None
) -> Axes:
    """Each centre's values, coloured by how far they lie above or below the mean of all rows.

    With X the unit of colour is each column's standard deviation, and without it that of the centres.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris(as_frame=True).data
    >>> ax = fewer.plot.profiles(fewer.KMeans(3).fit(X), X)
    """
    result = result_of(kmeans, KMeansResult)
    width = result.centers.shape[1]
    if X is None:
        return draw_profiles(ax, result, column_names(kmeans, width, columns), None)
    data = data_of(kmeans, X, width, columns=columns)
    values = data.dense(data.affordable(20_000))
    if result.metric == "cosine":
        values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)
    return draw_profiles(ax, result, data.columns, values.std(axis=0))


def standing(result: KMeansResult, spreads: Array | None) -> Array:
    """Clusters × columns: how many standard deviations each centre lies from the mean."""
    shares = result.sizes / result.sizes.sum()
    gaps = result.centers - shares @ result.centers
    spreads = np.maximum(np.sqrt(shares @ gaps**2), 0 if spreads is None else spreads)
    return gaps / np.where(spreads > 1e-7 * np.abs(result.centers).max(axis=0), spreads, np.inf)


def draw_profiles(ax: Axes | None, result: KMeansResult, names: Sequence[str], spreads: Array | None) -> Axes:
    gaps, clusters = standing(result, spreads), strongest(result.sizes, MOST_CLUSTERS)
    shown = strongest(result.sizes @ gaps**2, MOST_COLUMNS)
    values, down = gaps[np.ix_(clusters, shown)].T, [names[column] for column in shown]
    texts = [[brief(value) for value in row] for row in result.centers[np.ix_(clusters, shown)].T]
    ax = heatmap(ax, values, down, list(clusters), "SDs from the mean", limits=(-2, 2), texts=texts)
    x = "Cluster" if len(clusters) == result.n_clusters else f"The {len(clusters)} largest clusters"
    return finish(ax, "Cluster profiles", x, note=f"{len(shown)} of {len(names):,} columns" * (len(shown) < len(names)))
