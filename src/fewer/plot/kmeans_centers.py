"""How many clusters there are, and what sets each apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fewer.analysis.profiles import Profiles
from fewer.arrays import Array
from fewer.errors import InputError
from fewer.kmeans.result import KChoice, KMeansResult
from fewer.plot.data import Data, column_names, data_of, result_of
from fewer.plot.heatmap import heatmap, part, strongest
from fewer.plot.style import AMBER, BLUE, FAINT, RED, canvas, finish, key, legend, panels, percent, short

MOST_CLUSTERS = 12
MOST_COLUMNS = 16
MOST_BARS = 20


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
    width = result.n_columns
    data = None if X is None else data_of(kmeans, X, width, columns=columns)
    names = data.columns if data else column_names(kmeans, width, columns)
    return draw_profiles(ax, profiles_of(result, names, data), result.sizes)


def profiles_of(result: KMeansResult, columns: list[str], data: Data | None) -> Profiles:
    shares, centers = result.sizes / result.sizes.sum(), result.centers.astype(np.float64)
    overall = shares @ centers
    spreads = np.sqrt(shares @ (centers - overall) ** 2)
    if data:
        rows = data.affordable(20_000)
        values = data.directions(rows) if result.metric == "cosine" else data.dense(rows)
        spreads = np.maximum(spreads, values.std(axis=0))
    varies = spreads > 1e-7 * np.abs(overall)
    return Profiles(columns, centers, overall, (centers - overall) / np.where(varies, spreads, np.inf))


def draw_profiles(ax: Axes | None, found: Profiles, sizes: Array) -> Axes:
    clusters = strongest(sizes, MOST_CLUSTERS)
    shown = strongest(np.square(found.contrasts[clusters]).sum(axis=0), MOST_COLUMNS)
    cells, down = np.ix_(clusters, shown), [found.columns[column] for column in shown]
    texts = [[brief(value) for value in row] for row in found.centers[cells].T]
    ax = heatmap(
        ax, found.contrasts[cells].T, down, list(clusters), "SDs from the mean", limits=(-2, 2), texts=texts
    )
    x = "Cluster" if len(clusters) == len(sizes) else f"The {len(clusters)} largest clusters"
    note = part(len(shown), len(found.columns), "columns")
    return finish(ax, "Cluster profiles", x, note=note)


def sizes(kmeans: Any, *, ax: Axes | None = None) -> Axes:
    """Each cluster's share of the rows, beside its share of the inertia.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> ax = fewer.plot.sizes(fewer.KMeans(3).fit(load_iris().data))
    """
    result = result_of(kmeans, KMeansResult)
    series = {"Rows": result.sizes / result.sizes.sum(), "Inertia": result.errors / (result.inertia or 1.0)}
    return draw_shares(ax, [str(cluster) for cluster in range(result.n_clusters)], series, "Cluster")


def draw_shares(ax: Axes | None, names: Sequence[str], series: dict[str, Array], what: str) -> Axes:
    """A bar for each name in each series, for the names that are largest in the first."""
    shown, thickness = strongest(next(iter(series.values())), MOST_BARS), 0.8 / len(series)
    ax, places = canvas(ax, max(2.6, 1.2 + 0.2 * len(shown))), np.arange(len(shown))
    for position, (shares, color) in enumerate(zip(series.values(), [BLUE, AMBER], strict=False)):
        ax.barh(places - 0.4 + position * thickness, shares[shown], thickness, align="edge", color=color)
    ax.set_yticks(places, [short(names[at]) for at in shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    percent(ax.xaxis)
    ax.grid(axis="x", color=FAINT)
    if len(series) > 1:
        legend(ax, [(key(color, "s"), name) for color, name in zip([BLUE, AMBER], series, strict=True)])
    note = part(len(shown), len(names), "by size")
    return finish(ax, f"Share by {what.lower()}", "Share", what, note=note)
