"""PCA of a table, and what its components mean."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fewer.analysis.base import Analysis, with_blanks
from fewer.analysis.variables import Association, associate
from fewer.arrays import Array
from fewer.io.blocks import Blocks
from fewer.io.table import Table
from fewer.models.model import Model, as_function
from fewer.pca.explain import RowDiagnostics, explain_rows
from fewer.pca.fit import fit_pca
from fewer.pca.project import inverse_transform
from fewer.pca.request import Request
from fewer.pca.result import PCAResult
from fewer.prepare import advice
from fewer.prepare.blanks import Blanks
from fewer.prepare.chain import mapped, per_row, rows_where
from fewer.prepare.fit import Recipe, prepare
from fewer.progress import announce
from fewer.rows.choose import as_rows
from fewer.rows.upload import HOST, uploaded

ASSOCIATION_CELLS = 1 << 22


@dataclass(frozen=True, eq=False, repr=False)
class Components(Analysis):
    pca: PCAResult

    @property
    def model(self) -> Model:
        return self.model_with(self.pca)

    @property
    def names(self) -> list[str]:
        return component_names(self.pca.n_components)

    @cached_property
    def scores(self) -> Array:
        announce("Projecting the rows")
        return per_row(self.prepared.X, lambda block: [as_function(self.pca)(block)])[0]

    @cached_property
    def diagnostics(self) -> RowDiagnostics:
        X = self.prepared.X
        if not isinstance(X, Blocks):
            return explain_rows(self.pca, as_rows(X))
        each = ("scores", "contributions", "cos2", "t2", "error", "outliers")

        def explained(block: Array) -> list[Array]:
            found = explain_rows(self.pca, as_rows(block))
            return [getattr(found, name) for name in each]

        limits: Any = explain_rows(self.pca, as_rows(self.pca.mean[None]))
        return replace(limits, **dict(zip(each, per_row(X, explained), strict=True)))

    @cached_property
    def associations(self) -> dict[str, Association]:
        """For each variable. On a very long table they are measured on evenly spaced rows."""
        if not self.variables:
            return {}
        X, step = self.prepared.X, max(self.pca.n_rows * self.pca.n_columns // ASSOCIATION_CELLS, 1)
        step = max(min(step, self.pca.n_rows // 5000), 1)
        scores = self.scores[::step] if isinstance(X, Blocks) else as_function(self.pca)(X[::step])
        found = {
            name: associate(scores, variable[::step], is_label=name == self.table.label)
            for name, variable in self.variables.items()
        }
        return {name: association for name, association in found.items() if association}

    def reconstruction(self) -> Array:
        """The rows rebuilt from their scores, in the file's columns and units. NaN in a column not kept."""
        return mapped(
            self.scores, [lambda scores: self.prepared.in_file_units(inverse_transform(self.pca, scores))]
        )

    @property
    def error(self) -> float:
        """The root mean square difference between a value and its reconstruction, in the analysed units."""
        pca = self.pca
        return float(np.sqrt(pca.lost_variance * pca.degrees_of_freedom / pca.weight / pca.n_columns))

    @property
    def sizes_in_bytes(self) -> dict[str, int]:
        """The numbers as they are held, and the scores and model that stand for them."""
        X, pca = self.table.X, self.pca
        if hasattr(X, "tocsr"):
            before = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
        else:
            before = X.shape[0] * X.shape[1] * X.dtype.itemsize
        scores = pca.n_rows * pca.n_components * pca.components.itemsize
        model = pca.components.nbytes + pca.mean.nbytes * (2 if self.prepared.scaled else 1)
        return {"before": before, "scores": scores, "model": model, "after": scores + model}


def component_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]


def find_components(
    table: Table,
    recipe: Recipe,
    variables: dict[str, Array],
    n_components: Request = "auto",
    *,
    whiten: bool = False,
    seed: int = 0,
    device: str = HOST,
) -> Components:
    def analyse(blanks: Blanks) -> Components:
        prepared = prepare(table, recipe, blanks, pca_next=True)
        rows = as_rows(uploaded(prepared.X, device))
        pca = fit_pca(rows, n_components, scale=prepared.pca_scales, whiten=whiten, seed=seed)
        used = {name: rows_where(variable, blanks.usable) for name, variable in variables.items()}
        return Components(
            prepared, used, advice.about_columns(prepared) + advice.about_totals(prepared, pca), pca
        )

    return with_blanks(table, recipe.missing, analyse)
