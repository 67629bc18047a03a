"""What the plots are given, in one form: the core result, and the rows with their names."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.display import DisplayedOnceFitted
from fewer.errors import InputError
from fewer.io.blocks import STREAMED_BYTES, Blocks
from fewer.io.names import find_column, listed
from fewer.io.read import read
from fewer.io.table import Table
from fewer.rows.array import ArrayRows
from fewer.rows.base import Rows
from fewer.rows.choose import as_rows, is_dask
from fewer.rows.device import to_host
lazy from fewer.rows.cluster import array_of

SAMPLED_BLOCKS = 12
SAMPLED_VALUES = 2**23


def core_of(model: Any) -> Any:
    """The core result of a fitted estimator. Anything else is returned as it is."""
    if isinstance(model, DisplayedOnceFitted) and not hasattr(model, "result_"):
        raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
    return getattr(model, "result_", model)


def result_of[Result](model: Any, kind: type[Result]) -> Result:
    if isinstance(result := core_of(model), kind):
        return result
    raise InputError(f"This needs a {kind.__name__.removesuffix('Result')} of fewer's, not {type(model)}.")


@dataclass(frozen=True, eq=False)
class Data:
    """Rows in memory: all that there are, or a sample of those that are streamed."""

    X: Any
    """A NumPy array or a CSR matrix."""
    columns: list[str]
    n_rows: int
    """How many rows `X` stands for."""
    name_of: Callable[[int], str]
    has_names: bool = False
    known: dict[str, Array] = field(default_factory=dict)
    """Other things known about each row of `X`, such as its label. Dots take the first's colours."""
    label: str | None = None
    """The key of `known` whose whole numbers are groups, however many."""
    are_scores: bool = False
    """Whether the columns are principal components already."""

    def sample(self, size: int) -> Array:
        """The positions of at most `size` rows from everywhere, the same each time."""
        count = self.X.shape[0]
        return np.sort(np.random.default_rng(0).choice(count, min(size, count), replace=False, shuffle=False))

    def rows(self, positions: Array) -> Rows:
        """A few rows, of the kind that needs no compiled code."""
        chosen = self.X[positions]
        return ArrayRows(chosen) if isinstance(chosen, np.ndarray) else as_rows(chosen)

    def dense(self, positions: Array) -> Array:
        chosen = self.X[positions]
        return np.asarray(chosen if isinstance(chosen, np.ndarray) else chosen.toarray(), np.float64)

    def directions(self, positions: Array) -> Array:
        """The rows scaled to length 1, as the cosine metric sees them."""
        values = self.dense(positions)
        return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)

    def affordable(self, size: int) -> Array:
        """A sample that is also small when dense."""
        return self.sample(min(size, max(SAMPLED_VALUES // 4 // self.X.shape[1], 100)))


def place_in(table: Table, row: int) -> str:
    """Where a row is, briefly enough to write beside a dot."""
    return f"row {row}" if table.lines is None else table.place(row)


def column_names(model: Any, width: int, columns: Sequence[object] | None = None) -> list[str]:
    """Those given, or those that the estimator saw, or else positions."""
    names = getattr(model, "feature_names_in_", None) if columns is None else columns
    if names is None:
        return [f"column {position}" for position in range(width)]
    if len(names) != width:
        raise InputError(f"{len(names):,} column names were given, but the model has {width:,} columns.")
    return [str(name) for name in names]


def data_of(
    model: Any,
    X: Any,
    width: int,
    labels: Any = None,
    *,
    columns: Sequence[object] | None = None,
    names: Any = None,
    meta: Any = None,
) -> Data:
    """Take in an array, a sparse matrix, a data frame, a Dask array, a file's path or a `Table`."""
    if isinstance(X, Data):
        return X
    if X is None:
        raise InputError("This picture shows the rows, which a model does not keep. Pass them as X.")
    if isinstance(X, str | os.PathLike):
        X = read(X, memory=STREAMED_BYTES)
    elif is_dask(X):
        X = _blocks_of(X)
    known = _label(X, labels)
    label = next(iter(known), None)
    if meta is not None:
        known |= {str(name): _aligned(meta[name], X) for name in getattr(meta, "columns", meta)}
    place: Callable[[int], str] = "row {}".format
    if isinstance(X, Table):
        names = X.row_names if names is None else names
        X, columns, place = X.X, X.columns if columns is None else columns, partial(place_in, X)
    elif hasattr(X, "columns"):
        names = _index_of(X) if names is None else names
        if fitted := list(getattr(model, "feature_names_in_", [])):
            if absent := [name for name in fitted if name not in X.columns]:
                raise InputError(f"X lacks columns that the model was fitted on: {listed(absent)}.")
            X = X[fitted]
        X, columns = X.to_numpy(), list(X.columns) if columns is None else columns
    X = _numbers(X, width)
    names = None if names is None else np.asarray(names, object)
    for name, values in [*known.items(), *([] if names is None else [("names", names)])]:
        if values.shape != X.shape[:1]:
            raise InputError(f"{name!r} needs one value for each of {X.shape[0]:,} rows, not {values.shape}.")
    name_of = place if names is None else lambda row: str(names[row]) or place(row)
    data = Data(X, column_names(model, width, columns), X.shape[0], name_of, names is not None, known, label)
    return in_memory(data)


def _blocks_of(lazy: Any) -> Blocks:
    array = array_of(lazy)
    return Blocks(lambda index: array.blocks[index].compute(), array.chunks[0], array.shape[1], array.dtype)


def _label(X: Any, labels: Any) -> dict[str, Array]:
    known = {}
    if isinstance(labels, str):
        if not hasattr(X, "columns"):
            raise InputError(f"X has no named columns, so labels={labels!r} finds none. Pass the labels.")
        find = X.text if isinstance(X, Table) else lambda name: X[X.columns[find_column(X.columns, name)]]
        known[labels] = find(labels)
    elif labels is not None:
        known[str(getattr(labels, "name", None) or "label")] = labels
    elif isinstance(X, Table) and X.y is not None:
        known[str(X.label)] = X.y
    return {name: _aligned(values, X) for name, values in known.items()}


def _index_of(frame: Any) -> Any:
    """The row names of a pandas object, or None if it only numbers its rows."""
    return frame.index if hasattr(frame, "reindex") and frame.index.dtype.kind not in "iu" else None


def _aligned(values: Any, X: Any) -> Array:
    """In the order of the rows of X: by name if both have names, and otherwise as they are."""
    own, theirs = _index_of(values), _index_of(X)
    by_name = own is not None and theirs is not None and own.is_unique and theirs.isin(own).any()
    values = np.asarray(values.reindex(theirs) if by_name else values)
    return np.where(np.isinf(values), np.nan, values) if values.dtype.kind == "f" else values


def _numbers(X: Any, width: int) -> Any:
    if hasattr(X, "tocsr"):
        X = X.tocsr()
    elif not isinstance(X, Blocks):
        X = np.asarray(to_host(X))
    if len(X.shape) != 2 or X.shape[1] != width or not X.shape[0]:
        raise InputError(f"X needs rows of the model's {width:,} columns, but its shape is {X.shape}.")
    try:
        return X if X.dtype.kind in "fiu" else X.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold only numbers: {error}.") from error


def in_memory(data: Data) -> Data:
    """Of streamed rows, evenly spaced ones from evenly spaced blocks: files come sorted."""
    if not isinstance(blocks := data.X, Blocks):
        return data
    filled, starts = np.flatnonzero(blocks.sizes), np.cumsum([0, *blocks.sizes])
    chosen = np.unique(filled[np.linspace(0, len(filled) - 1, SAMPLED_BLOCKS).round().astype(int)])
    step = -(-sum(blocks.sizes[index] for index in chosen) * blocks.n_columns // SAMPLED_VALUES)
    X = np.concatenate([blocks.read(int(index))[::step].copy() for index in chosen])
    rows = np.concatenate([np.arange(starts[index], starts[index + 1], step) for index in chosen])
    known = {name: values[rows] for name, values in data.known.items()}
    return replace(data, X=X, name_of=lambda row: data.name_of(rows[row]), known=known)
