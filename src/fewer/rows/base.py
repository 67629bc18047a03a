"""What the algorithms may ask of data: a few passes, whose partial results merge."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from fewer.arrays import Array
from fewer.limits import memory_bytes


@dataclass(frozen=True)
class Moments:
    """The weighted mean of some rows and their spread about it, in float64. `+` merges two."""

    count: int
    """How many rows have any weight."""
    weight: float
    mean: Array
    scatter: Array
    """Sums of products of deviations: the whole matrix, or only its diagonal."""
    rounding: float = float(np.finfo(np.float64).eps)
    """The relative precision of the arithmetic that made `scatter`."""

    @classmethod
    def about(cls, shift: Array, count: int, weight: float, sums: Array, products: Array) -> Moments:
        """From the sums, and sums of products, of rows that had `shift` taken from them."""
        offset = sums.astype(np.float64) / (weight or 1.0)
        scatter = _products(offset, products.ndim, -weight)
        scatter += products
        return cls(count, weight, shift + offset, scatter)

    def __add__(self, other: Moments) -> Moments:
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        mean = self.mean + gap * (other.weight / weight)
        scatter = _products(gap, self.scatter.ndim, self.weight * other.weight / weight)
        scatter += self.scatter
        scatter += other.scatter
        return Moments(self.count + other.count, weight, mean, scatter, max(self.rounding, other.rounding))

    @property
    def degrees_of_freedom(self) -> float:
        return degrees_of_freedom(self.count, self.weight)

    @property
    def variances(self) -> Array:
        squares = self.scatter if self.scatter.ndim == 1 else self.scatter.diagonal()
        return np.maximum(squares, 0) / self.degrees_of_freedom


def degrees_of_freedom(count: int, weight: float) -> float:
    """n - 1, where weights count as repeats. Weights that average less than 1 count as shares."""
    return (weight - min(1.0, weight / count)) or weight


def far_from_origin(mean: Array, variances: Array) -> bool:
    """Whether centring after a product, which saves a copy, would cost more than a digit."""
    return bool(np.any(mean**2 > 100 * variances))


def _products(vector: Array, dimensions: int, factor: float) -> Array:
    products = vector * vector if dimensions == 1 else vector[:, None] * vector
    products *= factor  # in place, here and in the callers: a wide matrix is dear to allocate
    return products


class Totals(NamedTuple):
    """What each centre gathered in one pass."""

    sums: Array
    """Clusters × columns: the weighted sum of its rows."""
    weights: Array
    moved: int
    """How many rows changed cluster."""


class Nearest(NamedTuple):
    """Each row's nearest centre, and the squared distance to it."""

    labels: Any
    distances: Any


class Tracker(ABC):
    """Follows which centre is nearest to each row while the centres move."""

    labels: Any = None
    """The labels from the last update, for the kinds of rows that keep them."""

    @abstractmethod
    def update(self, centers: Array) -> Totals:
        """Give each row to the nearest of these float64 centres, the lowest on a tie."""

    def start_from(self, labels: Array) -> Totals:
        """Take these labels as they are. Only the trackers that keep moving sums can."""
        raise NotImplementedError

    @abstractmethod
    def errors(self) -> Array:
        """Each cluster's weighted sum of squared distances, as of the last update."""

    @abstractmethod
    def reach(self) -> float:
        """The greatest squared distance from a row that has weight to its centre."""

    @abstractmethod
    def farthest(self) -> tuple[Array, Array]:
        """Each cluster's farthest row that has weight, and its squared distance: -1 if it has none."""


class Rows(ABC):
    """A table of numbers, wherever it lives. Small results are NumPy arrays on the host."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    """The type of results: float32 for float32 and float16 data, and otherwise float64."""

    @property
    def stored(self) -> int:
        """How many values one pass reads."""
        return self.shape[0] * self.shape[1]

    @property
    def can_be_gathered(self) -> bool:
        """Whether a dense copy, with room to work on it, fits in this process."""
        return 16 * self.shape[0] * self.shape[1] <= memory_bytes()

    @abstractmethod
    def moments(self) -> Moments:
        """Each column's mean and sum of squared deviations."""

    @abstractmethod
    def scatter(self, *, precise: bool = False) -> Moments:
        """The mean and the scatter matrix. The arithmetic is in float64 if `precise` is set."""

    @abstractmethod
    def scatter_along(self, mean: Array, axes: Array) -> Moments:
        """The scatter matrix of `(rows - mean) @ axes`, in float64."""

    @abstractmethod
    def scatter_times(self, moments: Moments, vectors: Array) -> Array:
        """The scatter matrix times `vectors`, without forming the matrix."""

    @abstractmethod
    def centered(self, mean: Array, dtype: Any) -> Any:
        """A dense copy on their device of the rows less `mean`, each times the root of its weight."""

    @abstractmethod
    def affine(self, matrix: Array, before: Array | None = None, after: Array | None = None) -> Any:
        """`(rows - before) @ matrix + after`, as the kind of array that the rows came in."""

    def project(self, matrix: Array, mean: Array, variances: Array) -> Any:
        """`(rows - mean) @ matrix`, centred afterwards where the columns' variances allow it."""
        if far_from_origin(mean, variances):
            return self.affine(matrix, before=mean)
        return self.affine(matrix, after=-mean @ matrix)

    @abstractmethod
    def tracker(self, n_clusters: int) -> Tracker:
        """A new tracker for that many centres."""

    @abstractmethod
    def nearest(self, centers: Array) -> Nearest:
        """Each row's nearest centre, the lowest on a tie, and the squared distance in float64."""

    def labels(self, centers: Array) -> Any:
        """Each row's nearest centre alone."""
        return self.nearest(centers).labels

    @abstractmethod
    def distances_to(self, centers: Array) -> Any:
        """The distance from each row to each centre."""

    @abstractmethod
    def sample(self, size: int, seed: int, centers: Array | None = None) -> Any:
        """About `size` rows in memory, drawn from everywhere and weighted to stand for all.

        Given centres, rows far from them are drawn more often, so that rare groups are not missed.
        """

    @abstractmethod
    def normalized(self) -> Self:
        """The rows scaled to length 1. Rows of zeros stay so."""
