"""What a careful reader would point out about a study."""

import numpy as np

from fewer.arrays import Array
from fewer.io.names import listed
from fewer.study.data import Sample
from fewer.study.interval import paired_difference
from fewer.study.trial import Outcome

SAMPLE_ROWS = 2000


def on_units(X: Array) -> list[str]:
    """Point out unscaled columns of which a few drown the rest."""
    some = np.nan_to_num(X[:: 1 + len(X) // SAMPLE_ROWS].astype(np.float64))
    spreads = some.std(axis=0)
    if not spreads.any() or spreads.max() < 30 * np.median(spreads[spreads > 0]):
        return []
    return [
        "A few columns vary far more than the rest and rule the PCA. If their units differ, standardise them."
    ]


def on_findings(
    outcomes: list[Outcome], choice: Outcome, guess_right: Array, test: Sample, margin: float
) -> list[str]:
    """Point out fits that did not converge, verdicts that the rows cannot settle, and a doubtful choice."""
    trials, notes = [outcome.trial for outcome in outcomes], []
    if stopped := [f"{trial.method} on {trial.representation}" for trial in trials if not trial.converged]:
        notes.append(f"Did not converge, so its score may be off: {listed(stopped)}.")
    open_reaches = [
        (trial.difference.high - trial.difference.low) / 2
        for trial in trials
        if trial.difference and trial.verdict == "inconclusive"
    ]
    if open_reaches and min(open_reaches) > margin:
        notes.append(
            f"{len(test.y):,} test rows fix the inconclusive differences only to "
            f"{100 * min(open_reaches):.1f} points or more either way, and the margin is {100 * margin:g}. "
            "Add rows, or widen the margin."
        )
    if choice.trial.verdict == "worse":
        notes.append(
            "The test rows do not bear out the recommendation: there, it is worse than the raw columns."
        )
    if paired_difference(choice.test_predictions == test.y, guess_right, test.groups).low <= 0:
        notes.append(
            "The recommended model is not shown to beat always answering the commonest class"
            f" ({guess_right.mean():.1%})."
        )
    return notes
