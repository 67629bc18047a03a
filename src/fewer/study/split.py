"""Dividing the rows into those that fit, those that choose and those that judge."""

from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.errors import InputError

FOLDS = 5
# Folds are added until this many rows have been validated, which can resolve about half a point.
ENOUGH_VALIDATION = 5000
# One fold of an eighth is then enough, and its models are tested as they are, with no second fit.
HOLDOUT_FOLDS = 8


def _dealing_order(labels: Array, groups: Array | None, seed: int) -> tuple[Array, Array]:
    """Each row's turn when groups, or else rows, are dealt out class by class, shuffled within each.

    The second array marks the first of each class, which must stay where models can learn from it.
    """
    codes = np.unique(labels, return_inverse=True)[1]
    units, strata = np.arange(len(labels)), codes
    if groups is not None:  # a group is dealt with its commonest class
        units, n_classes = np.unique(groups, return_inverse=True)[1], codes.max() + 1
        pairs, counts = np.unique(units * n_classes + codes, return_counts=True)
        pairs = pairs[np.lexsort((-counts, pairs // n_classes))]
        strata = pairs[np.unique(pairs // n_classes, return_index=True)[1]] % n_classes
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    turns, is_first = np.empty(len(order), np.intp), np.empty(len(order), bool)
    turns[order], is_first[order] = np.arange(len(order)), np.diff(strata[order], prepend=-1) > 0
    return turns[units], is_first[units]


def set_aside(labels: Array, groups: Array | None, share: float, seed: int) -> Array:
    """A mask of about `share` of each class's rows, in whole groups. It never takes all of a class."""
    turns, is_first = _dealing_order(labels, groups, seed)
    return (np.floor((turns + 1) * share + 1e-9) > np.floor(turns * share + 1e-9)) & ~is_first


@dataclass(frozen=True)
class Folds:
    """How the training rows are used for validation."""

    held: list[Array]
    """For each fold that is run, a mask of its validation rows."""
    count: int
    refit: bool
    """Whether the tested models are fitted anew on all training rows, or are those of the one fold."""

    @classmethod
    def of(cls, labels: Array, groups: Array | None, seed: int) -> Folds:
        turns, _ = _dealing_order(labels, groups, seed + 1)
        refit = len(labels) < HOLDOUT_FOLDS * ENOUGH_VALIDATION
        count = int(min(FOLDS if refit else HOLDOUT_FOLDS, turns.max() + 1))
        wanted = min(count, -(-ENOUGH_VALIDATION * count // len(labels)))
        held = [turns % count == fold for fold in range(wanted)]
        if any(len(np.unique(labels[~mask])) < 2 for mask in held):
            unit = "rows" if groups is None else "groups"
            raise InputError(
                f"There are too few {unit} to fit, validate and test apart: at least two classes "
                f"need three {unit} or more each."
            )
        return cls(held, count, refit)

    @property
    def n_rows(self) -> int:
        return int(sum(mask.sum() for mask in self.held))

    def describe(self) -> str:
        if not self.refit:
            return f"{self.n_rows:,} further validation rows"
        if len(self.held) == self.count:
            return f"{self.count}-fold cross-validation"
        return f"{len(self.held)} of {self.count} folds of them ({self.n_rows:,} rows)"
