"""Choosing k: one sweep on a bounded sample, each k grown from the last.

The recommendation is a gap statistic. Each inertia is set against the least that any structureless
data of the same covariance could have, and the winner must then beat simulated uniform noise.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.kernels.pool import serial_blas
from fewer.kmeans import search
from fewer.kmeans.describe import pairwise_distances, silhouettes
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
LOOKOUTS = (
    2,
    4,
    8,
    12,
    16,
    24,
    32,
    48,
    64,
    96,
    128,
    192,
    256,
)  # where "auto" looks for a reason to widen its range
ROWS_A_CLUSTER = 10  # "auto" tries no k that leaves fewer, except on the smallest tables
EDGE = 0.85  # a gap that peaks beyond this share of the range may not have peaked at all
CRISP = 0.45  # a silhouette that shows clusters, whatever another k reaches
STEPS, TOLERANCE = 12, 3e-4


@dataclass
class _Sample:
    """The sample on its principal components, and the criteria found on it so far."""

    rows: Rows
    scores: Array
    weights: Array | None
    variances: Array
    lost: float
    """The inertia that lies off the components."""
    total: float
    random: np.random.Generator
    criteria: dict[int, tuple[float, float, float]] = field(default_factory=dict)
    """Inertia, silhouette and the entropy of the sizes, by k."""
    endless: bool = False
    """The gap rises as far as was looked: a heavy tail or a curved sheet, and no count of clusters."""

    def __post_init__(self) -> None:
        self._few = self.random.permutation(len(self.scores))[:SILHOUETTE_ROWS]
        self._distances = pairwise_distances(self.scores[self._few])
        self._state = Clustering.start(self.rows, np.zeros((1, self.scores.shape[1])), False)

    def sweep(self, ks: Iterable[int]) -> None:
        for k in ks:
            announce(f"Trying k = {k}")
            surplus = max(2, (k - len(self._state.centers)) // 2, k // 10)
            state = self._state = search.converge(
                search.grow(self._state, k, surplus, self.random), STEPS, TOLERANCE
            )
            labels, shares = (
                state.tracker.labels[self._few],
                state.totals.weights / state.totals.weights.sum(),
            )
            silhouette = silhouettes(self.scores, labels, self._distances).mean() if k > 1 else np.nan
            entropy = -shares @ np.log(np.where(shares > 0, shares, 1))
            self.criteria[k] = state.inertia + self.lost, float(silhouette), float(entropy)

    def fresh_inertia(self, rows: Rows, k: int) -> float:
        return search.converge(search.seed(rows, k, False, self.random), STEPS, TOLERANCE).inertia + self.lost

    def gap(self, k: int, inertia: float) -> float:
        """The log of how many times smaller `inertia` is than structureless data would allow.

        That bound is Shannon's for a normal cloud: log k is shared among the largest variances so
        as to level them. Few rows a cluster lower the inertia by luck, which is taken off.
        """
        variances = self.variances
        levels = np.exp((np.cumsum(np.log(variances)) - 2 * np.log(k)) / np.arange(1, len(variances) + 1))
        bound = (
            np.minimum(variances, levels.max()).sum() / variances.sum() * (self.total - self.lost) + self.lost
        )
        luck = (
            4 * (k - 1) / len(self.scores) * levels.max() * (self.total - self.lost) / variances.sum() / bound
        )
        return float(np.log(bound / max(inertia, 1e-12 * self.total)) - luck * (levels.argmax() + 1))

    def best_split(self) -> int:
        """The least k within a standard error of the gap's peak, or with no peak, the best silhouette.

        A k whose clusters are much more blurred than another's is passed over.
        """
        ks = [k for k in self.criteria if k > 1]
        if not ks:
            return 1
        gaps = np.array([self.gap(k, self.criteria[k][0]) for k in ks])
        crispness = np.array([self.criteria[k][1] for k in ks])
        if self.endless or gaps.max() <= 0 or ks[gaps.argmax()] > EDGE * ks[-1]:
            return ks[crispness.argmax()]
        gaps[crispness < min(0.75 * crispness.max(), CRISP, crispness.max())] = -np.inf
        error = 1 / np.sqrt(len(self.scores) * self.variances.sum() / self.variances[0])
        return ks[int(np.argmax(gaps >= gaps.max() - error))]

    def beats_noise(self, k: int) -> bool:
        """Whether k clusters fit clearly better here than in uniform noise of the same covariance."""
        if k >= len(self.scores):
            return False
        logs = []
        for _ in range(int(np.clip(4000 // len(self.scores), 4, 12))):
            noise = self.random.random(self.scores.shape)
            weights = np.ones(len(noise)) if self.weights is None else self.weights
            noise -= weights @ noise / weights.sum()
            spread, turns = np.linalg.eigh(noise.T * weights @ noise)
            shares = self.variances / self.variances.sum() * (self.total - self.lost)
            noise = noise @ (turns / np.sqrt(spread) @ turns.T * np.sqrt(shares))
            logs.append(np.log(self.fresh_inertia(type(self.rows)(noise, self.weights), k) or 1e-300))
        leading = self.variances[0] / self.variances.sum()
        margin = max(3 * np.std(logs, ddof=1), 2 * leading / np.sqrt(len(self.scores))) + 0.03 * leading
        return bool(self.criteria[k][0] < np.exp(np.mean(logs) - margin))


def choose_k(
    rows: Rows, ks: Iterable[int] | None = None, *, metric: str = "euclidean", seed: int = 0
) -> KChoice:
    """Criteria for each of `ks`, and the one to take. Without `ks`, the range widens as the data asks."""
    asked = None if ks is None else _checked(ks, rows.shape[0])
    drawn = in_metric(rows.sample(max(SAMPLE_ROWS, 50 * asked[-1] if asked else 0), seed), metric)
    pca = fit_pca(drawn, min(MOST_COLUMNS, *drawn.shape), seed=seed)
    rank = int(np.count_nonzero(pca.variances))
    if not rank:  # every row is the same
        tried = np.array(asked or [1])
        undefined = np.full(len(tried), np.nan)
        return KChoice(
            tried, np.zeros(len(tried)), undefined, undefined, undefined, int(tried[0]), int(tried[0])
        )
    scores = np.ascontiguousarray(drawn.device.get(transform(pca, drawn))[:, :rank], np.float64)
    with serial_blas:
        sample = _Sample(
            rows=for_clusters(as_rows(scores, drawn.weights), asked[-1] if asked else FIRST_RANGE),
            scores=scores,
            weights=drawn.weights,
            variances=pca.variances[:rank],
            lost=pca.lost_variance * pca.degrees_of_freedom,
            total=pca.total_variance * pca.degrees_of_freedom,
            random=np.random.default_rng(seed),
        )
        limit = min(max(len(scores) // ROWS_A_CLUSTER, min(len(scores) // 2, 6), 2), LOOKOUTS[-1])
        todo: Sequence[int] = asked or range(1, _first_range(sample, limit) + 1)
        while True:
            sample.sweep(todo)
            split = sample.best_split()
            best = split if 1 not in sample.criteria or (split > 1 and sample.beats_noise(split)) else 1
            if asked or best < todo[-1] or best >= limit:
                return _report(sample, rows.shape, best, split)
            todo = range(best + 1, min(best + best // 2, limit) + 1)


def _checked(ks: Iterable[int], n_rows: int) -> list[int]:
    asked = sorted(set(ks)) if isinstance(ks, Iterable) else []
    if not asked or not all(isinstance(k, Integral) and k >= 1 for k in asked):
        raise InputError("The values of k to try must be whole numbers above 0, such as range(1, 21).")
    if asked[-1] > n_rows:
        raise InputError(f"Cannot try k = {asked[-1]} on {n_rows} rows. End the range at {n_rows} or less.")
    return [int(k) for k in asked]


def _first_range(sample: _Sample, limit: int) -> int:
    """How far to sweep at first: past the best of a few widely spaced k, if the gap peaks out there."""
    lookouts = [k for k in LOOKOUTS if k <= limit]
    if lookouts[-1] <= FIRST_RANGE:
        return min(limit, FIRST_RANGE)
    gaps = [sample.gap(k, sample.fresh_inertia(sample.rows, k)) for k in lookouts]
    peak = int(np.argmax(gaps))
    sample.endless = peak == len(lookouts) - 1
    if gaps[peak] <= 0 or sample.endless:
        return FIRST_RANGE
    return max(lookouts[peak + 1], FIRST_RANGE)


def _report(sample: _Sample, shape: tuple[int, int], best: int, split: int) -> KChoice:
    ks = np.array(list(sample.criteria))
    inertia, silhouette, entropy = np.array([sample.criteria[k] for k in ks]).T
    n_rows, n_columns = shape
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(ks > 1, (sample.total - inertia) / inertia * (n_rows - ks) / (ks - 1), np.nan)
        # A mixture of round normal clouds of one width, each row given wholly to its cluster.
        weight = len(sample.scores) if sample.weights is None else sample.weights.sum()
        deviance = n_columns * (np.log(2 * np.pi * inertia / (weight * n_columns)) + 1) + 2 * entropy
        bic = weight * deviance + ks * (n_columns + 1) * np.log(weight)
    return KChoice(ks, inertia, ratio, silhouette, bic, best, split)
