"""Probabilistic PCA (Tipping and Bishop): the components, plus equal noise in every other direction."""

import numpy as np

from fewer.arrays import Array
from fewer.limits import require_memory
from fewer.pca.explain import residuals
from fewer.pca.result import PCAResult
from fewer.rows.base import Rows


def _positive_variances(result: PCAResult) -> tuple[Array, float]:
    """The variances along and off the components, kept just above 0 so that they can be inverted."""
    floor = np.finfo(np.float64).eps * (result.total_variance or 1.0)
    return np.where(result.variances > 0, result.variances, floor), result.noise_variance or floor


def covariance(result: PCAResult, *, inverse: bool = False) -> Array:
    """The model's covariance in the columns' own units, or its inverse."""
    along, off, size = result.variances, result.noise_variance, result.n_columns
    require_memory(16 * size**2, f"The covariance of {size:,} columns", "Use the components in its place.")
    units = np.ones(result.n_columns) if result.scale is None else result.scale
    if inverse:
        along, off = _positive_variances(result)
        along, off, units = 1 / along, 1 / off if result.n_components < len(units) else 0.0, 1 / units
    axes = result.components * units
    matrix = axes.T * (along - off) @ axes
    matrix.flat[:: size + 1] += off * units**2
    return matrix.astype(result.components.dtype, copy=False)


def log_likelihood(result: PCAResult, rows: Rows) -> Array:
    along, off = _positive_variances(result)
    (_, squares, _, error), n_columns = residuals(result, rows), result.n_columns
    distances = squares @ (1 / along) + error / off
    log_determinant = np.log(along).sum() + (n_columns - result.n_components) * np.log(off)
    if result.scale is not None:
        log_determinant += 2 * np.log(result.scale).sum()
    return (-(distances + log_determinant + n_columns * np.log(2 * np.pi)) / 2).astype(rows.dtype)
