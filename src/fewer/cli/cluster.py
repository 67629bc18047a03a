"""`fewer cluster`."""

from functools import partial
from typing import Any

import click
import numpy as np

from fewer.analysis import outputs, sheets
from fewer.analysis.clusters import Clusters, find_clusters
from fewer.cli import preparing, table_job, terminal
from fewer.cli.reading import print_reading
from fewer.io.names import are_telling, listed
from fewer.io.units import counted, number
from fewer.io.workbook import write_sheets
from fewer.io.write import check_format
from fewer.kmeans.predict import METRICS
from fewer.models.file import save as save_model
from fewer.pca.request import Request
from fewer.prepare.chain import spread
from fewer.rows.upload import using
lazy from fewer.cli import reporting

SHOWN_CLUSTERS = 20
SIDE_BY_SIDE = 12
SHOWN_COLUMNS = 30
SHOWN_CATEGORIES = 20
STABLE = 0.8


def _cluster_count(context: click.Context, option: click.Parameter, text: str) -> int | str:
    if text.lower() != "auto" and not (text.isdecimal() and int(text)):
        raise click.BadParameter("give a whole number above 0, or auto.")
    return int(text) if text.isdecimal() else "auto"


@click.command("cluster", short_help="Sort a table's rows into clusters, with K-means.")
@click.option(
    "-k",
    "--clusters",
    default="auto",
    callback=_cluster_count,
    metavar="COUNT|auto",
    help="How many. Default: auto.",
)
@click.option(
    "--pca", type=preparing.ComponentCount(), help="First reduce to 43 components, or 0.8 of the variance."
)
@click.option(
    "--effort", type=click.Choice(["fast", "normal", "best"]), default="normal", help="How hard to search."
)
@click.option("--metric", type=click.Choice(METRICS), default="euclidean", help="What makes two rows alike.")
@table_job.options
def command(clusters: int | str, pca: Request, effort: str, metric: str, **shared: Any) -> None:
    """Sort the rows of FILE into clusters, numbered from the largest, and say what each is.

    FILE is CSV or other text, Excel, Parquet, .npy, .npz, .mat or IDX, or - for standard input.
    A column is given by its name, or by its position from 0.
    """
    job = table_job.TableJob(**shared)
    with using(job.device), terminal.progress():
        table, variables = job.begin()
        if job.output:
            check_format(job.output, n_columns=len(table.file_columns) + 3)
        search = partial(find_clusters, metric=metric, effort=effort, seed=job.seed, memory=job.memory)
        found = search(table, job.recipe, variables, clusters, n_components=pca, device=job.device)
        blanks, summary = found.prepared.blanks, partial(_print_summary, found)
        if job.output:
            labels, distances = (spread(values, blanks.usable) for values in (found.labels, found.distances))
            outputs.write_clusters(job.output, table, blanks, labels, distances, metric)
        if job.tables:
            write_sheets(job.tables, sheets.of_clusters(found))
        if job.save:
            save_model(found.model, job.save)
        if job.report:
            reporting.write(job.report, reporting.of_clusters(found, job.shape), table.source, summary)
        facts = _facts(found) if job.as_json else None
    if facts:
        terminal.print_json(facts)
        return
    summary()
    preparing.print_ending(found.advice, job.written, preparing.NO_OUTPUT)


def _print_summary(found: Clusters) -> None:
    print_reading(found.table, preparing.sentences(found))
    _print_fit(found)
    _print_clusters(found)
    _print_categories(found)


def _facts(found: Clusters) -> dict[str, Any]:
    kmeans, crossed = found.kmeans, found.cross_tables
    facts = preparing.facts(found) | {
        "n_clusters": kmeans.n_clusters,
        "inertia": kmeans.inertia,
        "sizes": found.sizes,
        "centers": found.profiles.centers,
        "metric": kmeans.metric,
        "converged": kmeans.converged,
        "outlier_clusters": found.outlier_clusters,
        "categories": {
            name: {"values": crossed[name].categories, "counts": crossed[name].counts} for name in crossed
        },
    }
    if found.pca:
        facts |= {"n_components": found.pca.n_components, "explained_variance_ratio": found.pca.ratios}
    if kmeans.metric == "cosine":
        facts["mean_cosine"] = kmeans.mean_cosine
    if found.agreement is not None:
        facts["adjusted_rand"] = found.agreement
    if kmeans.choice:
        facts |= {
            "continuum": found.is_continuum,
            "stability": found.stability,
            "choice": vars(kmeans.choice),
        }
    return facts


def _print_fit(found: Clusters) -> None:
    kmeans, choice = found.kmeans, found.kmeans.choice
    if found.pca:
        unit_length = " Rows were scaled to length 1 before and after." * (kmeans.metric == "cosine")
        kept = f"{found.pca.n_components:,} components, with {found.pca.ratios.sum():.1%} of the variance"
        terminal.say(f"PCA kept {kept}.{unit_length}", 2)
    cosine = f", mean cosine to the centre {kmeans.mean_cosine:.4f}" * (kmeans.metric == "cosine")
    terminal.heading(f"{counted(kmeans.n_clusters, 'cluster')}: inertia {number(kmeans.inertia)}{cosine}")
    if found.stability is not None:
        verdict = (
            "so the cut falls in much the same place"
            if found.stability >= STABLE
            else "so the cut is arbitrary"
        )
        terminal.say(
            "The data is a continuum, with no separate clusters."
            f" This is its best split, into {kmeans.n_clusters}."
            f" Under resampling its stability is {found.stability:.2f} of 1, {verdict}.",
            2,
        )
    elif choice:
        silhouette = number(round(float(choice.silhouette[choice.ks == choice.best][0]), 2))
        crispness = f", with a silhouette of {silhouette}" if silhouette else ""
        terminal.say(f"Chosen from k = {choice.ks[0]} to {choice.ks[-1]}{crispness}. -k sets another.", 2)
    if not kmeans.converged:
        terminal.say("The centres were still moving slightly when the search ended.", 2)


def _print_clusters(found: Clusters) -> None:
    table, sizes = found.table, found.sizes
    # Which pixel or embedding dimension is high says nothing, and finding it would cost a pass.
    telling = are_telling(table.columns)
    shown = sorted({*range(min(len(sizes), SHOWN_CLUSTERS)), *found.outlier_clusters[:5]})
    columns: dict[str, Any] = {
        "Cluster": shown,
        "Rows": sizes[shown],
        "Share": [f"{share:.1%}" for share in sizes[shown] / sizes.sum()],
    }
    if table.name_column is not None:
        columns["Most typical"] = found.typical_rows(shown)
    if any(marks := [_marks(found, cluster, telling) for cluster in shown]):
        columns["Set apart by"] = marks
    terminal.table(list(columns), zip(*columns.values(), strict=True), left=(0, 3, 4), widest=200)
    if len(shown) < len(sizes):
        terminal.say(f"and {len(sizes) - len(shown):,} more, down to {sizes.min():,} rows.", 2)
    if not telling or not found.profiles.columns:
        return
    profiles, first = found.profiles, range(min(len(sizes), SIDE_BY_SIDE))
    strongest = np.argsort(-np.abs(profiles.contrasts[first]).max(axis=0), kind="stable")[:SHOWN_COLUMNS]
    cut_short = len(strongest) < len(profiles.columns) or len(first) < len(sizes)
    logged = ", as geometric means where a logarithm was taken" * (found.prepared.recipe.log is not None)
    terminal.heading(f"Centres, in the file's units{logged}" + " (--tables writes them all)" * cut_short)
    rows = [
        [profiles.columns[at], *profiles.centers[first, at], profiles.overall[at]] for at in sorted(strongest)
    ]
    rows += [[f"{name} (not analysed)", *means[first], ""] for name, means in found.variable_means.items()]
    terminal.table(["Cluster", *map(str, first), "All"], rows)


def _marks(found: Clusters, cluster: int, telling: bool) -> str:
    marks = []
    if telling:
        columns, contrasts = found.profiles.columns, found.profiles.contrasts[cluster]
        marks = [
            f"{'high' if contrasts[at] > 0 else 'low'} {columns[at]}" for at in found.profiles.marks(cluster)
        ]
    return ("only a few outliers" + ": " * bool(marks)) * (cluster in found.outlier_clusters) + listed(marks)


def _print_categories(found: Clusters) -> None:
    label, first = found.table.label, range(min(found.kmeans.n_clusters, SIDE_BY_SIDE))
    for name, crossed in found.cross_tables.items():
        commonest = sorted(np.argsort(-crossed.counts.sum(axis=0), kind="stable")[:SHOWN_CATEGORIES])
        counts = crossed.counts[first]
        if name == label:
            agreement = "" if found.agreement is None else f": adjusted Rand index {found.agreement:.3f}"
            terminal.heading(f"Rows by {name}{agreement}")
            rows = [[crossed.categories[at], *counts[:, at]] for at in commonest]
        elif len(commonest) > 1:
            terminal.heading(
                f"Share of each cluster by {name}" + " (not analysed)" * (name in found.variables)
            )
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            rows = [
                [crossed.categories[at], *(f"{share:.0%}" for share in shares[:, at])] for at in commonest
            ]
        else:
            continue
        terminal.table(["Cluster", *map(str, first)], rows)
