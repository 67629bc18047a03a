"""Passing rows through steps, whether they are in memory or on disk."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.io.blocks import Blocks, each_block


def through(functions: Sequence[Callable[[Any], Any]], X: Any) -> Any:
    for function in functions:
        X = function(X)
    return X


def mapped(X: Any, functions: Sequence[Callable[[Any], Any]]) -> Any:
    """The rows after the functions: lazily for `Blocks`, and else with no whole copy between two."""
    function = partial(through, functions)
    if not functions or not isinstance(X, Blocks | np.ndarray):
        return function(X)
    example = function(np.zeros((1, X.shape[1]), X.dtype))
    if isinstance(X, Blocks):
        return X.map(function, example.shape[1], example.dtype)
    result = np.empty((len(X), example.shape[1]), example.dtype)
    each_block(X, lambda block, span: np.copyto(result[span], function(block)))
    return result


def rows_where(X: Any, keep: Array | None) -> Any:
    if keep is None:
        return X
    return X.where(keep) if isinstance(X, Blocks) else X[keep]


def spread(values: Array, keep: Array | None, gap: Any) -> Array:
    """The values in the places where `keep` is true, with `gap` in the others."""
    if keep is None:
        return values
    whole = np.full((len(keep), *values.shape[1:]), gap, values.dtype)
    whole[keep] = values
    return whole
