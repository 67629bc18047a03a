"""`fewer compare`."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from fewer.cli import compare_summary as summary
from fewer.cli import options, preparing, terminal
from fewer.cli import reading as reading_options
from fewer.cli.main import INTERRUPTED
from fewer.errors import InputError
from fewer.io.atomic import check_outputs
from fewer.io.read import read
from fewer.io.table import Table
from fewer.models.convert import as_model
from fewer.models.file import save as save_model
from fewer.models.inputs import Inputs
from fewer.prepare.blanks import Blanks, find_blanks
from fewer.prepare.chain import rows_where
from fewer.prepare.fit import scaling
from fewer.study.result import Study
lazy from fewer.cli import reporting
lazy from fewer.study.compare import compare

CLASSIFIERS = ("logistic", "forest", "svm")


def _items(texts: Sequence[str]) -> list[str]:
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


def _names(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> list[str]:
    return [
        click.Choice(CLASSIFIERS, case_sensitive=False).convert(name, option, context)
        for name in _items(texts)
    ]


def _sizes(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> list[Any] | None:
    return [preparing.ComponentCount().convert(text, option, context) for text in _items(texts)] or None


def _value(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False", "none": "None"}.get(text.lower(), text))
    except ValueError, SyntaxError:
        return text


def _settings(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for text in texts:
        target, _, values = text.partition("=")
        name, _, parameter = target.strip().partition(".")
        if name not in CLASSIFIERS or not parameter or not _items([values]):
            raise click.BadParameter(f"write it as logistic.C=100,1e-4, for one of {', '.join(CLASSIFIERS)}.")
        settings.setdefault(name, {}).setdefault(parameter, []).extend(map(_value, _items([values])))
    return settings


@click.command("compare", short_help="Find out whether PCA hurts a classifier.")
@click.argument("file")
@click.option(
    "-c",
    "--classifiers",
    multiple=True,
    callback=_names,
    metavar="A,B",
    help="Any of logistic, forest and svm. Default: all.",
)
@click.option(
    "-n",
    "--components",
    multiple=True,
    callback=_sizes,
    metavar="A,B",
    help="Counts, shares of the variance or rules. Default: 0.8,0.9,0.95.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_settings,
    metavar="NAME.KEY=A,B",
    help="Give a classifier a parameter, or several values of it: logistic.C=100,1e-4.",
)
@preparing.scale
@click.option("--both-scalings", is_flag=True, help="Try the columns both unscaled and standardised.")
@preparing.missing
@click.option("--test", "test_file", metavar="FILE", help="Judge on the rows of this file.")
@click.option(
    "--test-size",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Or on this share of the rows. Default: 0.2.",
)
@click.option(
    "--groups", metavar="COLUMN", help="Keep rows with the same value here on one side of every split."
)
@click.option(
    "--margin",
    type=click.FloatRange(0, 50, max_open=True),
    default=0.5,
    metavar="POINTS",
    help="The loss of accuracy, in percentage points, that is still as good. Default: 0.5.",
)
@click.option(
    "--time-budget",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Start no fit after this long.",
)
@click.option(
    "--max-rows",
    type=click.IntRange(min=10),
    metavar="N",
    help="Fit on at most N rows. Default: 100,000 for svm, a million for forest.",
)
@reading_options.options
@options.save
@options.report
@options.force
@options.as_json
@options.seed
@options.threads
def command(
    file: str,
    classifiers: list[str],
    settings: dict[str, Any],
    scale: bool | None,
    both_scalings: bool,
    missing: str,
    test_file: str | None,
    test_size: float | None,
    groups: str | None,
    margin: float,
    reading: dict[str, Any],
    save: Path | None,
    report: Path | None,
    force: bool,
    as_json: bool,
    seed: int,
    **passed_on: Any,
) -> None:
    """Fit classifiers to the --label of FILE, on its raw columns and on principal components.

    Each reduced version gets a verdict against the raw columns, and the smallest that is as good
    as the best is recommended. Ctrl-C keeps the trials that are finished.
    """
    if idle := [name for name in settings if classifiers and name not in classifiers]:
        raise click.UsageError(f"--set names {idle[0]}, which is not among --classifiers.")
    if test_file and test_size:
        raise click.UsageError("Give --test or --test-size, not both.")
    if both_scalings and scale is not None:
        raise click.UsageError("--both-scalings cannot go with --scale or --no-scale.")
    check_outputs([save, report], force=force, taken=[file, test_file])
    with terminal.progress():
        ungrouped: dict[str, Any] = reading | {"ignore": [*reading["ignore"], *filter(None, [groups])]}
        table = read(file, **ungrouped)
        if groups and table.is_bare_array:
            raise InputError(f"--groups is for a column of a table, and {table.source} is an array.")
        X, y, blanks = _labelled(table, missing)
        test = (
            _labelled(Inputs.of(table).read(test_file, **reading), missing)[:2]
            if test_file
            else test_size or 0.2
        )
        scaled, reason = scaling(table, scale)
        study = compare(
            X,
            y,
            classifiers={name: settings.get(name, {}) for name in classifiers or CLASSIFIERS},
            scale="both" if both_scalings else scaled,
            test=test,
            groups=rows_where(table.text(groups), blanks.usable) if groups else None,
            margin=margin / 100,
            missing="mean" if missing in ("drop", "error") else missing,
            columns=None if table.is_array else table.columns,
            on_result=summary.show_arrival,
            random_state=seed,
            **passed_on,
        )
        how = f"{'standardised' if scaled else 'not scaled'}, {reason}"
        how = f"Columns were {'tried unscaled and standardised' if both_scalings else how}."
        said = [*preparing.about_blanks(blanks, table), how, study.protocol]
        if save:
            _save(study, table, missing, save)
        if report:
            reporting.write_study(report, study, table, said)
    if as_json:
        shared = reading_options.reading_facts(table) | preparing.blank_facts(blanks, table)
        terminal.print_json(shared | summary.facts(study))
    else:
        reading_options.print_reading(table, said)
        summary.print_trials(study)
        summary.print_choice(study)
        preparing.print_ending(study.notes, [save, report])
    if study.interrupted:
        click.get_current_context().exit(INTERRUPTED)


def _labelled(table: Table, missing: str) -> tuple[Any, Any, Blanks]:
    if table.y is None:
        raise InputError(f"{table.source}: name the column that holds each row's class, with --label COLUMN.")
    blanks = find_blanks(table, missing)
    if blanks.n_unusable == table.n_rows:
        raise InputError(
            f"{table.source}: blanks leave no row. Choose another --missing, or --ignore a column."
        )
    return rows_where(table.X, blanks.usable), rows_where(table.y, blanks.usable), blanks


def _save(study: Study, table: Table, missing: str, path: Path) -> None:
    model = as_model(study.recommended)
    fills = model.missing != "error"  # an array with no blanks is given no values to fill them with
    save_model(
        replace(model, inputs=Inputs.of(table), missing=missing if fills or missing == "drop" else "error"),
        path,
    )
