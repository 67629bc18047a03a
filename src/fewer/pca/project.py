"""Rows to scores and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.pca.result import PCAResult
from fewer.rows.base import Rows
from fewer.rows.choose import as_rows
from fewer.rows.device import add_to_rows

FEW_PRODUCTS = 2**19


def transform(result: PCAResult, rows: Rows) -> Any:
    """Each row's score on each component."""
    _require_columns(rows, result.n_columns, "columns")
    matrix, variances = result.components.T.astype(np.float64), result.column_variances
    if result.scale is not None:
        matrix /= result.scale[:, None]
        variances = variances * result.scale**2
    if result.whiten:  # null components score 0, where dividing by their spread would blow up noise
        matrix /= np.sqrt(np.where(result.variances > 0, result.variances, np.inf))
    return rows.project(matrix, result.mean, variances)


def inverse_transform(result: PCAResult, scores: Any) -> Any:
    """The rows that have these scores and nothing off the components, in the original units."""
    matrix = result.components
    if result.whiten:
        matrix = matrix * np.sqrt(result.variances)[:, None]
    if result.scale is not None:
        matrix = matrix * result.scale
    if _are_few(scores, matrix):  # setting up a pass would take longer than the product
        return add_to_rows(scores.dot(matrix.astype(scores.dtype, copy=False)), result.mean)
    rows = as_rows(scores)
    _require_columns(rows, result.n_components, "components")
    return rows.affine(matrix.astype(np.float64, copy=False), after=result.mean)


def _are_few(scores: Any, matrix: Array) -> bool:
    """Whether these are a few sound scores, in a NumPy array of floats."""
    return (
        type(scores) is np.ndarray
        and scores.dtype.char in "fd"
        and scores.shape[1:] == matrix.shape[:1]
        and 0 < len(scores) * matrix.size <= FEW_PRODUCTS
        and float(np.vdot(scores, scores)) < 1e30
    )


def truncate(result: PCAResult, count: int) -> PCAResult:
    """The same fit with only its first `count` components."""
    if not 1 <= count <= result.n_components:
        raise InputError(f"Cannot keep {count} components of a PCA that has {result.n_components}.")
    return replace(result, components=result.components[:count].copy(), variances=result.variances[:count])


def _require_columns(rows: Rows, count: int, what: str) -> None:
    if rows.shape[1] != count:
        raise InputError(f"The data has {rows.shape[1]} columns, but the PCA has {count} {what}.")
