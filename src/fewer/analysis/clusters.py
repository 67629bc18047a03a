"""K-means of a table, and what its clusters are."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fewer.analysis.base import Analysis, with_blanks
from fewer.analysis.profiles import CrossTable, Profiles, cross_table, profile
from fewer.analysis.variables import is_categories
from fewer.arrays import Array
from fewer.io.table import Table
from fewer.kmeans.describe import adjusted_rand, by_size, stability
from fewer.kmeans.fit import fit_kmeans
from fewer.kmeans.predict import nearest
from fewer.kmeans.result import KMeansResult
from fewer.models.model import Model, as_function
from fewer.pca.fit import fit_pca
from fewer.pca.request import Request
from fewer.pca.result import PCAResult
from fewer.prepare import advice
from fewer.prepare.blanks import Blanks
from fewer.prepare.chain import per_row, rows_where, settled
from fewer.prepare.fit import Recipe, prepare
from fewer.prepare.steps import Normalize
from fewer.progress import announce
from fewer.rows.choose import as_rows
from fewer.rows.device import to_host
from fewer.rows.upload import HOST, uploaded


@dataclass(frozen=True, eq=False, repr=False)
class Clusters(Analysis):
    pca: PCAResult | None
    kmeans: KMeansResult
    """Numbered from the largest cluster, and always with its labels."""
    X: Any
    """The rows in the space of the centres: an array, a sparse matrix or `Blocks`."""
    labels: Array
    distances: Array
    """Squared."""
    stability: float | None
    """Measured only where the data is a continuum, and was split all the same."""

    @property
    def model(self) -> Model:
        return self.model_with(*filter(None, [self.pca, self.kmeans]))

    @property
    def is_continuum(self) -> bool:
        return self.kmeans.choice is not None and self.kmeans.choice.best == 1

    @property
    def sizes(self) -> Array:
        return self.kmeans.sizes.astype(np.int64)

    def typical_rows(self, clusters: list[int]) -> list[str]:
        """The name of the row nearest to the centre of each of a few clusters."""
        members = (np.flatnonzero(self.labels == cluster) for cluster in clusters if self.sizes[cluster])
        nearest = np.array([rows[self.distances[rows].argmin()] for rows in members], np.intp)
        names = iter(self.table.names_of(self.in_table(nearest)))
        return [next(names) if self.sizes[cluster] else "" for cluster in clusters]

    @cached_property
    def profiles(self) -> Profiles:
        return profile(self.prepared, self.labels, self.sizes)

    @cached_property
    def cross_tables(self) -> dict[str, CrossTable]:
        """For the categories that were analysed, and each variable of categories."""
        table, usable = self.table, self.prepared.blanks.usable
        analysed = {name: rows_where(table.text(name), usable) for name in table.categories}
        return {
            name: cross_table(self.labels, self.kmeans.n_clusters, variable)
            for name, variable in (analysed | self.variables).items()
            if is_categories(variable, is_label=name == table.label)
        }

    @cached_property
    def variable_means(self) -> dict[str, Array]:
        """Each cluster's mean of each variable of numbers."""
        means, count = {}, self.kmeans.n_clusters
        for name, variable in self.variables.items():
            if name not in self.cross_tables:
                known = variable == variable
                sizes = np.bincount(self.labels[known], minlength=count)
                means[name] = np.bincount(self.labels[known], variable[known], count) / np.where(
                    sizes, sizes, np.nan
                )
        return means

    @cached_property
    def agreement(self) -> float | None:
        """The adjusted Rand index against the label, over the rows that have one."""
        if (crossed := self.cross_tables.get(self.table.label or "")) is None:
            return None
        known = crossed.codes >= 0
        return adjusted_rand(self.labels[known], crossed.codes[known]) if known.any() else None

    @cached_property
    def outlier_clusters(self) -> list[int]:
        """The clusters that are only a few rows, far from the rest."""
        sizes, centers = self.kmeans.sizes, self.kmeans.centers.astype(np.float64)
        few = (sizes > 0) & (sizes <= max(0.01 * sizes.sum(), 2)) & (sizes <= 0.1 * sizes.mean() + 1)
        if few.all() or not few.any():
            return []
        offsets = np.square(centers - np.average(centers[~few], axis=0, weights=sizes[~few])).sum(axis=1)
        spread = (sizes[~few] @ offsets[~few] + self.kmeans.errors[~few].sum()) / sizes[~few].sum()
        return np.flatnonzero(few & (offsets > 9 * spread)).tolist()


def find_clusters(
    table: Table,
    recipe: Recipe,
    variables: dict[str, Array],
    n_clusters: int | str = "auto",
    *,
    n_components: Request = None,
    metric: str = "euclidean",
    effort: str = "normal",
    seed: int = 0,
    memory: int | None = None,
    device: str = HOST,
) -> Clusters:
    """`n_components` asks for PCA first. Scores that fit in `memory` bytes are held there."""

    def analyse(blanks: Blanks) -> Clusters:
        reduces = n_components is not None
        prepared = prepare(table, recipe, blanks, pca_next=reduces and metric != "cosine")
        X, pca = prepared.X, None
        if reduces:
            if metric == "cosine":  # or PCA would spend components on the rows' lengths
                prepared.then(Normalize("length"))
            pca = fit_pca(
                as_rows(uploaded(prepared.X, device)), n_components, scale=prepared.pca_scales, seed=seed
            )
            announce("Projecting the rows")
            X = settled(prepared.X, as_function(pca), memory)

        placed = uploaded(X, device)
        rows = as_rows(placed)
        fit = partial(fit_kmeans, rows, effort=effort, metric=metric, seed=seed)
        kmeans, steadiness = fit(n_clusters), None
        if kmeans.choice and kmeans.choice.best == 1 < kmeans.choice.best_split:
            kmeans = replace(fit(kmeans.choice.best_split), choice=kmeans.choice)
            announce("Resampling")
            steadiness = stability(rows, kmeans, seed)
        kmeans, labels, distances = _labelled(kmeans, placed)
        used = {name: rows_where(variable, blanks.usable) for name, variable in variables.items()}
        tips = advice.about_columns(prepared) + (advice.about_totals(prepared, pca) if pca else [])
        return Clusters(prepared, used, tips, pca, kmeans, X, labels, distances, steadiness)

    return with_blanks(table, recipe.missing, analyse)


def _labelled(kmeans: KMeansResult, X: Any) -> tuple[KMeansResult, Array, Array]:
    """Number the clusters by size, and label the rows just as the saved model will, ties included."""
    announce("Labelling the rows")
    kmeans = by_size(replace(kmeans, labels=None))
    labels, distances = map(
        to_host, per_row(X, lambda rows: nearest(kmeans.centers, as_rows(rows), kmeans.metric))
    )
    sizes, errors = np.zeros((2, kmeans.n_clusters))
    np.add.at(sizes, labels, 1.0)
    np.add.at(errors, labels, distances)
    return replace(kmeans, labels=labels, sizes=sizes, errors=errors), labels, distances
