"""What the components mean: how they go with the columns, and with what else is known of the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from fewer.analysis.variables import Association, associate
from fewer.arrays import Array
from fewer.errors import InputError
from fewer.pca.project import transform, truncate
from fewer.pca.result import PCAResult
from fewer.plot.data import Data, column_names, data_of, result_of
from fewer.plot.dots import as_texts, draw_rows
from fewer.plot.heatmap import heatmap, part, strongest
from fewer.plot.naming import keep_clear, name_points
from fewer.plot.pca_rows import axis_names, chosen, scores_of
from fewer.plot.style import BLUE, INK, PALE, arrow, canvas, finish, short, zero_lines

MOST_ARROWS = 14
MOST_COLUMNS = 20
MOST_COMPONENTS = 6


def _arrows(ax: Axes, tips: Array, names: Sequence[str], color: str) -> str:
    """Draw and name the longest arrows. Returns a note if some were left out."""
    longest = np.argsort(-np.hypot(*tips.T), kind="stable")[:MOST_ARROWS]
    for tip in tips[longest]:
        arrow(ax, (0, 0), tip, color)
    name_points(ax, tips[longest], [names[column] for column in longest], INK, needed=True)
    keep_clear(ax, (np.linspace(0.05, 0.9, 18)[:, None, None] * tips[longest]).reshape(-1, 2))
    ax.update_datalim(tips[longest] * [1.5, 1.12])  # room for the names
    zero_lines(ax)
    return part(len(longest), len(tips), "columns")


def _two_places(values: Array) -> list[list[str]]:
    return [[f"{value:z.2f}".replace("-", "−") for value in row] for row in values]


def biplot(
    pca: Any, X: Any, labels: Any = None, *, components: Sequence[int] = (1, 2), ax: Axes | None = None
) -> Axes:
    """The rows on two components, with an arrow towards the high values of each column.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> ax = fewer.plot.biplot(fewer.PCA(2, scale=True).fit(X), X, y)
    """
    result = result_of(pca, PCAResult)
    data, plane = data_of(pca, X, result.n_columns, labels), chosen(result, components)
    xy, ax = scores_of(plane, data), canvas(ax, 4.6)
    reach = 2.5 * np.sqrt(plane.variances.mean()) / (np.abs(plane.loadings).max() or 1.0)
    note = _arrows(ax, plane.loadings * reach, data.columns, INK)
    note = draw_rows(ax, xy, data, MOST_ARROWS) or note
    ax.margins(0.05)
    ax.set_aspect("equal", adjustable="datalim")
    return finish(ax, "Rows and columns", *axis_names(result, components), note=note)


def correlation_circle(
    pca: Any,
    *,
    components: Sequence[int] = (1, 2),
    columns: Sequence[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each column's correlation with two components. One that they hold wholly reaches the circle.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_wine
    >>> ax = fewer.plot.correlation_circle(fewer.PCA(2, scale=True).fit(load_wine(as_frame=True).data))
    """
    result = result_of(pca, PCAResult)
    tips, names = chosen(result, components).loadings, column_names(pca, result.n_columns, columns)
    ax = canvas(ax, 4.3)
    ax.add_patch(Circle((0, 0), 1, fill=False, color=PALE))
    note = _arrows(ax, tips, names, BLUE)
    ax.update_datalim([(-1.02, -1.02), (1.02, 1.02)])
    ax.set(xticks=[-1, -0.5, 0, 0.5, 1], yticks=[-1, -0.5, 0, 0.5, 1])
    ax.set_aspect("equal", adjustable="datalim")
    ax.autoscale_view()
    return finish(ax, "Correlation circle", *axis_names(result, components), note=note)


def loadings(pca: Any, *, columns: Sequence[object] | None = None, ax: Axes | None = None) -> Axes:
    """The correlation of each column with each of the first six components.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_wine
    >>> ax = fewer.plot.loadings(fewer.PCA(3, scale=True).fit(load_wine(as_frame=True).data))
    """
    result = result_of(pca, PCAResult)
    result = truncate(result, min(result.n_components, MOST_COMPONENTS))
    # Each component gets its share of the lines, or the first would take them all.
    ranks = np.argsort(np.argsort(-np.abs(result.components), axis=1), axis=1).min(axis=0)
    names, shown = column_names(pca, result.n_columns, columns), strongest(-ranks, MOST_COLUMNS)
    values, down = result.loadings[shown], [names[column] for column in shown]
    across = [f"PC{number + 1}" for number in range(result.n_components)]
    ax = heatmap(ax, values, down, across, "Correlation", limits=(-1, 1), texts=_two_places(values))
    return finish(ax, "Loadings", note=part(len(shown), len(names), "columns"))


def associations_of(result: PCAResult, data: Data) -> dict[str, Association]:
    """For each known column, but those that are the same in all rows or name each of them."""
    rows, found = data.sample(20_000), {}
    scores = np.asarray(transform(result, data.rows(rows)), np.float64)
    for name, values in data.known.items():
        variable = values[rows] if values.dtype.kind in "fiu" else np.array(as_texts(values[rows]), object)
        if tie := associate(scores, variable, is_label=name == data.label):
            found[name] = tie
    return found


def associations(pca: Any, X: Any, meta: Any, *, ax: Axes | None = None) -> Axes:
    """How strongly each column of `meta`, a data frame or a dictionary, goes with each component.

    Numbers get their correlation, r, and categories their correlation ratio, η, from 0 to 1.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = fewer.plot.associations(fewer.PCA(3).fit(X), X, {"species": y.astype(str)})
    """
    result = result_of(pca, PCAResult)
    result = truncate(result, min(result.n_components, MOST_COMPONENTS))
    ties = associations_of(result, data_of(pca, X, result.n_columns, meta=meta))
    if not ties:
        raise InputError("Each column of meta is the same in all rows, or different in each.")
    values = np.array([tie.values for tie in ties.values()])
    names = [f"{short(name, 18)} ({'r' if tie.measure == 'r' else 'η'})" for name, tie in ties.items()]
    shown = strongest(np.abs(values).max(axis=1), MOST_COLUMNS)
    values, down = values[shown], [names[column] for column in shown]
    across = [f"PC{number + 1}" for number in range(result.n_components)]
    ax = heatmap(ax, values, down, across, "Strength", limits=(-1, 1), texts=_two_places(values))
    return finish(ax, "Ties to the components", note=part(len(shown), len(names), "columns"))
