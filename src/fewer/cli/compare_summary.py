"""What `fewer compare` prints."""

from dataclasses import asdict
from typing import Any

import click
import numpy as np

from fewer.cli import terminal
from fewer.io import units
from fewer.study.result import Study, Trial

SHOWN_CLASSES = 30
CONFUSION_CLASSES = 12


def show_arrival(trial: Trial) -> None:
    line = f"{trial.method} on {trial.representation}: {trial.test_accuracy:.2%} in {trial.seconds:.2f} s"
    click.echo(terminal.safe(f"{line}, {trial.verdict}"), err=True)


def _trial_facts(trial: Trial) -> dict[str, Any]:
    difference = trial.difference._asdict() if trial.difference else None
    return asdict(trial) | {"difference": difference, "seconds": trial.seconds}


def facts(study: Study) -> dict[str, Any]:
    about_choice = ("classes", "confusion", "precision", "recall")
    about_study = (
        "n_train",
        "n_validation",
        "n_test",
        "protocol",
        "margin",
        "chance",
        "notes",
        "interrupted",
    )
    return {
        "scaled": study.choice.scaled,
        "results": [_trial_facts(trial) for trial in study.results],
        "recommended": _trial_facts(study.choice) | {name: getattr(study, name) for name in about_choice},
        "recommendation": study.recommendation,
    } | {name: getattr(study, name) for name in about_study}


def _trial_row(trial: Trial, study: Study) -> list[object]:
    accuracies = trial.train_accuracy, trial.validation_accuracy, trial.test_accuracy, trial.balanced_accuracy
    size = "raw" if trial.n_components is None else f"PCA {trial.n_components}"
    return [
        ("* " if trial is study.choice else "  ")
        + size
        + "".join(f", {key}={value:g}" for key, value in trial.tuned.items()),
        *(f"{100 * accuracy:.1f}" for accuracy in accuracies),
        f"{trial.fit_seconds:.2f}",
        f"{trial.predict_seconds:.2f}",
        units.size(trial.bytes),
        trial.difference.in_points() if trial.difference else "",
        trial.verdict + " (unconverged)" * (not trial.converged),
    ]


def print_trials(study: Study) -> None:
    headers = [
        "",
        "Train",
        "Valid",
        "Test",
        "Balanced",
        "Fit s",
        "Pred s",
        "Size",
        "Test less raw",
        "Verdict",
    ]
    both = len({trial.scaled for trial in study.results}) > 1
    rows: list[list[object]] = []
    for trial in study.results:
        if trial.n_components is None:
            rows.append(
                [trial.method + ", standardised" * (both and trial.scaled), *[""] * (len(headers) - 1)]
            )
        rows.append(_trial_row(trial, study))
    terminal.heading(
        f"Accuracy in per cent, with 95% intervals. Within {100 * study.margin:g} of raw is as good"
    )
    terminal.table(headers, rows, left=(0, 9))


def print_choice(study: Study) -> None:
    terminal.heading("Recommendation (*)")
    terminal.say(study.recommendation, 2)
    sizes, names = study.confusion.sum(axis=1), [str(name) for name in study.classes]
    whole = len(names) <= CONFUSION_CLASSES
    shown = np.arange(len(names)) if len(names) <= SHOWN_CLASSES else np.argsort(study.recall)[:SHOWN_CLASSES]
    which = "by class" if len(shown) == len(names) else f"for the {len(shown)} classes that it finds least"
    terminal.heading(f"Its test rows {which}{': true classes down, predicted ones across' * whole}")
    # Long names are numbered, so that the matrix stays narrow.
    numbered = whole and max(map(len, names)) > 8
    across = [f"({at + 1})" if numbered else name for at, name in enumerate(names)] if whole else []
    rows = [
        [
            f"{across[at]} {names[at]}" if numbered else names[at],
            *(study.confusion[at] if whole else [sizes[at]]),
            *("" if np.isnan(share) else f"{share:.1%}" for share in (study.precision[at], study.recall[at])),
        ]
        for at in shown
    ]
    terminal.table(["", *(across or ["Rows"]), "Precision", "Recall"], rows)
