"""The columns that `-o` writes. Fitting and `fewer apply` share them, so the two agree."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fewer.analysis.components import Components, component_names
from fewer.arrays import Array
from fewer.io.scratch import scratch_array
from fewer.io.table import Table
from fewer.io.write import write_rows
from fewer.prepare.blanks import Blanks
from fewer.prepare.chain import spread


def _flags(blanks: Blanks) -> dict[str, Array]:
    return {} if blanks.by_row is None else {"blanks_filled": blanks.by_row}


def write_scores(
    path: Path, table: Table, blanks: Blanks, scores: Array, more: Mapping[str, Array] | None = None
) -> None:
    results = dict(zip(component_names(scores.shape[1]), scores.T, strict=True))
    write_rows(path, table, table.not_analysed, {**results, **(more or {}), **_flags(blanks)}, scores)


def write_clusters(
    path: Path, table: Table, blanks: Blanks, labels: Array, squares: Array, metric: str
) -> None:
    """The distance is Euclidean in the analysed space, or one less the cosine."""
    distances = scratch_array(squares.shape, squares.dtype)
    if metric == "cosine":
        np.divide(squares, 2, out=distances)
    else:
        np.sqrt(squares, out=distances)
    results = {"cluster": labels, "distance": distances, **_flags(blanks)}
    write_rows(path, table, table.file_columns, results, labels)


def write_classes(path: Path, table: Table, blanks: Blanks, classes: Array, positions: Array) -> None:
    """Classes go as text where -1, which elsewhere stands for a blank, could be one of them."""
    plain = classes.dtype.kind in "iu" and -1 not in classes
    with_blank = np.append(classes.astype(np.int64), -1) if plain else np.append(classes.astype(str), "")
    predicted = with_blank[positions]
    array = predicted if positions.min() < 0 else classes[positions]
    write_rows(path, table, table.file_columns, {"predicted": predicted, **_flags(blanks)}, array)


def row_measures(found: Components) -> dict[str, Array]:
    """What --diagnostics adds: how far out each row is, and its part in each component."""
    rows, usable = found.diagnostics, found.prepared.blanks.usable
    measures = {"T2": rows.t2, "error": rows.error, "outlier": rows.outliers.astype(np.int8)}
    for prefix, values in ("contribution", rows.contributions), ("cos2", rows.cos2):
        measures |= {f"{prefix}_{name}": column for name, column in zip(found.names, values.T, strict=True)}
    return {name: spread(values, usable) for name, values in measures.items()}


def write_reconstruction(path: Path, found: Components) -> None:
    table = found.table
    rebuilt = spread(found.reconstruction(), found.prepared.blanks.usable)
    kept = {*found.prepared.columns, *table.categories}
    columns = {name: values for name, values in zip(table.columns, rebuilt.T, strict=True) if name in kept}
    for name, levels in table.categories.items():
        columns[name] = np.array([*levels, ""])[np.nan_to_num(columns[name], nan=-1).astype(np.intp)]
    write_rows(path, table, table.not_analysed, columns, rebuilt)
