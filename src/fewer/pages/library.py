"""`fewer.report`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fewer.colors.result import Quantized
from fewer.errors import InputError
from fewer.io.atomic import check_writable
from fewer.io.shapes import checked_shape
from fewer.io.table import Table
from fewer.kmeans.result import KMeansResult
from fewer.pages import colors, kmeans, pca, render, study
from fewer.pages.parts import Page
from fewer.pca.result import PCAResult
from fewer.plot.data import column_names, core_of, data_of
from fewer.plot.kmeans_centers import profiles_of
from fewer.study.result import Study


def report(
    result: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    labels: Any = None,
    *,
    meta: Any = None,
    names: Any = None,
    columns: Sequence[object] | None = None,
    shape: Sequence[int] | None = None,
    notes: Sequence[str] = (),
) -> Path:
    """Write one HTML page, which needs no network, with the finding, its pictures and its tables.

    Parameters
    ----------
    result
        A fitted `PCA` or `KMeans`, or what `quantize` or `compare` returned.
    path : str or Path
        The file to write. It is replaced if it exists.
    X : array, sparse matrix, data frame or Table, optional
        The rows. A model does not keep them, so without X the page has no pictures of rows.
    labels : array or str, optional
        What to colour the rows by, or the name of a column of X that holds it.
    meta : data frame or dict, optional
        More that is known about each row. A PCA's page can be coloured by any of it.
    names, columns : sequences, optional
        The names of the rows and of the columns, where X has none.
    shape : (height, width) or (height, width, 3), optional
        Show the rows as images of this shape. Square ones are recognised without it.
    notes : sequence of str
        Sentences to add to the account of the data.

    Examples
    --------
    >>> import fewer, tempfile
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fewer.report(fewer.PCA(3, scale=True).fit(X), f"{folder}/wine.html", X, y).name
    'wine.html'
    """
    check_writable(Path(path), force=True)
    if isinstance(result, Quantized):
        page = colors.page(result)
        page.command = (
            f"fewer.quantize(image, {result.n_colors}, dither={result.dither:g}, space={result.space!r})"
        )
    elif isinstance(result, Study):
        page = study.page(result)
    else:
        page = _model_page(result, X, labels, shape, columns=columns, names=names, meta=meta)
    page.notes += [notes] if isinstance(notes, str) else notes
    render.write(path, "report.html", page=page)
    return Path(path)


def _model_page(model: Any, X: Any, labels: Any, shape: Sequence[int] | None, **naming: Any) -> Page:
    core = core_of(model)
    if not isinstance(core, PCAResult | KMeansResult):
        raise InputError(
            "A report is made of a PCA, a KMeans, a palette, a comparison, or the .pca or .kmeans of a "
            f"loaded model, not of {type(model)}."
        )
    width = core.n_columns
    data = None if X is None else data_of(model, X, width, labels, **naming)
    columns = data.columns if data else column_names(model, width, naming["columns"])
    checked = None if shape is None else checked_shape(shape, width)
    if isinstance(core, PCAResult):
        page = pca.page(core, columns, data, checked)
        page.notes.append("Columns were not scaled." if core.scale is None else "Columns were standardised.")
    else:
        page = kmeans.page(core, profiles_of(core, columns, data), data, checked)
    if isinstance(X, Table):
        page.source = X.source
        page.notes += [*X.notes, *(f"Left out ({reason}): {name}." for name, reason in X.ignored.items())]
    if X is None:
        page.notes.append("The rows were not given to fewer.report, so no picture shows them.")
    if model is not core:
        page.command, page.seed = f"fewer.{model!r}.fit(X)", model.random_state
    return page
