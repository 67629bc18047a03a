"""From rows to a `KMeansResult`: the checks, and the choice between plain Lloyd and the pipeline."""

import warnings
from dataclasses import replace
from itertools import count as counting
from numbers import Integral, Real
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.kernels.pool import serial_blas
from fewer.kmeans import lloyd, moves, search
from fewer.kmeans.lloyd import Clustering
from fewer.kmeans.pipeline import SEED_ROWS, Pipeline, announce_step
from fewer.kmeans.predict import in_metric
from fewer.kmeans.result import History, KMeansResult
from fewer.kmeans.search import EFFORTS
from fewer.limits import require_memory
from fewer.rows.base import Rows
from fewer.rows.choose import for_clusters
from fewer.rows.device import to_host
from fewer.rows.memory import MemoryRows
from fewer.rows.tracker import MemoryTracker
lazy from fewer.kmeans.sweep import choose_k

ROW_BYTES = 8  # the least that a fit keeps for each row
BEST_WORK = 8  # the best effort makes about this many times the passes, so the kernels pay sooner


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
    """Cluster the rows. With `history`, or an `init` of centres or "random", this is plain Lloyd.

    `warn` says whether to warn when there are fewer distinct rows than clusters.
    """
    _check_options(effort, n_init, max_iter, tol)
    choice = None
    if isinstance(n_clusters, str) and n_clusters == "auto":
        choice = choose_k(rows, metric=metric, seed=seed)
        n_clusters = choice.best
    count = _checked_count(n_clusters, rows)
    # Hashed features leave most columns empty, and work on the centres is then most of a fit.
    n_columns, columns = rows.shape[1], None
    if init is None and not history and hasattr(rows, "narrowed"):
        rows, columns = rows.narrowed() or (rows, None)
    needed = count * (56 * rows.shape[1] + 8 * n_columns)
    require_memory(needed, f"{count:,} centres of {n_columns:,} columns", "Ask for fewer.")
    if isinstance(rows, MemoryRows) and rows.device.is_host:
        require_memory(
            ROW_BYTES * rows.shape[0], f"Clustering {rows.shape[0]:,} rows", "Use a sample of them."
        )
    work = count * (BEST_WORK if effort == "best" else 1)
    rows, spherical = in_metric(for_clusters(rows, work), metric), metric == "cosine"
    random = np.random.default_rng(seed)

    def attempt() -> KMeansResult:
        if init is None and not history:
            return _result(*Pipeline(rows, count, EFFORTS[effort], spherical, max_iter, tol, random).run())
        state = Clustering.start(rows, _start(init, rows, count, spherical, random), spherical)
        return _plain(state, max_iter, tol, history)

    repeats = n_init if init is None or isinstance(init, str) else 1
    with serial_blas:
        result = min((attempt() for _ in range(repeats)), key=lambda fit: fit.inertia)
    if columns is not None:
        centers = np.zeros((count, n_columns), rows.dtype)
        centers[:, columns] = result.centers
        result = replace(result, centers=centers)
    if warn and result.shortfall:
        warnings.warn(result.shortfall, stacklevel=2)
    return replace(result, choice=choice) if choice else result


def continue_kmeans(result: KMeansResult, batch: MemoryRows, seed: int) -> KMeansResult:
    """Take in more rows. The earlier ones are stood in for by their centres, weighted by size.

    Centres can jump to where the new rows lie, so batches need not be shuffled.
    The labels and errors are those of the batch, and the sizes are those of all batches.
    """
    rows = for_clusters(
        in_metric(batch, result.metric).joined(result.centers, result.sizes), result.n_clusters
    )
    effort = EFFORTS["normal"]
    with serial_blas:
        state = Clustering.start(rows, result.centers, result.metric == "cosine")
        state = search.converge(state, effort.steps, effort.tolerance)
        if not moves.is_well_separated(state):
            state = search.breathe(state, effort, np.random.default_rng(seed))
        state.finish()
    centers = state.centers.astype(result.centers.dtype)
    sizes, tracker, n_rows = state.totals.weights.copy(), state.tracker, batch.shape[0]
    assert isinstance(tracker, MemoryTracker)
    if centers.itemsize < rows.dtype.itemsize:  # the labels are those of the centres as they are kept
        tracker.update(centers.astype(np.float64))
    labels = tracker.labels[:n_rows]
    errors = np.bincount(to_host(labels), tracker.costs()[:n_rows], len(centers))
    return KMeansResult(centers, sizes, errors, 1, True, result.metric, labels)


def _check_options(effort: str, n_init: Any, max_iter: Any, tol: Any) -> None:
    if effort not in EFFORTS:
        raise InputError(f"effort={effort!r} is not one of {', '.join(EFFORTS)}.")
    for name, value in (("n_init", n_init), ("max_iter", max_iter)):
        if not isinstance(value, Integral) or int(value) < 1:
            raise InputError(f"{name}={value!r} must be a whole number above 0.")
    if not isinstance(tol, Real) or not float(tol) >= 0:
        raise InputError(f"tol={tol!r} must be a number, 0 or more.")


def _checked_count(n_clusters: object, rows: Rows) -> int:
    if not isinstance(n_clusters, Integral) or isinstance(n_clusters, bool) or int(n_clusters) < 1:
        raise InputError(f"n_clusters={n_clusters!r} must be a whole number above 0, or 'auto'.")
    count, n_rows = int(n_clusters), rows.shape[0]
    if count > n_rows:
        raise InputError(
            f"Cannot make {count} clusters from {n_rows} rows (n_samples={n_rows}). Ask for at most {n_rows}."
        )
    return count


def _start(init: Any, rows: Rows, n_clusters: int, spherical: bool, random: np.random.Generator) -> Array:
    if init is None or (isinstance(init, str) and init == "random"):
        sample = rows.sample(max(16 * n_clusters, SEED_ROWS), int(random.integers(2**31)))
        if init is None:
            return search.seed(sample, n_clusters, spherical, random).centers
        return search.random_rows(sample, n_clusters, random)
    if isinstance(init, str):
        raise InputError(f"init={init!r} is not 'k-means++', 'random' or an array of centres.")
    centers = np.array(to_host(init), np.float64, order="C")
    if centers.shape != (n_clusters, rows.shape[1]):
        raise InputError(
            f"init has the shape {centers.shape}, but {n_clusters} clusters of {rows.shape[1]} columns "
            f"need {(n_clusters, rows.shape[1])}."
        )
    if not np.isfinite(centers).all():
        raise InputError("init holds NaN or infinity. Give finite centres.")
    return centers


def _plain(state: Clustering, max_iter: int, tol: float, history: bool) -> KMeansResult:
    steps, centers, inertias = counting(1), [], []

    def record() -> None:
        announce_step(next(steps))
        if history:
            centers.append(state.centers)
            inertias.append(state.inertia)

    record()
    least_shift = 0.0
    if tol:  # as in scikit-learn, it is relative to the columns' mean variance
        moments = state.rows.moments()
        least_shift = tol * float(moments.scatter.mean()) / moments.weight
    outcome = lloyd.plain(state, max_iter, least_shift, record)
    state.finish()
    result = _result(state, *outcome)
    if not history:
        return result
    centers[-1], inertias[-1] = state.centers, result.inertia
    return replace(result, history=History(np.array(centers, state.rows.dtype), np.array(inertias)))


def _result(state: Clustering, n_iter: int, converged: bool) -> KMeansResult:
    return KMeansResult(
        centers=state.centers.astype(state.rows.dtype),
        sizes=state.totals.weights.copy(),
        errors=state.tracker.errors(),
        n_iter=n_iter,
        converged=converged,
        metric="cosine" if state.spherical else "euclidean",
        labels=state.tracker.labels,
    )
