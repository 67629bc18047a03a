"""`--report`: the page of each command. Importing this loads Matplotlib, so commands do it only if asked."""

import math
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from fewer.analysis.base import Analysis
from fewer.analysis.clusters import Clusters
from fewer.analysis.components import Components
from fewer.arrays import Array
from fewer.cli import image_batch, reading, terminal
from fewer.io.blocks import Blocks
from fewer.io.names import are_telling
from fewer.io.shapes import Shape
from fewer.io.table import Table
from fewer.models.model import Model, Outcome
from fewer.pages import applied, colors, kmeans, pca, render, study
from fewer.pages.parts import Page
from fewer.plot.data import Data, in_memory, place_in
from fewer.plot.pca_rows import axis_names
from fewer.prepare.chain import rows_where
from fewer.progress import announce
from fewer.study.result import Study


def write(path: Path, page: Page, source: str, summary: Callable[[], object] | None = None) -> None:
    """Write the page, with the command that repeats it.

    What `summary` would print is added: up to its first heading as the account of the data, and from
    there on as the numbers. So a page and a terminal never disagree.
    """
    context = click.get_current_context()
    page.source, page.seed = Path(source).name, context.params.get("seed")
    page.command = shlex.join(["fewer", *context.meta["words"]])
    if summary:
        with terminal.recorded() as sections:
            summary()
        page.notes = [item for item in sections[0].items if isinstance(item, str)] + page.notes
        page.sections = sections[1:] or page.sections
    render.write(path, "report.html", page=page)
    if context.obj is not None:  # `fewer demo` gathers the pages for its index
        context.obj.append(page)


def write_colors(path: Path, outcome: image_batch.Outcome) -> None:
    assert outcome.result is not None
    write(path, colors.page(outcome.result, (outcome.bytes_in, outcome.bytes_out)), outcome.job.name)


def write_study(path: Path, result: Study, table: Table, said: list[str]) -> None:
    page = replace(study.page(result), notes=[])  # `said` has the protocol
    write(path, page, table.source, lambda: reading.print_reading(table, said))


def of_applied(model: Model, table: Table, outcome: Outcome, sizes: Array | None, finding: str) -> Page:
    usable, known = outcome.blanks.usable, {}
    if model.classifier:
        known["predicted"] = model.classifier.classes[rows_where(outcome.values, usable)]
    if table.label is not None:
        known[table.label] = rows_where(table.y, usable)
    return applied.page(
        model, _rows(table, usable, rows_where(table.X, usable), table.columns, known), sizes, finding
    )


def _rows(table: Table, usable: Array | None, X: Any, columns: list[str], known: dict[str, Array]) -> Data:
    """The table's `usable` rows, as X has them, under the names that the file gives them."""
    announce("Drawing the report")
    places = range(table.n_rows) if usable is None else np.flatnonzero(usable)
    names = None if table.name_column is None else table.text(table.name_column)

    def name_of(row: int) -> str:
        place = int(places[row])
        return ("" if names is None else names[place]) or place_in(table, place)

    return in_memory(Data(X, columns, len(places), name_of, names is not None, known, table.label))


def _analysed(found: Analysis, X: Any, columns: list[str]) -> Data:
    return _rows(found.table, found.prepared.blanks.usable, X, columns, found.variables)


def _fitting(shape: Shape | None, columns: list[str]) -> Shape | None:
    """Rows are images no longer once columns have been dropped or added."""
    return shape if shape and math.prod(shape) == len(columns) else None


def of_components(found: Components, shape: Shape | None) -> Page:
    columns = found.prepared.columns
    page = pca.page(found.pca, columns, _analysed(found, found.prepared.X, columns), _fitting(shape, columns))
    return replace(page, cautions=found.advice)


def of_clusters(found: Clusters, shape: Shape | None) -> Page:
    if found.pca:
        columns = axis_names(found.pca, range(1, found.pca.n_components + 1))
    else:
        columns = [name + " (standardised)" * found.prepared.scaled for name in found.prepared.columns]
    data = replace(_analysed(found, found.X, columns), are_scores=found.pca is not None)
    # Profiles cost a pass over the rows, so they wait for columns that have names or may be pixels.
    own = found.table.columns
    may_be_images = math.isqrt(len(own)) ** 2 == len(own) and not isinstance(found.table.X, Blocks)
    profiles = (
        found.profiles if (shape or may_be_images or are_telling(own)) and found.profiles.columns else None
    )
    page = kmeans.page(found.kmeans, profiles, data, _fitting(shape, profiles.columns if profiles else []))
    if found.agreement is not None:
        page.lead.append(
            f"The clusters agree with {found.table.label} by {found.agreement:.2f}, where 1 is wholly "
            "and 0 is as by chance (adjusted Rand index)."
        )
    return replace(page, cautions=found.advice)
