"""The page of a saved model on new rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from fewer.arrays import Array
from fewer.io.units import counted
from fewer.models.model import Model, as_function
from fewer.pages.drawing import picture
from fewer.pages.kmeans import clusters_picture
from fewer.pages.parts import Grid, Page, Picture, Section
from fewer.pages.pca import outliers_picture, rows_picture
from fewer.pages.summaries import share
from fewer.plot.data import Data, column_names
from fewer.plot.heatmap import strongest
from fewer.plot.kmeans_centers import draw_shares
from fewer.plot.pca_rows import axis_names
from fewer.prepare.chain import mapped

MOST_LISTED = 40


def page(model: Model, data: Data, sizes: Array | None, finding: str) -> Page:
    """`data` is in the file's units. `sizes` counts the rows of each cluster or class, if there are any."""
    rows, pictures, sections = counted(data.n_rows, "row"), [], []
    if model.kmeans:
        pictures.append(clusters_picture(model.kmeans, _as_given_to(model.kmeans, model, data)))
    elif model.pca:
        prepared = _as_given_to(model.pca, model, data)
        pictures += [rows_picture(model.pca, prepared), outliers_picture(model.pca, prepared)]
    if sizes is not None:
        bars, numbers = _shares(model, sizes)
        pictures, sections = [*pictures, bars], [numbers]
    done = (
        "sorted into the saved clusters" if model.kmeans else "classified" if model.classifier else "scored"
    )
    return Page("A saved model on new rows", f"{rows} {done}", [finding], [], pictures, sections)


def _as_given_to(last: object, model: Model, data: Data) -> Data:
    """The rows as they reach the step `last`."""
    steps = model.steps[: [step is last for step in model.steps].index(True)]
    X = mapped(data.X, [as_function(step) for step in steps])
    if steps and model.pca and steps[-1] is model.pca:
        return replace(data, X=X, columns=axis_names(model.pca, range(1, X.shape[1] + 1)), are_scores=True)
    named = [name + " (standardised)" * model.scaled for name in data.columns]
    return replace(data, X=X, columns=named if len(named) == X.shape[1] else column_names(None, X.shape[1]))


def _shares(model: Model, sizes: Array) -> tuple[Picture, Section]:
    series, what = {"These rows": sizes / sizes.sum()}, "Cluster" if model.kmeans else "Class"
    if model.kmeans:
        series["Training rows"] = model.kmeans.sizes / model.kmeans.sizes.sum()
    names = [str(name) for name in (model.classifier.classes if model.classifier else np.arange(len(sizes)))]
    shown = strongest(sizes, MOST_LISTED)
    rows = [[names[at], sizes[at], *(share(shares[at]) for shares in series.values())] for at in shown]
    bars = picture(partial(draw_shares, names=names, series=series, what=what), "Where the rows went.")
    title = f"Rows by {what.lower()}" + f": the {len(shown)} largest" * (len(shown) < len(sizes))
    return bars, Section(title, [Grid([what, "Count", *series], rows)])
