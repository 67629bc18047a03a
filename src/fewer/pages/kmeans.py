"""The page of a clustering."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from fewer import plot
from fewer.analysis.profiles import Profiles
from fewer.arrays import Array
from fewer.io.names import are_telling, listed
from fewer.io.shapes import Shape, recognized_shape
from fewer.io.units import counted, number
from fewer.kmeans.fit import fit_kmeans
from fewer.kmeans.result import History, KMeansResult
from fewer.pages import summaries
from fewer.pages.drawing import ToPage, label_hints, picture
from fewer.pages.parts import Frame, Page, Picture
from fewer.pages.summaries import share
from fewer.plot.data import Data
from fewer.plot.dots import dots, keep_shape, sample_note
from fewer.plot.heatmap import strongest
from fewer.plot.kmeans_centers import draw_profiles
from fewer.plot.kmeans_rows import STEP_DOTS, course_of, draw_trails, labels_of
from fewer.plot.style import canvas, finish

MOST_REPLAYED = 128
MOST_STEPS = 24
DESCRIBED = 4


def page(result: KMeansResult, profiles: Profiles | None, data: Data | None, shape: Shape | None) -> Page:
    """`profiles` has the centres in the user's own columns, which need not be those of `data`."""
    if profiles:
        shape = shape or recognized_shape(profiles.centers - profiles.overall)
    sections = (
        summaries.of_kmeans(replace(result, centers=profiles.centers), profiles.columns) if profiles else []
    )
    if profiles and not (shape or are_telling(profiles.columns)):
        profiles = None
    shares = result.sizes / result.sizes.sum()
    between = float(result.sizes @ np.square(result.centers - shares @ result.centers).sum(axis=1))
    held = between / ((between + result.inertia) or 1.0)
    if result.metric == "cosine":
        fit = (f"{result.mean_cosine:.3f}", "mean cosine to the centre")
        lead = [f"The mean cosine between a row and the centre of its cluster is {fit[0]}."]
    else:
        fit = (share(held), "of the variance kept")
        lead = [f"Putting each row's centre in its place keeps {fit[0]} of the variance that was clustered."]
    if result.choice and result.choice.best == 1 < result.n_clusters:
        lead.insert(0, f"This is their best split, into {result.n_clusters}, but the borders are arbitrary.")
    if profiles and not shape and result.n_clusters > 1:
        lead += [_described(profiles, cluster, shares[cluster]) for cluster in strongest(shares, DESCRIBED)]
    figures = [(f"{result.sizes.sum():,.0f}", "rows"), (f"{result.n_clusters:,}", "clusters"), fit]
    figures.append((share(shares.max()), "in the largest cluster"))
    pictures = list(_pictures(result, profiles, data, shape))
    return Page("Clusters", summaries.kmeans_headline(result), lead, figures, pictures, sections)


def _described(profiles: Profiles, cluster: int, part: float) -> str:
    marks = {profiles.columns[at]: profiles.contrasts[cluster, at] for at in profiles.marks(cluster)}
    ways = {
        "high": [name for name in marks if marks[name] > 0.25],
        "low": [name for name in marks if marks[name] < -0.25],
    }
    told = " and ".join(f"{way} in {listed(names)}" for way, names in ways.items() if names)
    return f"Cluster {cluster} ({share(part)}) is {told or 'near the mean in every column'}."


def _pictures(
    result: KMeansResult, profiles: Profiles | None, data: Data | None, shape: Shape | None
) -> Iterator[Picture]:
    if data:
        yield clusters_picture(result, data)
    if profiles and shape:
        draw = partial(plot.center_images, replace(result, centers=profiles.centers), shape=shape)
        yield picture(draw, "The mean image of each cluster, with its number and its share of the rows.")
    elif profiles:
        caption = "Each cell is a cluster's centre. Red is above that of all rows, and blue below."
        yield picture(partial(draw_profiles, found=profiles, sizes=result.sizes), caption)
    if data and 1 < result.n_clusters <= min(MOST_REPLAYED, len(data.affordable(STEP_DOTS))):
        yield _steps_picture(result, data)
        caption = (
            "A line for each row. Long ones sit firmly in their cluster, and those near 0 lie on a border."
        )
        yield picture(partial(plot.silhouettes, result, data), caption)
    if result.n_clusters > 1:
        caption = "A cluster with more of the inertia than of the rows is looser than the others."
        yield picture(partial(plot.sizes, result), caption)
    if result.choice:
        yield picture(partial(plot.criteria, result), "Each k was fitted and judged in four ways.")


def clusters_picture(result: KMeansResult, data: Data) -> Picture:
    def hints(rows: Array) -> list[str]:
        pairs = zip(labels_of(result, data, rows), label_hints(data, rows), strict=True)
        return [f"cluster {cluster}\n{label}".strip() for cluster, label in pairs]

    flattened = " Clusters that overlap in this flat view may be apart in the others." * (
        len(data.columns) > 2
    )
    caption = f"Each dot is a row, in the colour of its cluster.{flattened}"
    return picture(partial(plot.clusters, result, data), caption, data, hints=hints)


def _replay(result: KMeansResult, data: Data) -> tuple[History, int]:
    """Plain K-means on a sample, from a row of each cluster, so that it tends to the same clusters."""
    rows = data.affordable(STEP_DOTS)
    labels, start = labels_of(result, data, rows), result.centers.astype(np.float64)
    order = np.random.default_rng(0).permutation(len(rows))
    found = np.unique_all(labels[order])
    start[found.values] = data.dense(rows[order[found.indices]])
    fit = fit_kmeans(data.rows(rows), len(start), init=start, metric=result.metric, history=True, max_iter=60)
    assert fit.history is not None
    return fit.history, len(rows)


def _steps_picture(result: KMeansResult, data: Data) -> Picture:
    caption = "At each step, rows join the nearest centre, and each centre moves to the mean of its rows."
    if (history := result.history) is None:
        history, count = _replay(result, data)
        caption += (
            f" This replays the method on {counted(count, 'row')} from a random row of each cluster,"
            " so it may end a little apart from the fit."
        )
    course = course_of(result, data, history.centers, MOST_STEPS)
    xy, centers = course.plane.rows[course.rows], course.plane.centers

    def draw(ax: Axes) -> Axes:
        dots(canvas(ax, 4.0), xy, rows=course.rows)
        draw_trails(ax, centers)
        keep_shape(ax, xy)
        return finish(ax, "K-means, step by step", *course.plane.names, note=sample_note(len(xy), data))

    def frames(_: Array, to_page: ToPage) -> list[Frame]:
        return [
            Frame(
                f"{f'Step {step}' if step else 'Start'}: inertia {number(history.inertia[step])}",
                course.colors[labels].tolist(),
                [f"cluster {label}" for label in labels],
                centers=[
                    (x, y, color)
                    for (x, y), color in zip(to_page(centers[step]), course.colors.tolist(), strict=True)
                ],
            )
            for step, labels in course.labels.items()
        ]

    return picture(draw, caption, data, frames, is_sequence=True)
