"""The page of a PCA."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fewer import plot
from fewer.arrays import Array
from fewer.io.names import FEW_COLUMNS, are_telling, listed
from fewer.io.shapes import Shape, recognized_shape
from fewer.io.units import counted
from fewer.pages import summaries
from fewer.pages.drawing import ToPage, picture
from fewer.pages.parts import Frame, Page, Picture
from fewer.pages.summaries import share
from fewer.pca.fit import fit_pca
from fewer.pca.project import truncate
from fewer.pca.result import PCAResult
from fewer.plot.data import Data
from fewer.plot.dots import MOST_DOTS, coloring
from fewer.plot.pca_columns import associations_of
from fewer.plot.style import COLORS, short
from fewer.rows.choose import as_rows

REFIT_WORK = 5e10  # rows × columns × the lesser of the two: a third of a second
REFIT_VALUES = 2**21
FRAME_CELLS = 60_000  # dots × colourings, which bounds the weight of the page
LEAST_SHOWN = 4  # a batch or a lab often shows in a component that is not worth keeping
TELLING = 0.5


def page(result: PCAResult, columns: list[str], data: Data | None, shape: Shape | None) -> Page:
    shape = shape or recognized_shape(result.components[:10])
    telling = not shape and are_telling(columns)
    lead = [_meaning(result, columns, at) for at in range(min(result.n_components, 2) if telling else 0)]
    wide = _widened(result, data)
    if data and data.known:
        ties = associations_of(truncate(wide, min(wide.n_components, 2)), data)
        ranks = {name: (name != data.label, -np.abs(tie.values).max()) for name, tie in ties.items()}
        order = sorted(ties, key=ranks.__getitem__)
        data = replace(data, known={name: data.known[name] for name in order})
        for at in range(min(result.n_components, 2) if ties else 0):
            name = max(order, key=lambda name: abs(ties[name].values[at]))
            if abs(strength := ties[name].values[at]) >= TELLING:
                way = "with" if strength > 0 else "against"
                lead.append(f"PC{at + 1} goes {way} {name}, with a strength of {abs(strength):.2f} out of 1.")
    held, count, width = float(result.ratios.sum()), result.n_components, len(columns)
    lost = "Nothing is lost." if share(held) == "100%" else f"The other {share(1 - held)} is lost."
    opening = f"Each row is described by {counted(count, 'number')} in place of {width:,}. {lost}"
    if count == width:
        opening = "Every component was kept, so the rows are only turned, and nothing is lost."
    figures = [(f"{result.n_rows:,}", "rows"), (f"{width:,} → {count:,}", "columns to components")]
    figures += [(share(held), "of the variance kept"), (share(result.ratios[0]), "in the first component")]
    pictures = list(_pictures(replace(result, spectrum=wide.spectrum), wide, columns, data, shape))
    sections = summaries.of_pca(result, columns)
    return Page(
        "Principal components", summaries.pca_headline(result), [opening, *lead], figures, pictures, sections
    )


def _meaning(result: PCAResult, columns: list[str], at: int) -> str:
    weights = result.components[at].astype(np.float64)
    drivers = [
        column for column in np.argsort(-np.abs(weights))[:4] if weights[column] ** 2 * len(weights) >= 0.999
    ]
    ways = {
        "rises": [columns[c] for c in drivers if weights[c] > 0],
        "falls": [columns[c] for c in drivers if weights[c] < 0],
    }
    told = " and ".join(f"{way} with {listed(names)}" for way, names in ways.items() if names)
    return f"PC{at + 1} ({share(result.ratios[at])}) {told}."


def _widened(result: PCAResult, data: Data | None) -> PCAResult:
    """The fit with its whole spectrum and a few more components, if the rows are here and it is quick."""
    if data is None or (result.n_components >= LEAST_SHOWN and result.has_whole_spectrum):
        return result
    (n_rows, width), side = data.X.shape, min(data.X.shape)
    if n_rows != result.n_rows or n_rows * width * side > REFIT_WORK or width * side > REFIT_VALUES:
        return result
    whole = fit_pca(as_rows(data.X), scale=result.scale is not None)
    if not np.allclose(whole.variances[: result.n_components], result.variances, rtol=1e-3):
        return result  # these are other rows, or they had weights
    return truncate(whole, min(max(result.n_components, LEAST_SHOWN), whole.n_components))


def _pictures(
    result: PCAResult, wide: PCAResult, columns: list[str], data: Data | None, shape: Shape | None
) -> Iterator[Picture]:
    extra = " PC2 was not kept, and is drawn only to spread the picture."
    extra *= wide.n_components > result.n_components == 1
    has_arrows = not shape and wide.n_components > 1 and len(columns) <= FEW_COLUMNS
    if data:
        yield rows_picture(wide, data, extra)
    if data and has_arrows:
        caption = "A row lies in the direction of the columns in which it is high."
        yield picture(partial(plot.biplot, wide, data), caption + extra, data)
    if data and data.known.keys() - {data.label}:
        caption = "These were not analysed. r is for numbers and η for categories: 0 is no tie, 1 a full one."
        yield picture(partial(plot.associations, wide, data, None), caption)
    if shape:
        caption = "Each row is the mean image plus some of each of these. Red adds and blue takes away."
        yield picture(partial(plot.component_images, result, shape=shape), caption)
    caption = "The first components hold the most. Marks show the last that each rule would keep."
    yield picture(partial(plot.scree, result), caption)
    yield picture(partial(plot.cumulative, result), "What is above the top of the blue is lost.")
    if has_arrows:
        caption = "Columns that point the same way rise together. A short arrow is poorly shown here."
        yield picture(partial(plot.correlation_circle, wide, columns=columns), caption + extra)
    if not shape:
        caption = "How closely each column follows each component, from −1 to 1."
        yield picture(partial(plot.loadings, result, columns=columns), caption)
    if data and shape:
        caption = "The top line is the data. Below is what so many components give back."
        yield picture(partial(plot.reconstructions, result, data, shape=shape), caption)
    if data and len(columns) == 2:
        caption = "Each arrow is two standard deviations long."
        yield picture(partial(plot.principal_axes, wide, data), caption, data)
    if data:
        yield outliers_picture(result, data)


def outliers_picture(result: PCAResult, data: Data) -> Picture:
    caption = "Rows to the right are extreme, and those above break the pattern. Chance gives 1 or 2%."
    return picture(partial(plot.outliers, result, data), caption, data)


def rows_picture(result: PCAResult, data: Data, more: str = "") -> Picture:
    """The scores, with a choice of colours if several things are known about the rows."""
    caption = f"Each dot is a row, and rows that are alike lie together.{more}"
    if len(data.known) < 2:
        return picture(partial(plot.scores, result, data), caption, data)

    names = list(data.known)[: FRAME_CELLS // min(data.X.shape[0], MOST_DOTS)]
    if len(names) < len(data.known):
        caption += f" The menu has the {len(names)} columns that go most with these components."

    def frames(rows: Array, _: ToPage) -> list[Frame]:
        painted = [(short(name, 60), coloring(data.known[name][rows], len(COLORS))) for name in names]
        return [
            Frame(name, by.colors, [short(text, 60) for text in by.texts], name, by.legend)
            for name, by in painted
        ]

    return picture(partial(plot.scores, result, replace(data, known={})), caption, data, frames)
