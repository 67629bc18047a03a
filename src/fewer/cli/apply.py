"""`fewer apply`."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from fewer.analysis import outputs
from fewer.arrays import Array
from fewer.cli import options, preparing, terminal
from fewer.cli import reading as reading_options
from fewer.io.atomic import check_outputs
from fewer.io.names import listed
from fewer.io.write import check_format
from fewer.kmeans.result import KMeansResult
from fewer.models.file import load
from fewer.models.model import Model, Outcome
from fewer.progress import announce
lazy from fewer.cli import image_batch, image_jobs, reporting

FAR = 1.25  # times the training rows' distance from their centres, for a large batch


@click.command("apply", short_help="Use a saved model on new data.")
@click.argument("model_file", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("file")
@options.output
@reading_options.options
@reading_options.memory
@options.report
@options.force
@options.as_json
@options.threads
def command(
    model_file: Path,
    file: str,
    output: Path | None,
    reading: dict[str, Any],
    memory: int,
    report: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Give the rows of FILE the scores, clusters or classes that MODEL, from --save, gives them.

    Columns are matched by name, in any order. Blanks, scaling and the rest are treated as in the fit.
    If MODEL is a palette, FILE is an image or a folder of them, and -o is as for `fewer colors`.
    """
    if file.endswith(".fewer") and model_file.suffix != ".fewer":
        raise click.UsageError("Give the model first, and then the file.")
    model = load(model_file)
    if model.palette:
        _apply_to_images(model.palette, file, output, report, force, as_json)
    else:
        check_outputs([output, report], force=force, taken=[model_file, file])
        _apply_to_table(model, file, output, report, reading | {"memory": memory}, as_json)


def _apply_to_images(
    palette: Any, file: str, output: Path | None, report: Path | None, force: bool, as_json: bool
) -> None:
    jobs = image_jobs.plan((file,), str(output) if output else None, None, as_json)
    image_jobs.check_extras(jobs, report, force=force)
    outcomes = image_batch.run_jobs(jobs, palette.apply, force=force, keep=bool(report))
    if outcomes and report:
        reporting.write_colors(report, outcomes[0])
    image_batch.finish(jobs, outcomes, as_json)


def _apply_to_table(
    model: Model, file: str, output: Path | None, report: Path | None, reading: dict[str, Any], as_json: bool
) -> None:
    if output:
        check_format(output)
    with terminal.progress():
        table = model.inputs.read(file, **reading)
        announce("Applying the model")
        values, distances, blanks = outcome = model.outcome(table)
        if model.kmeans and distances is not None:
            facts, finding = _about_clusters(model.kmeans, outcome)
            if output:
                outputs.write_clusters(output, table, blanks, values, distances, model.kmeans.metric)
        elif model.classifier:
            facts, finding = _about_classes(model.classifier.classes, values)
            if output:
                outputs.write_classes(output, table, blanks, model.classifier.classes, values)
        else:
            facts, finding = {"n_components": values.shape[1]}, f"Scored on {values.shape[1]:,} components."
            if output:
                outputs.write_scores(output, table, blanks, values)
    cautions = []
    if facts.get("far_from_centers"):
        cautions.append(
            "These rows lie much farther from the centres than the training rows"
            f" did: {facts['distance_ratio']:.2f}"
            " times as far. They may differ in kind or in units. Consider fitting again."
        )
        warnings.warn(cautions[0], stacklevel=1)
    account = partial(reading_options.print_reading, table, preparing.about_blanks(blanks, table))
    if report:
        page = reporting.of_applied(model, table, outcome, facts.get("sizes"), finding)
        reporting.write(report, replace(page, cautions=cautions), table.source, account)
    if as_json:
        shared = reading_options.reading_facts(table) | preparing.blank_facts(blanks, table)
        terminal.print_json(shared | {"scaled": model.scaled, "notes": table.notes} | facts)
        return
    account()
    terminal.say(finding)
    preparing.print_ending([], [output, report], preparing.NO_OUTPUT)


def _about_classes(classes: Array, positions: Array) -> tuple[dict[str, Any], str]:
    sizes = np.bincount(positions[positions >= 0], minlength=len(classes))
    counts = [f"{name} ({size:,})" for name, size in zip(classes, sizes, strict=True) if size]
    return {"classes": classes, "sizes": sizes}, f"Predicted: {listed(counts, 20)}."


def _about_clusters(kmeans: KMeansResult, outcome: Outcome) -> tuple[dict[str, Any], str]:
    assert outcome.distances is not None
    labelled = outcome.values >= 0
    sizes = np.bincount(outcome.values[labelled], minlength=kmeans.n_clusters)
    inertia, count = float(outcome.distances.sum(where=labelled)), int(sizes.sum())
    # A centre is drawn towards the rows that it was fitted on, so theirs are nearer than new rows would be.
    trained, k = float(kmeans.sizes.sum()), kmeans.n_clusters
    usual = kmeans.inertia / trained * ((trained + k) / (trained - k) if trained > k else 1)
    ratio = float(np.sqrt(inertia / count / usual)) if usual else np.inf if inertia else 1.0
    facts = {"n_clusters": k, "inertia": inertia, "sizes": sizes, "distance_ratio": ratio}
    facts["far_from_centers"] = bool(ratio > FAR + 2 / np.sqrt(count))  # a few rows vary more by chance
    finding = f"{count:,} rows fall in {np.count_nonzero(sizes):,} of the {k:,} clusters."
    return facts, f"{finding} Their distance from the centres is {ratio:.2f} times that of the training rows."
