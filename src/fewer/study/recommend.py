"""Which trial to use, from validation rows alone."""

from fewer.arrays import Array
from fewer.study.interval import paired_difference
from fewer.study.trial import Outcome


def recommend(
    outcomes: list[Outcome], groups: Array | None, n_columns: int, margin: float
) -> tuple[Outcome, str]:
    """The fewest columns shown to be as good as the best, and a sentence that says so.

    The best of several is partly lucky, so it too must be shown to be as good as the best raw trial.
    """

    def accuracy(outcome: Outcome) -> float:
        return outcome.trial.validation_accuracy

    def width(outcome: Outcome) -> int:
        return outcome.trial.n_components or n_columns

    def matches(outcome: Outcome, rival: Outcome) -> bool:
        return (
            outcome is rival
            or paired_difference(outcome.validation_right, rival.validation_right, groups).low > -margin
        )

    best = max(outcomes, key=lambda outcome: (accuracy(outcome), -width(outcome)))
    best_raw = max((outcome for outcome in outcomes if outcome.trial.n_components is None), key=accuracy)
    reduced = [outcome for outcome in outcomes if width(outcome) < n_columns]
    proven = [outcome for outcome in reduced if matches(outcome, best) and matches(outcome, best_raw)]
    within = f"to within {100 * margin:g} point{'s' * (margin != 0.01)}"
    if proven:
        choice = min(proven, key=lambda outcome: (width(outcome), -accuracy(outcome)))
        reason = (
            f"of those tried, it is the smallest that is as good as the best on validation rows, {within}"
        )
    else:
        choice, reason = (
            best_raw,
            f"no smaller representation could be shown to be as good on validation rows, {within}",
        )
        if not reduced:
            reason = "it is the best on validation rows, and nothing smaller was tried"
    where = choice.trial.representation
    return choice, f"Use {choice.trial.method} on {where if proven else 'the ' + where}: {reason}."
