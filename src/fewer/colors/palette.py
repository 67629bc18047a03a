"""Choosing a palette: weighted K-means on the histogram of one image or many."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from fewer.arrays import Array
from fewer.colors.spaces import Space
from fewer.colors.survey import Histogram, Survey
from fewer.colors.words import TRANSPARENT
from fewer.errors import InputError
from fewer.kernels.colors.pixels import OPAQUE
from fewer.kernels.colors.start import join, split, split_scratch
from fewer.kmeans.lloyd import Clustering, accelerated
from fewer.rows.dense import DenseRows

TRIAL_STEPS, LLOYD_STEPS = 2, 7
LEAST_GAIN = 3e-4  # of the error: a step that gains less is the last
# With so few colours one misplaced centre matters, so two starts are tried.
FEW_COLORS = 24
PIN_WEIGHT = 1e7  # times that of all the pixels: a centre that holds such a row cannot move
OPAQUE_GAP = 48  # sets opaque colours apart along the alpha axis, so that few share a cluster with others


def choose_palette(images: Iterator[Survey], n_colors: int, space: Space, keep: Array) -> Array:
    """At most `n_colors` distinct words, with those in `keep` among them."""
    first = next(images)
    histogram, pins = Histogram(space, n_colors, first.n_pixels), set(keep.tolist())
    backgrounds: dict[int, None] = {}
    every_color, are_few = set[int](), True
    for image in chain([first], images):
        histogram.add(image)
        if image.has_transparent:
            pins.add(TRANSPARENT)
        if image.background is not None:
            backgrounds[image.background] = None
        are_few = are_few and image.census is not None and max(len(image.words), len(every_color)) <= n_colors
        if are_few:
            every_color.update(image.words.tolist())
    if are_few and len(every_color | pins) <= n_colors:
        return np.array(sorted(every_color | pins), np.uint32)
    if len(pins) > n_colors or pins == {TRANSPARENT} and n_colors == 1:
        raise InputError(f"Transparent pixels need a colour of their own. Ask for more than {n_colors}.")
    spare = n_colors - len(pins)
    pins.update(list(backgrounds)[: spare // 2])
    pinned = np.array(sorted(pins), np.uint32)
    if len(pins) == n_colors:
        return pinned
    return _cluster(*histogram.cells(), n_colors, space, pinned)


def _cluster(
    points: Array, weights: Array, opaque: Array, n_colors: int, space: Space, pinned: Array
) -> Array:
    """The pinned words, and then those that K-means finds, most used first."""
    pin_points = space.points(pinned)
    has_alpha = not opaque.all() or bool((pinned < OPAQUE).any())
    if has_alpha:
        points[opaque, 3] = pin_points[pinned >= OPAQUE, 3] = OPAQUE_GAP
    pin_weights = np.full(len(pinned), PIN_WEIGHT * weights.sum())
    rows = DenseRows(np.vstack([points, pin_points]), np.concatenate([weights, pin_weights]))

    def trial(n_groups: int) -> Clustering:
        start = _start(points, weights, n_groups, pin_points, pin_weights, n_colors)
        state = Clustering.start(rows, start, spherical=False)
        accelerated(state, TRIAL_STEPS, 0)
        return state

    if n_colors <= FEW_COLORS:
        state = min(trial(n_colors + 1), trial(6 * n_colors), key=lambda state: state.inertia)
    else:
        state = trial(3 * n_colors)
    accelerated(state, LLOYD_STEPS, LEAST_GAIN * state.inertia)
    labels, pin_labels = state.tracker.labels[: len(points)], state.tracker.labels[len(points) :]
    centers = state.means()
    by_use = np.argsort(-state.totals.weights, kind="stable")
    free = by_use[(by_use[:, None] != pin_labels).all(axis=1)][: n_colors - len(pinned)]
    if has_alpha and len(free):
        _keep_opaque(centers, free, points[opaque], weights[opaque], labels[opaque])
    words = [*pinned.tolist(), *space.words(centers[free]).tolist()]
    return np.array(list(dict.fromkeys(words)), np.uint32)


def _start(
    points: Array, weights: Array, most: int, pin_points: Array, pin_weights: Array, n_colors: int
) -> Array:
    """Cut the points into at most `most` groups, add the pins, and join them all into `n_colors`."""
    means, sizes = np.empty((most, 4), np.float32), np.empty(most, np.float32)
    count = split(points.copy(), weights.astype(np.float32), means, sizes, split_scratch(most))
    axes = np.vstack([means[:count], pin_points]).T.copy()
    lightness = 1 / np.concatenate([sizes[:count], pin_weights], dtype=np.float32)
    join(axes, lightness, n_colors, np.empty_like(lightness), np.empty_like(lightness))
    return axes.T[:n_colors].copy()


def _keep_opaque(centers: Array, free: Array, points: Array, weights: Array, labels: Array) -> None:
    """Move each centre that has any of these opaque points to their mean."""
    if not len(points):
        return
    if not np.isin(labels, free).any():
        labels = np.full_like(labels, free[0])
    sums = np.column_stack([np.bincount(labels, weights * axis, len(centers)) for axis in points.T])
    sizes = np.bincount(labels, weights, len(centers))[:, None]
    np.divide(sums, sizes, out=centers, where=sizes > 0)
