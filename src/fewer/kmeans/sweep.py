"""Choosing k: one sweep on a bounded sample, each k grown from the last."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.kernels.pool import serial_blas
from fewer.kmeans import search
from fewer.kmeans.describe import pairwise_distances, silhouettes_from
from fewer.kmeans.gap import STEPS, TOLERANCE, Cloud
from fewer.kmeans.lloyd import Clustering
from fewer.kmeans.predict import in_metric
from fewer.kmeans.result import KChoice
from fewer.pca.fit import fit_pca
from fewer.pca.project import transform
from fewer.progress import announce
from fewer.rows.base import Rows
from fewer.rows.choose import as_rows, for_clusters

SAMPLE_ROWS = 10_000
SILHOUETTE_ROWS = 1000
MOST_COLUMNS = 100  # wider samples are swept on this many principal components
FIRST_RANGE = 12
LOOKOUTS = (2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)  # where "auto" looks before it sweeps
ROWS_A_CLUSTER = 10  # "auto" tries no k that leaves fewer, except on the smallest tables
EDGE = 0.85  # a gap that peaks beyond this share of the range may not have peaked at all
CRISP = 0.45  # a silhouette that shows clusters, whatever another k reaches


def choose_k(
    rows: Rows, ks: Iterable[int] | None = None, *, metric: str = "euclidean", seed: int = 0
) -> KChoice:
    """Criteria for each of `ks`, and the one to take. Without `ks`, the range widens as the data asks."""
    asked = None if ks is None else _checked(ks, rows.shape[0])
    sample = in_metric(rows.sample(max(SAMPLE_ROWS, 50 * asked[-1] if asked else 0), seed), metric)
    cloud = _cloud(sample, asked[-1] if asked else FIRST_RANGE, seed)
    if cloud is None:  # every row is the same
        tried = np.array(asked or [1])
        undefined, least = np.full(len(tried), np.nan), int(tried[0])
        return KChoice(tried, np.zeros(len(tried)), undefined, undefined, undefined, least, least)
    n_rows, random = sample.shape[0], np.random.default_rng(seed)
    limit = min(max(n_rows // ROWS_A_CLUSTER, min(n_rows // 2, 6), 2), LOOKOUTS[-1])
    with serial_blas:
        sweep = _Sweep(cloud, rows.shape, random)
        widest, has_peak = (0, True) if asked else _look_ahead(cloud, limit, random)
        todo: Sequence[int] = asked or range(1, widest + 1)
        while True:
            choice = sweep.extended(todo)
            split = best = _best_split(choice, cloud, has_peak)
            if choice.ks[0] == 1 < split and not cloud.beats_noise(split, sweep.inertia[split], random):
                best = 1
            if asked or best < todo[-1] or best >= limit:
                return replace(choice, best=best, best_split=split)
            todo = range(best + 1, min(best + best // 2, limit) + 1)


def _checked(ks: Iterable[int], n_rows: int) -> list[int]:
    asked = sorted(set(ks)) if isinstance(ks, Iterable) else []
    if not asked or not all(isinstance(k, Integral) and k >= 1 for k in asked):
        raise InputError("The values of k to try must be whole numbers above 0, such as range(1, 21).")
    if asked[-1] > n_rows:
        raise InputError(f"Cannot try k = {asked[-1]} on {n_rows} rows. End the range at {n_rows} or less.")
    return [int(k) for k in asked]


def _cloud(sample: Any, largest_k: int, seed: int) -> Cloud | None:
    pca = fit_pca(sample, min(MOST_COLUMNS, *sample.shape), seed=seed)
    if not (rank := np.count_nonzero(pca.variances)):
        return None
    scores = np.ascontiguousarray(sample.device.get(transform(pca, sample))[:, :rank], np.float64)
    rows: Any = for_clusters(as_rows(scores, sample.weights), largest_k)
    return Cloud(
        rows, pca.variances[:rank] * pca.degrees_of_freedom, pca.lost_variance * pca.degrees_of_freedom
    )


def _look_ahead(cloud: Cloud, limit: int, random: np.random.Generator) -> tuple[int, bool]:
    """How far to sweep at first, from a few widely spaced k, and whether the gap has a peak at all.

    A gap that rises as far as one looks is a heavy tail or a curved sheet, not a count of clusters.
    """
    lookouts = [k for k in LOOKOUTS if k <= limit]
    if lookouts[-1] <= FIRST_RANGE:
        return min(limit, FIRST_RANGE), True
    gaps = [cloud.gap(k, cloud.inertia(k, random)) for k in lookouts]
    peak = int(np.argmax(gaps))
    has_peak = peak < len(lookouts) - 1
    return max(lookouts[peak + 1] if has_peak and gaps[peak] > 0 else 0, FIRST_RANGE), has_peak


class _Sweep:
    """The clustering at the largest k so far, and what was measured at each."""

    def __init__(self, cloud: Cloud, shape: tuple[int, int], random: np.random.Generator) -> None:
        self._cloud, self._shape, self._random = cloud, shape, random
        self._few = random.permutation(cloud.rows.shape[0])[:SILHOUETTE_ROWS]
        self._distances = pairwise_distances(cloud.rows.take(self._few))
        self._state = Clustering.start(cloud.rows, np.zeros((1, cloud.rows.shape[1])), False)
        self.inertia: dict[int, float] = {}
        self._silhouettes: list[float] = []
        self._entropies: list[float] = []

    def extended(self, ks: Iterable[int]) -> KChoice:
        """Go on to these k, and give the criteria of all so far, with no k chosen yet."""
        for k in ks:
            announce(f"Trying k = {k}")
            surplus = max(2, (k - len(self._state.centers)) // 2, k // 10)
            state = search.converge(search.grow(self._state, k, surplus, self._random), STEPS, TOLERANCE)
            self._state, self.inertia[k] = state, state.inertia + self._cloud.lost
            crispness = silhouettes_from(self._distances, state.tracker.labels[self._few]).mean()
            self._silhouettes.append(crispness if k > 1 else np.nan)
            shares = state.totals.weights / state.totals.weights.sum()
            self._entropies.append(-shares @ np.log(np.where(shares > 0, shares, 1)))
        return self._criteria(np.array(list(self.inertia)), np.array(list(self.inertia.values())))

    @np.errstate(divide="ignore", invalid="ignore")
    def _criteria(self, ks: Array, inertia: Array) -> KChoice:
        (n_rows, n_columns), weight = self._shape, self._cloud.rows.weight
        ratio = np.where(ks > 1, (self._cloud.total - inertia) / inertia * (n_rows - ks) / (ks - 1), np.nan)
        # A mixture of round normal clouds of one width, each row given wholly to its cluster.
        misfit = n_columns * (np.log(2 * np.pi * inertia / (weight * n_columns)) + 1)
        bic = weight * (misfit + 2 * np.array(self._entropies)) + ks * (n_columns + 1) * np.log(weight)
        return KChoice(ks, inertia, ratio, np.array(self._silhouettes), bic, 0, 0)


def _best_split(choice: KChoice, cloud: Cloud, has_peak: bool) -> int:
    """The k above 1 that the three criteria agree on, or else the least one near the gap's peak.

    With no peak, the silhouette decides. A k much more blurred than another is passed over.
    """
    splits = choice.ks > 1
    if not splits.any():
        return 1
    ks, crispness = choice.ks[splits], choice.silhouette[splits]
    crispest = crispness.argmax()
    agreed = crispest == choice.calinski_harabasz[splits].argmax() == choice.bic[splits].argmin()
    gaps = np.array([cloud.gap(k, inertia) for k, inertia in zip(ks, choice.inertia[splits], strict=True)])
    if agreed or not has_peak or gaps.max() <= 0 or ks[gaps.argmax()] > EDGE * ks[-1]:
        return int(ks[crispest])
    gaps[crispness < min(0.75 * crispness.max(), CRISP, crispness.max())] = -np.inf
    return int(ks[np.argmax(gaps >= gaps.max() - cloud.standard_error)])
