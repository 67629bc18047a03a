"""Clusters in the file's own columns and units."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
lazy from scipy.sparse import csc_array

from fewer.arrays import Array
from fewer.io.blocks import spaced_rows, sum_blocks
from fewer.io.categories import as_categories
from fewer.prepare.chain import rows_where, through
from fewer.prepare.fit import Prepared
from fewer.progress import announce

SPREAD_CELLS = 1 << 21
FEW_CLUSTERS = 64


@dataclass(frozen=True)
class Profiles:
    columns: list[str]
    """The table's columns of numbers."""
    centers: Array
    """Clusters × columns: the mean of each cluster's filled rows, which after a logarithm is geometric."""
    overall: Array
    """The same for all rows."""
    contrasts: Array
    """Clusters × columns: how many standard deviations each centre lies from `overall`."""

    def marks(self, cluster: int, most: int = 3) -> list[int]:
        """The columns that most set a cluster apart."""
        strength = np.abs(self.contrasts[cluster])
        order = np.argsort(-strength, kind="stable")[:most]
        return order[strength[order] > strength.max(initial=0) / 3].tolist()


@dataclass(frozen=True)
class CrossTable:
    categories: list[str]
    counts: Array
    """Clusters × categories."""
    codes: Array
    """Each row's category, or -1 for a blank."""


def cross_table(labels: Array, n_clusters: int, variable: Array) -> CrossTable:
    codes, categories = as_categories(variable)
    pairs = (labels.astype(np.int64) * len(categories) + codes)[codes >= 0]
    counts = np.bincount(pairs, minlength=n_clusters * len(categories))
    return CrossTable(categories, counts.reshape(n_clusters, len(categories)), codes)


def profile(prepared: Prepared, labels: Array, counts: Array) -> Profiles:
    announce("Describing the clusters")
    table, n_clusters, sizes = prepared.table, len(counts), counts[:, None]
    X, width = rows_where(table.X, prepared.blanks.usable), len(table.columns) - len(table.categories)
    steps = [*prepared.before_fill, *([prepared.fill] if prepared.blanks.by_column else [])]
    filled = partial(through, [step.apply for step in steps])

    sums = sum_blocks(X, lambda block, span: _sums(filled(block), labels[span], n_clusters), n_clusters)
    overall = sums.sum(axis=0) / len(labels)
    centers = np.where(sizes > 0, sums / np.maximum(sizes, 1), overall)
    sample = filled(spaced_rows(X, SPREAD_CELLS // X.shape[1] + 100))
    sample = sample if isinstance(sample, np.ndarray) else sample.toarray()
    # A sample can miss a small, far cluster, but the variance is never less than that between centres.
    between = (sizes * (centers - overall) ** 2).sum(axis=0) / len(labels)
    spread = np.sqrt(np.maximum(np.square(sample - overall).mean(axis=0), between))
    contrasts = (centers - overall) / np.where(spread > 1e-12 * np.abs(overall), spread, np.inf)
    own = through([step.undo for step in reversed(steps)], np.vstack([centers, overall]))[:, :width]
    return Profiles(table.columns[:width], own[:-1], own[-1], contrasts[:, :width])


def _sums(block: Any, labels: Array, n_clusters: int) -> Array:
    if isinstance(block, np.ndarray) and n_clusters <= FEW_CLUSTERS:
        return (np.arange(n_clusters)[:, None] == labels).astype(np.float64) @ block.astype(
            np.float64, copy=False
        )
    members = csc_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), (n_clusters, len(labels)))
    sums = members @ (block.astype(np.float64, copy=False))
    return sums if isinstance(sums, np.ndarray) else sums.toarray()
