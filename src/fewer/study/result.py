"""What a comparison of classifiers found."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.display import Displayed

Verdict = Literal["baseline", "better", "as good", "worse", "inconclusive"]


class Difference(NamedTuple):
    """One accuracy less another, on the same rows, with its 95% interval."""

    estimate: float
    low: float
    high: float

    def in_points(self) -> str:
        """Such as "-0.3 (-1.1 to +0.5)"."""
        return f"{100 * self.estimate:+z.1f} ({100 * self.low:+z.1f} to {100 * self.high:+z.1f})"


@dataclass(frozen=True)
class Trial:
    """One classifier on one representation of the data. Accuracies are shares, from 0 to 1."""

    classifier: str
    """Its name, such as "svm"."""
    parameters: dict[str, Any]
    """The parameters that the user set."""
    tuned: dict[str, Any]
    """The parameters that were chosen on validation rows."""
    n_components: int | None
    """None for the raw columns."""
    scaled: bool
    variance_kept: float
    train_accuracy: float
    """On the rows that it was fitted on, or on 10,000 of them if there are more."""
    validation_accuracy: float
    test_accuracy: float
    balanced_accuracy: float
    """The mean, over the classes, of the share of their test rows that it got right."""
    fit_seconds: float
    """The fit that made the tested model, with its scaling and PCA, and any fits that it started from."""
    predict_seconds: float
    """Predicting the test rows, with their projection."""
    bytes: int
    """The training rows in this representation and its real type, plus the PCA that makes it."""
    difference: Difference | None
    """Test accuracy less that of the same classifier and scaling on the raw columns. None for those."""
    verdict: Verdict
    converged: bool
    rows_fitted: int
    """Fewer than `Study.n_train` if the classifier had to be fitted on a sample."""

    @property
    def seconds(self) -> float:
        return self.fit_seconds + self.predict_seconds

    @property
    def method(self) -> str:
        """The classifier with the user's parameters, such as "logistic (C=100)"."""
        return describe_method(self.classifier, self.parameters)

    @property
    def representation(self) -> str:
        """Such as "raw columns" or "43 components, standardised"."""
        return describe_representation(self.n_components, self.scaled)


def describe_method(classifier: str, parameters: dict[str, Any]) -> str:
    settings = ", ".join(f"{name}={value}" for name, value in parameters.items())
    return f"{classifier} ({settings})" if settings else classifier


def describe_representation(n_components: int | None, scaled: bool) -> str:
    size = "raw columns" if n_components is None else f"{n_components} component{'s' * (n_components != 1)}"
    return f"{size}, standardised" if scaled else size


@dataclass(frozen=True)
class Study(Displayed):
    """Every trial, and the one to use."""

    results: tuple[Trial, ...]
    """In the order in which they ran: each method's raw columns come before its components."""
    choice: Trial
    """The recommended member of `results`."""
    recommended: Any
    """`choice` as a fitted scikit-learn `Pipeline`, which takes rows like those given."""
    recommendation: str
    """What to use and why, in one sentence."""
    classes: Array
    confusion: Array
    """Counts of the test rows under `choice`: true classes down, predicted ones across."""
    n_train: int
    """The rows that the models were fitted on."""
    n_validation: int
    """The rows that choices were made on. Under cross-validation they are among the training rows."""
    n_test: int
    n_columns: int
    protocol: str
    """How the rows were divided, as a sentence."""
    margin: float
    """The loss of accuracy that still counts as "as good"."""
    chance: float
    """The test accuracy of always answering the commonest training class."""
    notes: tuple[str, ...]
    """What a reader should know: rare classes, samples taken, fits that did not converge or run."""
    interrupted: bool = False
    """Whether Ctrl-C ended it before every trial had run."""
    test_rows: Array | None = None
    """The rows of X that were held out, or None if the test rows were given apart."""

    @property
    def precision(self) -> Array:
        """For each class, the share of its predictions that were right. NaN if it was never predicted."""
        return self._diagonal_over(self.confusion.sum(axis=0))

    @property
    def recall(self) -> Array:
        """For each class, the share of its test rows that were found. NaN if it has none."""
        return self._diagonal_over(self.confusion.sum(axis=1))

    def _diagonal_over(self, counts: Array) -> Array:
        return self.confusion.diagonal() / np.where(counts > 0, counts, np.nan)
