"""A fitted chain of steps, and its use on new rows. Nothing here needs scikit-learn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.classify.predict import predict_positions
from fewer.classify.result import ClassifierModel
from fewer.colors.saved import Palette
from fewer.errors import InputError
from fewer.io.table import Table
from fewer.kmeans.predict import distances, nearest
from fewer.kmeans.result import KMeansResult
from fewer.models.inputs import Inputs
from fewer.pca import project
from fewer.pca.result import PCAResult
from fewer.prepare.blanks import Blanks, find_blanks
from fewer.prepare.chain import mapped, per_row, rows_where, spread, through
from fewer.rows.choose import as_rows


class Outcome(NamedTuple):
    """What a model makes of some rows, with an entry for each."""

    values: Array
    """Scores with NaN for no result, or clusters or positions among the classes, with -1 for none."""
    distances: Array | None
    """Squared, to each row's centre."""
    blanks: Blanks


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fewer.load` returns: preparation, PCA, and perhaps a last step that labels rows."""

    steps: tuple[Any, ...]
    inputs: Inputs = field(default_factory=Inputs)
    missing: str = "mean"
    """What `--missing` was, which decides the rows that get no result."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.inputs.columns

    @property
    def pca(self) -> PCAResult | None:
        return next((step for step in reversed(self.steps) if isinstance(step, PCAResult)), None)

    @property
    def kmeans(self) -> KMeansResult | None:
        return self.steps[-1] if isinstance(self.steps[-1], KMeansResult) else None

    @property
    def classifier(self) -> ClassifierModel | None:
        return self.steps[-1] if isinstance(self.steps[-1], ClassifierModel) else None

    @property
    def palette(self) -> Palette | None:
        return self.steps[0] if isinstance(self.steps[0], Palette) else None

    @property
    def scaled(self) -> bool:
        return any(getattr(step, "scale", None) is not None for step in self.steps)

    def transform(self, X: Any) -> Array:
        """The rows' scores or, as in scikit-learn, their distance to each centre if there are centres.

        X is an array, one vector, a `Table`, or a data frame, whose columns are matched by name.
        For a palette, X is an image, and the result is that image in the palette's colours.
        """
        if self.palette:
            return self.palette.apply(X).to_array()
        if not (kmeans := self.kmeans):
            return self.scores(X)
        return self._over(X, lambda rows: distances(kmeans.centers, as_rows(rows), kmeans.metric))

    def scores(self, X: Any) -> Array:
        """The rows after preparation and PCA: the space in which the centres lie."""
        return self._over(X, lambda rows: rows)

    def predict(self, X: Any) -> Array:
        """Each row's cluster or class. A row that blanks leave without one has cluster -1, or class None."""
        if self._label is None:
            raise InputError("This model has no clusters or classes to predict. Use transform.")
        values = self.outcome(self.inputs.table_of(X)).values
        if not self.classifier:
            return values
        classes = self.classifier.classes
        return (classes if values.min() >= 0 else np.array([*classes.tolist(), None]))[values]

    def inverse_transform(self, scores: Any) -> Array:
        """Rows in their original units, from what `scores` returns."""
        X = np.atleast_2d(scores)
        for step in reversed(self._transforming):
            X = project.inverse_transform(step, X) if isinstance(step, PCAResult) else step.undo(X)
        return X

    def outcome(self, table: Table) -> Outcome:
        """Apply every step to a table that `Inputs.table_of` has matched to the model."""
        blanks, label = find_blanks(table, self.missing), self._label
        values, *rest = self._on_usable(table, blanks, label or (lambda rows: [rows]))
        return Outcome(values, rest[0] if rest else None, blanks)

    def _over(self, X: Any, last: Callable[[Any], Array]) -> Array:
        table = self.inputs.table_of(X)
        return self._on_usable(table, find_blanks(table, self.missing), lambda rows: [last(rows)])[0]

    def _on_usable(self, table: Table, blanks: Blanks, last: Callable[[Any], Sequence[Array]]) -> list[Array]:
        if blanks.n_unusable == table.n_rows:
            raise InputError(f"{table.source}: blanks leave no row that the model can use.")
        functions = [as_function(step) for step in self._transforming]
        X = rows_where(table.X, blanks.usable)
        X = through(functions, X) if table.n_rows == 1 and isinstance(X, np.ndarray) else mapped(X, functions)
        return [spread(values, blanks.usable) for values in per_row(X, last)]

    @property
    def _transforming(self) -> tuple[Any, ...]:
        return self.steps[:-1] if self._label else self.steps

    @cached_property
    def _label(self) -> Callable[[Any], Sequence[Array]] | None:
        """What the last step makes of rows, if it labels them."""
        if kmeans := self.kmeans:
            return partial(_nearest, kmeans)
        return partial(_positions, self.classifier) if self.classifier else None

    def __repr__(self) -> str:
        chain = " → ".join(type(step).__name__.removesuffix("Result") for step in self.steps)
        return f"<Model of {len(self.columns):,} columns: {chain}>"


def as_function(step: Any) -> Callable[[Any], Any]:
    """What a transforming step does to a block of rows."""
    return partial(_scores, step) if isinstance(step, PCAResult) else step.apply


def _scores(pca: PCAResult, X: Any) -> Array:
    return project.transform(pca, as_rows(X))


def _nearest(kmeans: KMeansResult, X: Any) -> Sequence[Array]:
    return nearest(kmeans.centers, as_rows(X), kmeans.metric)


def _positions(classifier: ClassifierModel, X: Any) -> Sequence[Array]:
    return [predict_positions(classifier, X)]
