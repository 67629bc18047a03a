"""What a clustering is like: its order, its crispness, and how well it repeats."""

from dataclasses import replace

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.kmeans.fit import fit_kmeans
from fewer.kmeans.predict import nearest
from fewer.kmeans.result import History, KMeansResult
from fewer.rows.base import Rows
from fewer.rows.device import to_host

STABILITY_ROWS = 2000
RESAMPLES = 8


def by_size(result: KMeansResult) -> KMeansResult:
    """The same clusters, numbered from the largest. A row tied between two keeps its cluster."""
    order = np.argsort(-result.sizes, kind="stable")
    numbers, history = np.argsort(order).astype(np.int32), result.history
    return replace(
        result,
        centers=result.centers[order],
        sizes=result.sizes[order],
        errors=result.errors[order],
        labels=None if result.labels is None else numbers[result.labels],
        history=history and History(history.centers[:, order], history.inertia),
    )


def adjusted_rand(first: Array, second: Array) -> float:
    """How far two labellings agree on which rows belong together: 1 wholly, and 0 as by chance."""

    def pairs(labels: Array) -> float:
        counts = np.unique_counts(labels).counts.astype(np.float64)
        return float(counts @ (counts - 1)) / 2

    a, b = (np.unique_inverse(to_host(labels)).inverse_indices for labels in (first, second))
    in_a, in_b, in_both = pairs(a), pairs(b), pairs(a * (b.max() + 1) + b)
    by_chance, most = in_a * in_b / max(len(a) * (len(a) - 1) / 2, 1), (in_a + in_b) / 2
    return 1.0 if most == by_chance else (in_both - by_chance) / (most - by_chance)


def stability(rows: Rows, result: KMeansResult, seed: int = 0) -> float:
    """The mean adjusted Rand index between these clusters and those found on bootstrap resamples."""
    random = np.random.default_rng(seed)
    size = max(STABILITY_ROWS, 20 * result.n_clusters)
    judged = rows.sample(size, seed)
    labels, agreements = nearest(result.centers, judged, result.metric).labels, []
    for _ in range(RESAMPLES):
        drawn = rows.sample(size, int(random.integers(2**31)))
        positions = np.sort(random.integers(drawn.shape[0], size=drawn.shape[0]))
        resample = drawn.subset(positions, None if drawn.weights is None else drawn.weights[positions])
        count = min(result.n_clusters, len(np.unique(positions)))
        other = fit_kmeans(resample, count, metric=result.metric, seed=seed, warn=False)
        agreements.append(adjusted_rand(labels, nearest(other.centers, judged, result.metric).labels))
    return float(np.mean(agreements))


def pairwise_distances(X: Array) -> Array:
    """Between all the rows of a small array, in float32 and in units of their spread."""
    centered = X - X.mean(axis=0, dtype=np.float64)
    centered /= np.abs(centered).max() or 1.0
    squares, distances = np.vecdot(centered, centered), np.empty((len(X), len(X)), np.float32)
    for span in pool.spans(len(X), 128):
        distances[span] = np.maximum(squares[span, None] + squares - 2 * centered[span] @ centered.T, 0)
    np.fill_diagonal(distances, 0)
    return np.sqrt(distances, out=distances)


def silhouettes(X: Array, labels: Array) -> Array:
    """For each row, from -1 to 1, how much nearer its own cluster is than the next. Quadratic in the rows."""
    return silhouettes_from(pairwise_distances(X), labels)


def silhouettes_from(distances: Array, labels: Array) -> Array:
    own = np.unique_inverse(labels).inverse_indices
    sizes, everyone = np.bincount(own), np.arange(len(own))
    if len(sizes) < 2:
        return np.zeros(len(own))
    members = np.zeros((len(own), len(sizes)), np.float32)
    members[everyone, own] = 1
    sums = distances @ members
    within = sums[everyone, own] / np.maximum(sizes[own] - 1, 1)
    sums[everyone, own] = np.inf
    between = (sums / sizes).min(axis=1)
    larger = np.maximum(within, between)
    return np.where(sizes[own] > 1, (between - within) / np.where(larger > 0, larger, 1), 0.0)
