"""From rows to a `KMeansResult`: the checks, and the choice between plain Lloyd and the full pipeline."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.kernels.pool import serial_blas
from fewer.kmeans import lloyd
from fewer.kmeans.lloyd import Clustering
from fewer.kmeans.predict import in_metric
from fewer.kmeans.result import History, KMeansResult
from fewer.kmeans.search import EFFORTS, search
from fewer.limits import require_memory
from fewer.progress import announce
from fewer.rows.base import Rows
from fewer.rows.choose import for_clusters


def fit_kmeans(
    rows: Rows,
    n_clusters: int | str,
    *,
    effort: str = "normal",
    metric: str = "euclidean",
    init: Any = None,
    n_init: int = 1,
    max_iter: int = 300,
    tol: float = 1e-4,
    history: bool = False,
    seed: int = 0,
    warn: bool = True,
) -> KMeansResult:
    """Cluster the rows. Given `init` centres or `history`, this is plain Lloyd on all of them."""
    if effort not in EFFORTS:
        raise InputError(f"effort={effort!r} is not one of {', '.join(EFFORTS)}.")
    choice = None
    if n_clusters == "auto":
        from fewer.kmeans.sweep import choose_k

        choice = choose_k(rows, metric=metric, seed=seed)
        n_clusters = choice.best
    count = _checked_count(n_clusters, rows)
    rows, spherical = in_metric(for_clusters(rows, count), metric), metric == "cosine"
    random = np.random.default_rng(seed) if init is None else None

    def attempt() -> KMeansResult:
        if random is None:
            state = Clustering.start(rows, _checked_start(init, count, rows), spherical)
            return _plain(state, max_iter, tol, history)
        if history:
            return _plain(
                Clustering.start(rows, _drawn_start(rows, count, random), spherical), max_iter, tol, True
            )
        state, inertia = search(rows, count, EFFORTS[effort], spherical, random)
        least_gain = tol * inertia * {"fast": 20, "normal": 1, "best": 0.01}[effort]
        return _result(state, *lloyd.accelerated(state, max_iter, least_gain, _announce_step))

    with serial_blas:
        result = min((attempt() for _ in range(n_init if init is None else 1)), key=lambda fit: fit.inertia)
    if warn and (distinct := np.count_nonzero(result.sizes)) < count:
        warnings.warn(
            f"Only {distinct} distinct rows exist, so {count - distinct} of the {count} clusters are empty.",
            stacklevel=3,
        )
    return replace(result, choice=choice) if choice else result


def _checked_count(n_clusters: object, rows: Rows) -> int:
    if not isinstance(n_clusters, Integral) or isinstance(n_clusters, bool) or int(n_clusters) < 1:
        raise InputError(f"n_clusters={n_clusters!r} must be a whole number above 0, or 'auto'.")
    count, (n_rows, n_columns) = int(n_clusters), rows.shape
    if count > n_rows:
        raise InputError(
            f"Cannot make {count} clusters from {n_rows} rows (n_samples={n_rows}). Ask for at most {n_rows}."
        )
    require_memory(64 * count * n_columns, f"{count:,} centres of {n_columns:,} columns", "Ask for fewer.")
    return count


def _checked_start(init: Any, n_clusters: int, rows: Rows) -> Array:
    centers = np.array(init, np.float64, order="C")
    if centers.shape != (n_clusters, rows.shape[1]):
        raise InputError(
            f"init has the shape {centers.shape}, but {n_clusters} clusters of {rows.shape[1]} columns "
            f"need {(n_clusters, rows.shape[1])}."
        )
    if not np.isfinite(centers).all():
        raise InputError("init holds NaN or infinity. Give finite centres.")
    return centers


def _drawn_start(rows: Rows, n_clusters: int, random: np.random.Generator) -> Array:
    from fewer.kmeans.search import seed

    sample = rows.sample(max(20 * n_clusters, 1024), int(random.integers(2**31)))
    return seed(sample, n_clusters, False, random).centers


def _announce_step(step: int) -> None:
    announce(f"Step {step} on all rows")


def _plain(state: Clustering, max_iter: int, tol: float, history: bool) -> KMeansResult:
    centers, inertias = [], []

    def record() -> None:
        _announce_step(len(centers) + 1)
        centers.append(state.centers if history else None)
        inertias.append(history and state.inertia)

    record()
    least_shift = tol and tol * float(np.mean((moments := state.rows.moments()).scatter)) / moments.weight
    result = _result(state, *lloyd.plain(state, max_iter, least_shift, record))
    if not history:
        return result
    return replace(result, history=History(np.array(centers, state.rows.dtype), np.array(inertias)))


def _result(state: Clustering, n_iter: int, converged: bool) -> KMeansResult:
    state.finish()
    return KMeansResult(
        centers=state.centers.astype(state.rows.dtype),
        sizes=state.totals.weights.copy(),
        errors=state.tracker.errors(),
        n_iter=n_iter,
        converged=converged,
        metric="cosine" if state.spherical else "euclidean",
        labels=state.tracker.labels,
    )
