"""From rows to a `PCAResult`: solve, decide how many to keep, and make the answer canonical."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.pca import rules
from fewer.pca.batches import Batches
from fewer.pca.request import Request, checked
from fewer.pca.result import ComponentChoice, PCAResult
from fewer.pca.solvers import Problem, Solution, by_scatter, solve
from fewer.progress import announce
from fewer.rows.base import Moments, Rows

SIGN_TOLERANCE = 1e-4


def fit_pca(
    rows: Rows, n_components: Request = None, *, scale: bool = False, whiten: bool = False, seed: int = 0
) -> PCAResult:
    """Principal components: a count of them, a share of the variance, or as many as a rule keeps."""
    request = checked(n_components, rows.shape)
    announce("Finding principal components")
    return _finished(solve(rows, request, scale, seed), rows.dtype, whiten, seed)


def fit_batches(
    batches: Batches, n_components: Request, dtype: Any, *, scale: bool, whiten: bool, seed: int
) -> PCAResult:
    """The same from a scatter matrix alone, for rows that came in batches and are gone."""
    moments = batches.moments()
    n_columns = len(moments.mean)
    # A count may exceed the rows seen so far: the components beyond them are null for now.
    request = checked(n_components, (moments.count if n_components is None else n_columns, n_columns))
    return _finished(by_scatter(None, Problem.of(moments, request, scale), seed), dtype, whiten, seed)


def moments_of(result: PCAResult) -> Moments:
    """The scatter matrix back from a fit that lost nothing."""
    if result.lost_variance > 0:
        raise InputError(
            "partial_fit cannot go on from a fit that dropped components. "
            "Give every batch, the first too, to partial_fit on a new PCA."
        )
    axes = result.components * (1.0 if result.scale is None else result.scale)
    scatter = axes.T * (result.variances * result.degrees_of_freedom) @ axes
    return Moments(result.n_rows, result.weight, result.mean, scatter)


def choose_components(rows: Rows, *, scale: bool = False, seed: int = 0) -> ComponentChoice:
    choice = fit_pca(rows, "auto", scale=scale, seed=seed).choice
    assert choice is not None
    return choice


def _finished(solution: Solution, dtype: Any, whiten: bool, seed: int) -> PCAResult:
    problem, request, moments = solution.problem, solution.problem.request, solution.problem.moments
    spectrum, choice = _without_rounding_noise(solution, dtype), None
    if isinstance(request, int):
        count = request
    elif isinstance(request, float):
        count = rules.count_for_share(spectrum, float(problem.variances.sum()), request)
    else:
        scree = rules.Scree.of(spectrum, problem.variances, moments.count, problem.divisors is not None, seed)
        choice = rules.choose(scree) if request == "auto" else None
        count = choice.best if choice else rules.count_by_rule(request, scree)
    if count > len(spectrum):
        spectrum = np.concatenate([spectrum, np.zeros(count - len(spectrum))])
    components = _signed(_completed(solution.pairs.vectors[:count], count), dtype)
    return PCAResult(
        mean=moments.mean,
        scale=problem.divisors,
        components=components,
        variances=spectrum[:count],
        column_variances=problem.variances,
        spectrum=spectrum,
        n_rows=moments.count,
        weight=moments.weight,
        whiten=whiten,
        solver=solution.solver,
        choice=choice,
    )


def _without_rounding_noise(solution: Solution, dtype: Any) -> Array:
    """The spectrum, with 0 from the point where the rounding of the stored values explains it."""
    problem, vectors = solution.problem, solution.pairs.vectors
    spectrum = solution.pairs.values[: problem.rank_limit].copy()
    sizes = (problem.moments.mean * problem.factors) ** 2 + 64 * problem.variances
    luckiest = (1 + (len(sizes) / problem.moments.count) ** 0.5) ** 2  # of the eigenvalues of pure noise
    noise = sizes * luckiest * (float(np.finfo(dtype).eps) / 2) ** 2
    known = min(len(spectrum), len(vectors))
    if known and spectrum[known - 1] <= noise.max():
        real = np.flatnonzero(spectrum[:known] > vectors[:known] ** 2 @ noise)
        last_real = real[-1] if len(real) else 0
        if last_real + 1 < known:
            spectrum[last_real + 1 :] = 0
    return spectrum


def _completed(vectors: Array, count: int) -> Array:
    """Orthonormal rows, with null directions added until there are `count`."""
    missing = count - len(vectors)
    if not missing:
        return vectors
    used = np.einsum("ij,ij->j", vectors, vectors)
    extra = np.zeros((missing, len(used)))
    least_used = np.argsort(used, kind="stable")[:missing]
    if used[least_used].any():
        extra = np.random.default_rng(0).standard_normal(extra.shape)
        for _ in range(2):
            extra = np.linalg.qr((extra - extra @ vectors.T @ vectors).T).Q.T
    else:  # the constant columns' own axes
        extra[np.arange(missing), least_used] = 1
    return np.concatenate([vectors, extra])


def _signed(components: Array, dtype: Any) -> Array:
    """Make positive, in each, the first entry that is the largest in size to within the tolerance."""
    highest, lowest = components.max(axis=1), components.min(axis=1)
    signs = np.where(highest < -lowest, -1.0, 1.0)
    for tied in np.flatnonzero(np.abs(highest + lowest) <= 2 * SIGN_TOLERANCE):
        sizes = np.abs(components[tied])
        signs[tied] = -1 if components[tied, np.argmax(sizes >= sizes.max() - SIGN_TOLERANCE)] < 0 else 1
    return np.multiply(components, signs[:, None], out=np.empty(components.shape, dtype), casting="same_kind")
