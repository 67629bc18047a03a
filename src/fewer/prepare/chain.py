"""Passing rows through steps, whether they are in memory or on disk."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.io.blocks import Blocks, each_block, fits, gathered
from fewer.io.scratch import scratch_array, spilled
from fewer.rows.choose import workers_are_in_use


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


def spread(values: Array, keep: Array | None) -> Array:
    """The values in the places where `keep` is true, with NaN, -1 or "" in the others."""
    if keep is None:
        return values
    whole = scratch_array((len(keep), *values.shape[1:]), values.dtype)
    whole[keep], whole[~keep] = values, {"f": np.nan, "i": -1}.get(values.dtype.kind, "")
    return whole


def per_row(X: Any, function: Callable[[Any], Sequence[Array]]) -> Sequence[Array]:
    """The arrays, with an entry for each row, that `function` makes. For `Blocks` they may lie on disk."""
    if not isinstance(X, Blocks):
        return function(X)
    examples = function(np.zeros((1, X.n_columns), X.dtype))
    results = [scratch_array((X.n_rows, *example.shape[1:]), example.dtype) for example in examples]

    def fill(block: Array, span: slice) -> None:
        for result, part in zip(results, function(block), strict=True):
            result[span] = part

    each_block(X, fill)
    return results


def settled(X: Any, function: Callable[[Any], Array], memory: int | None) -> Any:
    """What `function` makes of the rows, computed once: in memory if it fits there, and else on disk."""
    if not isinstance(X, Blocks):
        return function(X)
    result = mapped(X, [function])
    if workers_are_in_use():  # they cannot see this machine's temporary files
        return result
    return gathered(result) if fits(result.shape, result.dtype, memory) else spilled(result)
