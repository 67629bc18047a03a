"""What a fitted classifier says about new rows. The kernels load only for the models that need them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.classify.result import ClassifierModel, ForestModel, LogisticModel, SVMModel
from fewer.errors import InputError
from fewer.kernels import pool
from fewer.rows.choose import as_rows
lazy from fewer.classify.rbf import Margins
lazy from fewer.kernels.classify.forest import add_votes
lazy from fewer.kernels.simd import read_only

BLOCK_VALUES = 2**18


def predict_positions(model: ClassifierModel, X: Any) -> Array:
    """Where in `model.classes` the class of each row is. X holds finite values."""
    if X.shape[1] != model.n_columns:
        raise InputError(f"The data has {X.shape[1]} columns, but the classifier takes {model.n_columns}.")
    if isinstance(model, ForestModel):
        return forest_shares(model, X).argmax(axis=1)
    if isinstance(model, SVMModel):
        return svm_margins(model, X, lambda block: svm_votes(model, block).argmax(axis=1))
    scores = logits(model, X)
    return scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(np.intp)


def _by_blocks(job: Callable[[Array], Array], X: Any, block_rows: int) -> Array:
    def on_span(span: slice) -> Array:
        return job(X[span].toarray() if hasattr(X, "toarray") else X[span])

    with pool.serial_blas:
        return np.concatenate(pool.run(on_span, pool.spans(X.shape[0], block_rows)))


def logits(model: LogisticModel, X: Array) -> Array:
    """Rows × classes, or one column for the second of two classes. It refuses NaN and infinity itself."""
    rows: Any = as_rows(X)
    if rows.dtype != np.float64:  # large coefficients of columns far from zero would cancel in float32
        rows = type(rows)(rows.values, None, np.float64)
    return rows.affine(model.coefficients.T, after=model.intercepts)


def forest_shares(model: ForestModel, X: Array) -> Array:
    """Rows × classes: the mean, over the trees, of the class shares in the row's leaf."""
    nodes = model.roots, model.columns, model.thresholds, model.links
    trees = [read_only(array) for array in (*nodes, model.leaf_starts, model.leaf_classes, model.leaf_shares)]

    def shares(block: Array) -> Array:
        votes = np.zeros((len(block), len(model.classes)))
        add_votes(
            read_only(block.astype(np.float32, copy=False)),
            *trees,
            votes,
            np.empty((2, len(block)), np.uint32),
        )
        return votes / votes.sum(axis=1, keepdims=True)

    even = -(-X.shape[0] // (2 * pool.thread_count()))
    return _by_blocks(shares, X, max(256, min(even, 4096, 4 * BLOCK_VALUES // X.shape[1])))


def svm_margins(model: SVMModel, X: Array, reduce: Callable[[Array], Array] = np.asarray) -> Array:
    """Rows × pairs of classes: each machine's decision value. `reduce` may condense each block of them."""
    margins = Margins(model)
    return _by_blocks(lambda block: reduce(margins(block)), X, margins.block_rows)


def svm_votes(model: SVMModel, margins: Array, *, graded: bool = False) -> Array:
    """Rows × classes: how many pairs each class wins. `graded` adds under a third of a vote, by margin."""
    k = len(model.classes)
    firsts, seconds = np.triu_indices(k, 1)
    table = np.zeros((len(margins), k, k))

    def by_class(for_first: Array, for_second: Array) -> Array:
        table[:, firsts, seconds], table[:, seconds, firsts] = for_first, for_second
        return table.sum(axis=2)

    votes = by_class(margins > 0, margins <= 0)
    if not graded:
        return votes
    leads = by_class(margins, -margins)
    return votes + leads / (3 * (np.abs(leads) + 1))
