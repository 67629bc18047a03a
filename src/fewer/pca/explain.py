"""What the components mean: for rows, for other columns, and after rotation."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.limits import require_memory
from fewer.pca.project import transform
from fewer.pca.result import PCAResult
from fewer.rows.base import Rows
from fewer.rows.linear import LinearRows


@dataclass(frozen=True)
class RowDiagnostics:
    """How rows sit among the components. They need not be the rows that were fitted."""

    scores: Array
    """Rows × components, never whitened."""
    contributions: Array
    """Rows × components: the per cent of each component's variance that each row makes."""
    cos2: Array
    """Rows × components: the share of each row's squared distance from the mean that each holds."""
    t2: Array
    """Hotelling's T²: how far out each row lies along the components."""
    error: Array
    """The squared distance from each row to its reconstruction, in the analysed units."""
    t2_limit: float
    error_limit: float
    outliers: Array
    """Whether each row is beyond either limit."""


@dataclass(frozen=True)
class Rotation:
    loadings: Array
    """Columns × components, the strongest component first."""
    matrix: Array
    """The orthogonal matrix that turns the old loadings, or whitened scores, into the new."""


def residuals(result: PCAResult, rows: Rows) -> tuple[Array, Array, Array, Array]:
    """Each row's scores and their squares, and its squared distances from the mean and the components."""
    if not isinstance(rows, LinearRows):
        raise InputError("Measures for each row need the rows in memory. Pass a block or a sample.")
    job = f"Explaining {rows.shape[0]:,} rows"
    require_memory(40 * rows.shape[0] * result.n_components, job, "Pass fewer rows at a time.")
    scores = rows.device.get(transform(replace(result, whiten=False) if result.whiten else result, rows))
    squares = np.square(scores, dtype=np.float64)
    held = squares @ np.ones(result.n_components)  # quicker than a sum along short rows
    lengths = np.maximum(rows.squares_about(result.mean, result.scale), held)
    error = lengths - held
    error[error <= 64 * np.finfo(rows.dtype).eps * lengths] = 0  # the difference of two roundings
    return scores, squares, lengths, error


def explain_rows(result: PCAResult, rows: Rows, confidence: float = 0.99) -> RowDiagnostics:
    """Contributions, cos² and outlier measures. Normal rows stay within each limit at `confidence`."""
    if not 0.5 <= confidence < 1:
        raise InputError(f"confidence must be at least 0.5 and below 1, not {confidence}.")
    scores, squares, lengths, error = residuals(result, rows)
    standard = squares / np.where(result.variances > 0, result.variances, np.inf)
    weights = getattr(rows, "weights", None)
    weights = 1.0 if weights is None else weights[:, None]
    t2, t2_limit = standard.sum(axis=1), _t2_limit(result, confidence)
    error_limit = _error_limit(result, confidence)
    return RowDiagnostics(
        scores=scores,
        contributions=standard * (100 * weights / result.degrees_of_freedom),
        cos2=squares / np.where(lengths > 0, lengths, 1)[:, None],
        t2=t2,
        error=error,
        t2_limit=t2_limit,
        error_limit=error_limit,
        outliers=(t2 > t2_limit) | (error > error_limit),
    )


def _chi_square_quantile(freedom: float, confidence: float) -> float:
    """Wilson and Hilferty's approximation, within 1% here, which spares the commands SciPy's import."""
    spread = 2 / (9 * freedom)
    return freedom * (1 - spread + NormalDist().inv_cdf(confidence) * spread**0.5) ** 3


def _t2_limit(result: PCAResult, confidence: float) -> float:
    return _chi_square_quantile(max(1, int(np.count_nonzero(result.variances))), confidence)


def _error_limit(result: PCAResult, confidence: float) -> float:
    """Box's approximation: the error is a scaled chi-square with the same mean and variance."""
    lost, known = result.lost_variance, result.spectrum[result.n_components :]
    if lost == 0:
        return 0.0
    # Eigenvalues that the solver did not find are no larger than the last that it did.
    unknown = max(lost - float(known.sum()), 0.0)
    squares = float(known @ known) + unknown * min(unknown, float(result.spectrum[-1]))
    return squares / lost * _chi_square_quantile(lost**2 / squares, confidence) if squares else 0.0


def correlate(scores: Array, columns: Array) -> Array:
    """Columns × components: the correlation of supplementary columns with the scores. NaN is skipped."""
    columns = np.asarray(columns, np.float64).reshape(len(scores), -1)
    correlations = np.zeros((columns.shape[1], scores.shape[1]))
    every = np.array(scores.T, np.float64, order="C")
    for position, column in enumerate(columns.T):
        known = ~np.isnan(column)
        x, y = (column, every) if known.all() else (column[known], every.compress(known, axis=1))
        if len(x) and np.ptp(x):
            x = x - x.mean()
            y -= y.mean(axis=1, keepdims=True)  # a shift of `every` changes no later correlation
            sizes = np.linalg.norm(x) * np.sqrt(np.vecdot(y, y))
            correlations[position] = y @ x / np.where(sizes > 0, sizes, np.inf)
    return correlations


def varimax(loadings: Array, *, normalize: bool = True) -> Rotation:
    """Turn the components so that each column loads on few of them.

    With `normalize`, Kaiser's normalisation gives each column an equal say, as in R and SPSS.
    """
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    # One component a row, since NumPy is slow along short rows.
    shaped = np.ascontiguousarray((loadings / np.where(lengths > 0, lengths, 1) if normalize else loadings).T)
    matrix, reached = np.eye(loadings.shape[1]), 0.0
    turned, pull = np.empty((2, *shaped.shape))
    for _ in range(1000):
        np.square(np.matmul(matrix.T, shaped, out=turned), out=pull)
        pull -= pull.mean(axis=1, keepdims=True)
        pull *= turned
        left, singular_values, right = np.linalg.svd(shaped @ pull.T)
        matrix, before, reached = left @ right, reached, float(singular_values.sum())
        if reached <= before * (1 + 1e-12):
            break
    turned = loadings @ matrix
    matrix = (matrix * np.where(turned.sum(axis=0) < 0, -1, 1))[:, np.argsort(-(turned**2).sum(axis=0))]
    return Rotation(loadings @ matrix, matrix)
