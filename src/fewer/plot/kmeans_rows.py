"""Where the rows fall among the clusters, and how the centres got there."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.kmeans import describe
from fewer.kmeans.predict import in_metric, nearest
from fewer.kmeans.result import KMeansResult
from fewer.pca.fit import fit_pca
from fewer.pca.project import transform
from fewer.plot.data import Data, data_of, result_of
from fewer.plot.dots import dots, keep_shape, name_rows, sample_note, thinned
from fewer.plot.heatmap import strongest
from fewer.plot.naming import tag_points
from fewer.plot.pca_rows import axis_names
from fewer.plot.style import COLORS, INK, MUTED, canvas, finish, key, legend, panels, short
from fewer.rows.array import ArrayRows
from fewer.rows.choose import as_rows

MOST_TAGS = 40
STEP_DOTS = 1500


@dataclass(frozen=True)
class Plane:
    """Rows and centres in two dimensions: their own, or the first two principal components."""

    rows: Array
    centers: Array
    """With the leading dimensions of the centres given, and 2 last."""
    names: list[str]


def plane_of(result: KMeansResult, data: Data, centers: Array) -> Plane:
    width, flat = centers.shape[-1], centers.reshape(-1, centers.shape[-1])
    everyone = in_metric(as_rows(data.X), result.metric)
    if width <= 2 or data.are_scores or data.X.shape[0] < 2:
        names = [short(name, 40) for name in data.columns[:2]]
        rows, flat = everyone.affine(np.eye(width, 2)), flat @ np.eye(width, 2)
    else:
        sample = data.affordable(2000) if isinstance(data.X, np.ndarray) else data.sample(2000)
        pca = fit_pca(in_metric(data.rows(sample), result.metric), 2)
        names, rows, flat = axis_names(pca, (1, 2)), transform(pca, everyone), transform(pca, ArrayRows(flat))
    if width == 1:
        rows[:, 1], flat[:, 1], names = np.arange(len(rows)), len(rows) / 2, [*names, "Order of the rows"]
    return Plane(rows, flat.reshape(*centers.shape[:-1], 2), names)


def cluster_colors(centers: Array) -> Array:
    """A colour for each centre in the plane. Where they must repeat, it is as far apart as can be."""
    if len(centers) <= len(COLORS):
        return np.array(COLORS[: len(centers)])
    gaps, picks = np.full((len(COLORS), len(centers)), np.inf), []
    for position, center in enumerate(centers):
        picks.append(pick := gaps[:, position].argmax())
        gaps[pick] = np.minimum(gaps[pick], np.hypot(*(centers - center).T))
    return np.array(COLORS)[picks]


def labels_of(result: KMeansResult, data: Data, rows: Array, centers: Array | None = None) -> Array:
    return nearest(result.centers if centers is None else centers, data.rows(rows), result.metric).labels


def draw_centers(ax: Axes, centers: Array, colors: Any, size: float) -> None:
    ax.scatter(
        centers[:, 0],
        centers[:, 1],
        s=size,
        c=colors,
        marker="D",
        edgecolors=INK,
        linewidths=size / 40,
        zorder=5,
    )


def clusters(kmeans: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """The rows coloured by cluster, with the centres. More than two columns are seen through PCA.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> ax = fewer.plot.clusters(fewer.KMeans(3).fit(X), X)
    """
    result = result_of(kmeans, KMeansResult)
    data = data_of(kmeans, X, result.n_columns)
    plane, ax = plane_of(result, data, result.centers), canvas(ax, 4.3)
    rows, colors = thinned(plane.rows), cluster_colors(plane.centers)
    dots(ax, plane.rows[rows], colors[labels_of(result, data, rows)], rows)
    if result.n_clusters <= MOST_TAGS:
        tag_points(ax, plane.centers, [str(cluster) for cluster in range(result.n_clusters)], colors)
    else:
        size = min(14, 1400 / result.n_clusters + 1)
        ax.scatter(
            plane.centers[:, 0],
            plane.centers[:, 1],
            s=size,
            c=INK,
            linewidths=0,
            zorder=5,
            rasterized=len(colors) > 500,
        )
    name_rows(ax, plane.rows[rows], rows, data)
    if result.n_columns > 1:
        keep_shape(ax, plane.rows[rows])
    return finish(ax, "Clusters and their centres", *plane.names, note=sample_note(len(rows), data))


@dataclass(frozen=True)
class Course:
    """Some steps of a fit, ready to draw."""

    plane: Plane
    """Its centres are steps × clusters × 2, for every step."""
    rows: Array
    colors: Array
    labels: dict[int, Array]
    """For each step that is shown, the cluster of each of `rows`."""


def course_of(result: KMeansResult, data: Data, centers: Array, most: int) -> Course:
    """At most `most` steps, with the first and the last. Most happens early, so more are early ones."""
    plane = plane_of(result, data, centers)
    rows, shown = thinned(plane.rows, STEP_DOTS), np.arange(len(centers))
    if len(shown) > most:
        shown = np.maximum(np.geomspace(1, len(centers), most).round().astype(int) - 1, np.arange(most))
    labels = {int(step): labels_of(result, data, rows, centers[step]) for step in shown}
    return Course(plane, rows, cluster_colors(plane.centers[-1]), labels)


def draw_trails(ax: Axes, centers: Array) -> None:
    ax.plot(centers[..., 0], centers[..., 1], color=INK, linewidth=0.9, marker=".", markersize=3, zorder=4)


def steps(kmeans: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """The fit in up to six panels, from its start to its end. It needs `KMeans(history=True)`.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> ax = fewer.plot.steps(fewer.KMeans(3, init=X[:3], history=True).fit(X), X)
    """
    result = result_of(kmeans, KMeansResult)
    if result.history is None:
        raise InputError("This fit kept no steps. Fit it again with KMeans(..., history=True).")
    data = data_of(kmeans, X, result.n_columns)
    course, inertia = course_of(result, data, result.history.centers, 6), result.history.inertia
    names = ["Start", *(f"Step {step}" for step in course.labels if step)]
    values = [inertia[step] for step in course.labels]
    titles = [
        f"{name}: {value:{',.0f' if 1e3 < value < 1e7 else '.4g'}}"
        for name, value in zip(names, values, strict=True)
    ]
    across = len(titles) if len(titles) < 4 else 2 if len(titles) == 4 else 3
    ax, xy = canvas(ax, 2.3 if len(titles) < 4 else 4.0), course.plane.rows[course.rows]
    for panel, (step, labels) in zip(panels(ax, titles, across), course.labels.items(), strict=True):
        dots(panel, xy, course.colors[labels], size=0.35)
        draw_trails(panel, course.plane.centers[: step + 1])
        draw_centers(panel, course.plane.centers[step], course.colors, 34 if result.n_clusters < 20 else 12)
        panel.update_datalim(course.plane.centers.reshape(-1, 2))
    return finish(ax, "K-means, step by step", note="with the inertia at each step")


def silhouettes(kmeans: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """For each row, how much nearer its own cluster is than the next: 1 is far nearer, and 0 a tie.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> ax = fewer.plot.silhouettes(fewer.KMeans(3).fit(X), X)
    """
    result = result_of(kmeans, KMeansResult)
    data = data_of(kmeans, X, result.n_columns)
    rows = data.affordable(2000)
    labels = labels_of(result, data, rows)
    values = data.directions(rows) if result.metric == "cosine" else data.dense(rows)
    widths, sizes = describe.silhouettes(values, labels), np.bincount(labels)
    shown = [cluster for cluster in strongest(sizes, 20) if sizes[cluster]]
    spans = np.maximum(sizes[shown], sizes[shown].sum() / 32)  # room for each cluster's number
    tops, ax = np.cumsum([0, *(spans + spans.sum() / 100)]), canvas(ax, 4.3)
    for cluster, middle in zip(shown, middles := tops[:-1] + spans / 2, strict=True):
        ordered = -np.sort(-widths[labels == cluster])
        edges = middle - len(ordered) / 2 + np.arange(len(ordered) + 1)
        color = COLORS[cluster] if result.n_clusters <= len(COLORS) else COLORS[0]
        ax.stairs(ordered, edges, orientation="horizontal", fill=True, color=color, linewidth=0)
    ax.axvline(widths.mean(), color=INK, linestyle="--", linewidth=1)
    ax.set_yticks(middles, map(str, shown))
    ax.set(ylim=(tops[-1], -spans.sum() / 100), xlim=(min(widths.min(), 0) - 0.02, 1))
    legend(ax, [(key(MUTED, "", "--"), f"mean: {widths.mean():.2f}")])
    y = "Cluster" if result.n_clusters <= 20 else f"The {len(shown)} largest clusters"
    return finish(
        ax, "Silhouettes", "How much nearer than the next cluster", y, note=sample_note(len(rows), data)
    )
