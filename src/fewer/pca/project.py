"""Rows to scores and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from fewer.errors import InputError
from fewer.pca.result import PCAResult
from fewer.rows.base import Rows
from fewer.rows.choose import as_rows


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
    rows = as_rows(scores)
    _require_columns(rows, result.n_components, "components")
    matrix = result.components.astype(np.float64)
    if result.whiten:
        matrix *= np.sqrt(result.variances)[:, None]
    if result.scale is not None:
        matrix *= result.scale
    return rows.affine(matrix, after=result.mean)


def truncate(result: PCAResult, count: int) -> PCAResult:
    """The same fit with only its first `count` components."""
    if not 1 <= count <= result.n_components:
        raise InputError(f"Cannot keep {count} components of a PCA that has {result.n_components}.")
    return replace(result, components=result.components[:count].copy(), variances=result.variances[:count])


def _require_columns(rows: Rows, count: int, what: str) -> None:
    if rows.shape[1] != count:
        raise InputError(f"The data has {rows.shape[1]} columns, but the PCA has {count} {what}.")
