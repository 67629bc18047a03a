"""Fitted classifiers, as plain arrays.

Kernels follow the indices in these arrays unchecked, and a model may come from a file, so each
model checks that its arrays agree with one another.
"""

from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError


def _require(holds: object) -> None:
    if not holds:
        raise InputError("The classifier's arrays do not agree with one another. Fit and save it again.")


def _within(indices: Array, stop: int) -> bool:
    return bool(((indices >= 0) & (indices < stop)).all())


@dataclass(frozen=True)
class LogisticModel:
    """A softmax over `X @ coefficients.T + intercepts`. Two classes have one row, for the second."""

    classes: Array
    coefficients: Array
    intercepts: Array

    def __post_init__(self) -> None:
        free = 1 if len(self.classes) == 2 else len(self.classes)
        _require(
            self.coefficients.ndim == 2 and self.coefficients.shape[:1] == self.intercepts.shape == (free,)
        )

    @property
    def n_columns(self) -> int:
        return self.coefficients.shape[1]


@dataclass(frozen=True)
class SVMModel:
    """One RBF machine for each pair of classes, laid out as in LIBSVM. Positive means the pair's first."""

    classes: Array
    gamma: float
    vectors: Array
    """The support vectors, class after class."""
    counts: Array
    """How many of them each class has."""
    duals: Array
    """Classes - 1 × vectors: a vector's signed weight against each of the other classes, in order."""
    intercepts: Array
    """For the pairs (0, 1), (0, 2), ... (1, 2), ..."""

    def __post_init__(self) -> None:
        k, size = len(self.classes), len(self.vectors)
        _require(self.vectors.ndim == 2 and self.duals.shape == (k - 1, size) and self.gamma >= 0)
        _require(self.counts.shape == (k,) and _within(self.counts, size + 1) and self.counts.sum() == size)
        _require(self.intercepts.shape == (k * (k - 1) // 2,))

    @property
    def n_columns(self) -> int:
        return self.vectors.shape[1]


@dataclass(frozen=True)
class ForestModel:
    """Decision trees, end to end. A row goes left if its float32 value is at most the node's threshold."""

    classes: Array
    n_columns: int
    roots: Array
    columns: Array
    """The column that each node tests, or -1 for a leaf."""
    thresholds: Array
    links: Array
    """Each node's left child, which its right child follows, or a leaf's number."""
    leaf_starts: Array
    """Leaf `i` has the entries from `leaf_starts[i]` up to `leaf_starts[i + 1]` of the next two arrays."""
    leaf_classes: Array
    leaf_shares: Array

    def __post_init__(self) -> None:
        size, entries = len(self.columns), len(self.leaf_shares)
        indices = (self.roots, self.columns, self.links, self.leaf_starts, self.leaf_classes)
        _require(all(array.ndim == 1 and array.dtype == np.int32 for array in indices))
        _require(
            all(
                array.ndim == 1 and array.dtype == np.float32 for array in (self.thresholds, self.leaf_shares)
            )
        )
        _require(len(self.thresholds) == len(self.links) == size and len(self.leaf_classes) == entries)
        _require(
            len(self.roots) and _within(self.roots, size) and _within(self.columns + 1, self.n_columns + 1)
        )
        _require(_within(self.leaf_starts, entries + 1) and _within(self.leaf_classes, len(self.classes)))
        # Children come after their parent, so every descent ends.
        forward = (self.links > np.arange(size, dtype=np.int32)) & (self.links < size - 1)
        to_leaf = (self.links >= 0) & (self.links < len(self.leaf_starts) - 1)
        _require(((self.columns < 0) & to_leaf | (self.columns >= 0) & forward).all())


ClassifierModel = LogisticModel | SVMModel | ForestModel
