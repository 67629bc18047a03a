"""`fewer pca`."""

from functools import partial
from typing import Any

import click
import numpy as np

from fewer.analysis import outputs, sheets
from fewer.analysis.components import Components, component_names, find_components
from fewer.arrays import Array
from fewer.cli import options, preparing, table_job, terminal
from fewer.cli.reading import print_reading
from fewer.io.names import listed
from fewer.io.units import number, size
from fewer.io.workbook import write_sheets
from fewer.models.file import save as save_model
from fewer.pca.explain import Rotation
from fewer.pca.explain import varimax as rotate
from fewer.pca.request import Request
from fewer.prepare.chain import spread
from fewer.rows.upload import using
lazy from fewer.cli import reporting

SHOWN_COMPONENTS = 8
SHOWN_VARIANCES = 12
WHOLE_LOADINGS_COLUMNS = 30
OUTLIER_CELLS = 1 << 21  # above this, the search for outliers waits for --diagnostics


@click.command("pca", short_help="Reduce a table to its principal components.")
@click.option(
    "-n",
    "--components",
    type=preparing.ComponentCount(),
    default="auto",
    help="How many to keep: 3, 0.8 of the variance, or a rule such as kaiser. Default: compare the rules.",
)
@click.option(
    "--reconstruct", type=options.OUTPUT_FILE, help="Write the rows as the components rebuild them."
)
@click.option("--diagnostics", is_flag=True, help="Add each row's T², error, contributions and cos² to -o.")
@click.option("--varimax", is_flag=True, help="Also show the loadings after varimax rotation.")
@click.option("--whiten", is_flag=True, help="Give the scores unit variance.")
@table_job.options
def command(components: Request, diagnostics: bool, varimax: bool, whiten: bool, **shared: Any) -> None:
    """Find the principal components of FILE, and say what they mean and what they lose.

    FILE is CSV or other text, Excel, Parquet, .npy, .npz, .mat or IDX, or - for standard input.
    A column is given by its name, or by its position from 0.
    """
    job = table_job.TableJob(**shared)
    with using(job.device), terminal.progress():
        table, variables = job.begin()
        found = find_components(
            table, job.recipe, variables, components, whiten=whiten, seed=job.seed, device=job.device
        )
        rotation = rotate(found.pca.loadings) if varimax else None
        blanks = found.prepared.blanks
        if job.output:
            more = outputs.row_measures(found) if diagnostics else {}
            outputs.write_scores(job.output, table, blanks, spread(found.scores, blanks.usable), more)
        if job.reconstruct:
            outputs.write_reconstruction(job.reconstruct, found)
        if job.tables:
            write_sheets(job.tables, sheets.of_components(found, rotation))
        if job.save:
            save_model(found.model, job.save)
        small = not table.is_array and table.n_rows * len(table.columns) <= OUTLIER_CELLS
        outliers = _outliers(found) if diagnostics or small else None
        summary = partial(_print_summary, found, rotation, outliers)
        if job.report:
            reporting.write(job.report, reporting.of_components(found, job.shape), table.source, summary)
    if job.as_json:
        terminal.print_json(_facts(found, rotation, outliers))
        return
    summary()
    preparing.print_ending(found.advice, job.written, preparing.NO_OUTPUT)


def _print_summary(found: Components, rotation: Rotation | None, outliers: list[int] | None) -> None:
    print_reading(found.table, preparing.sentences(found))
    _print_variance(found)
    _print_meaning(found, rotation)
    _print_loss(found, outliers)


def _outliers(found: Components) -> list[int]:
    """Positions in the table, the farthest out first."""
    rows = found.diagnostics
    beyond = np.flatnonzero(rows.outliers)
    reach = np.maximum(rows.t2[beyond] / rows.t2_limit, rows.error[beyond] / (rows.error_limit or np.inf))
    beyond = beyond[np.argsort(-reach, kind="stable")]
    return found.in_table(beyond)


def _facts(found: Components, rotation: Rotation | None, outliers: list[int] | None) -> dict[str, Any]:
    pca, columns = found.pca, found.prepared.columns
    facts = preparing.facts(found) | {
        "columns": columns,
        "n_components": pca.n_components,
        "explained_variance": pca.variances,
        "explained_variance_ratio": pca.ratios,
        "reconstruction_error": found.error,
        "bytes": found.sizes_in_bytes,
        "associations": {name: vars(tie) for name, tie in found.associations.items()},
        "outliers": outliers,
    }
    if not columns[0].isdigit() or len(columns) <= WHOLE_LOADINGS_COLUMNS:
        facts |= {"loadings": pca.loadings, "contributions": pca.contributions}
    if pca.choice:
        facts |= {"rule": pca.choice.rule, "by_rule": pca.choice.by_rule}
    return facts | ({"varimax": rotation.loadings} if rotation else {})


def _print_variance(found: Components) -> None:
    pca, count = found.pca, found.pca.n_components
    terminal.heading(
        f"{count:,} component{'s hold' if count > 1 else ' holds'} {pca.ratios.sum():.1%} of the variance"
    )
    shares = pca.spectrum_ratios
    cumulative, names = np.cumsum(shares), component_names(len(shares))

    def row(at: int) -> list[object]:
        return [
            names[at],
            pca.spectrum[at],
            f"{shares[at]:.1%}",
            f"{cumulative[at]:.1%}",
            "kept" * (at < count),
        ]

    rows = [row(at) for at in range(min(len(shares), count + 3, SHOWN_VARIANCES))]
    if count > SHOWN_VARIANCES:
        gap: list[object] = ["...", "", "", "", ""]
        rows += [gap] * (count > SHOWN_VARIANCES + 1) + [row(count - 1)]
    terminal.table(["", "Variance", "Share", "Cumulative", ""], rows)
    if choice := pca.choice:
        terminal.heading("How many each rule would keep")
        terminal.table(list(choice.by_rule), [list(choice.by_rule.values())], left=())
        terminal.say(f"Took {choice.rule}. {choice.reason} -n chooses another.", 2)


def _print_meaning(found: Components, rotation: Rotation | None) -> None:
    shown = slice(SHOWN_COMPONENTS)
    names, columns = found.names[shown], found.prepared.columns
    weights = found.pca.contributions[:, shown]
    _print_loadings(
        "each column's correlation with each component", names, columns, found.pca.loadings, weights
    )
    if rotation:
        turned = rotation.loadings[:, shown]
        _print_loadings("after varimax", sheets.rotated_names(found)[shown], columns, turned, turned**2)
    if found.associations:
        terminal.heading("Columns that were not analysed: r for numbers, eta (0 to 1) for categories")
        rows = [
            [name, tie.measure, *(f"{value:.2f}" for value in tie.values[shown])]
            for name, tie in found.associations.items()
        ]
        terminal.table(["", "", *names], rows, left=(0, 1))


def _print_loadings(
    title: str, names: list[str], columns: list[str], loadings: Array, weights: Array
) -> None:
    """All of them for a few columns, and for many those that weigh most on each component."""
    terminal.heading(f"Loadings: {title}")
    if len(columns) <= WHOLE_LOADINGS_COLUMNS:
        cells = [[f"{value:z.2f}" for value in row] for row in loadings[:, : len(names)]]
        terminal.table(["", *names], [[column, *row] for column, row in zip(columns, cells, strict=True)])
    for at, name in enumerate(names):
        order = np.argsort(-weights[:, at], kind="stable")[:5]
        drivers = order[weights[order, at] >= 0.999 * weights[:, at].mean()]
        terminal.say(
            f"{name} is driven by {listed([f'{columns[i]} ({loadings[i, at]:+.2f})' for i in drivers])}.", 2
        )


def _print_loss(found: Components, outliers: list[int] | None) -> None:
    table, sizes = found.table, found.sizes_in_bytes
    before, scores, model, after = (size(sizes[key]) for key in ("before", "scores", "model", "after"))
    terminal.heading("What is lost, and what is saved")
    unit = "standard deviations" if found.prepared.scaled else "in the analysed units"
    lost = found.pca.lost_variance / (found.pca.total_variance or 1.0)
    terminal.say(
        f"{lost:.1%} of the variance is lost. A rebuilt value is off by {number(found.error)} {unit} (RMS).",
        2,
    )
    terminal.say(
        f"{before} as {table.X.dtype} becomes {after}, which is {sizes['after'] / sizes['before']:.0%}:"
        f" {scores} of {found.pca.components.dtype} scores and {model} of model.",
        2,
    )
    if outliers:
        names = table.names_of(outliers[:5])
        terminal.say(
            f"{len(outliers):,} row{'s lie' if len(outliers) > 1 else ' lies'}"
            " beyond the 99% limit of T² or of"
            f" reconstruction error. Farthest out: {listed(names)}.",
            2,
        )
