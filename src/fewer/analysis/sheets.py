"""The tidy sheets that `--tables` writes: a row for each thing, and a column for each measure."""

from typing import Any

import numpy as np

from fewer.analysis.components import Components, component_names
from fewer.arrays import Array
from fewer.pca.explain import Rotation
from fewer.pca.result import PCAResult
lazy from fewer.analysis.clusters import Clusters

Sheets = dict[str, list[list[Any]]]


def _sheet(corner: str, rows: Any, columns: list[str], values: Array) -> list[list[Any]]:
    return [[corner, *columns], *([name, *row] for name, row in zip(rows, values.tolist(), strict=True))]


def _of_pca(pca: PCAResult, columns: list[str]) -> Sheets:
    names = component_names(pca.n_components)
    shares = pca.spectrum_ratios
    variance = np.column_stack([pca.spectrum, shares, np.cumsum(shares)])
    return {
        "Variance": _sheet(
            "component", component_names(len(shares)), ["variance", "share", "cumulative"], variance
        ),
        "Loadings": _sheet("column", columns, names, pca.loadings),
        "Contributions": _sheet("column", columns, names, pca.contributions),
        "Cos2": _sheet("column", columns, names, pca.cos2),
    }


def of_components(found: Components, rotation: Rotation | None) -> Sheets:
    sheets = _of_pca(found.pca, found.prepared.columns)
    if rotation:
        sheets["Varimax"] = _sheet("column", found.prepared.columns, rotated_names(found), rotation.loadings)
    if found.associations:
        rows = [[name, tie.measure, *tie.values.tolist()] for name, tie in found.associations.items()]
        sheets["Other columns"] = [["column", "measure", *found.names], *rows]
    return sheets


def rotated_names(found: Components) -> list[str]:
    return [name.replace("PC", "RC") for name in found.names]


def of_clusters(found: Clusters) -> Sheets:
    profiles, numbers = found.profiles, range(found.kmeans.n_clusters)
    names = ["rows", *profiles.columns, *found.variable_means]
    centers = np.column_stack([found.sizes, profiles.centers, *found.variable_means.values()])
    sheets = {"Centres": _sheet("cluster", numbers, names, centers)}
    sheets["Profiles"] = [["cluster", "column", "mean", "overall mean", "standard deviations apart"]] + [
        [cluster, name, profiles.centers[cluster, at], profiles.overall[at], profiles.contrasts[cluster, at]]
        for cluster in numbers
        for at, name in enumerate(profiles.columns)
    ]
    if found.cross_tables:
        sheets["Categories"] = [
            ["cluster", "column", "category", "rows", "share of cluster", "share overall"]
        ]
    for name, crossed in found.cross_tables.items():
        shares = crossed.counts / np.maximum(crossed.counts.sum(axis=1, keepdims=True), 1)
        overall = crossed.counts.sum(axis=0) / max(crossed.counts.sum(), 1)
        sheets["Categories"] += [
            [
                cluster,
                name,
                crossed.categories[at],
                crossed.counts[cluster, at],
                shares[cluster, at],
                overall[at],
            ]
            for cluster, at in np.argwhere(crossed.counts).tolist()
        ]
    return sheets | (_of_pca(found.pca, found.prepared.columns) if found.pca else {})
