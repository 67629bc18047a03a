"""What K-means found."""

from dataclasses import dataclass

from fewer.arrays import Array
from fewer.display import Displayed


@dataclass(frozen=True)
class History:
    """The course of plain Lloyd iteration, from the start to the end."""

    centers: Array
    """Steps × clusters × columns."""
    inertia: Array
    """The inertia of each step's centres."""


@dataclass(frozen=True)
class KChoice(Displayed):
    """A sweep over k. Each array has one entry for each of `ks`, and NaN where it is undefined."""

    ks: Array
    inertia: Array
    calinski_harabasz: Array
    silhouette: Array
    bic: Array
    """Lower is better."""
    best: int
    """The recommended k: 1 if the data has no clusters."""
    best_split: int
    """The best k above 1, for those who must divide the rows anyway."""


@dataclass(frozen=True)
class KMeansResult(Displayed):
    """Centres, and how the rows fall among them."""

    centers: Array
    """Clusters × columns, in the float type of the rows. Of unit length for the cosine metric."""
    sizes: Array
    """Each cluster's weight: its row count if the rows have no weights."""
    errors: Array
    """Each cluster's part of the inertia."""
    n_iter: int
    converged: bool
    metric: str
    labels: Array | None = None
    """Each row's nearest centre, as int32. None for rows on Dask workers, and in a loaded model."""
    history: History | None = None
    choice: KChoice | None = None
    """The sweep that chose k, if it was left to "auto"."""

    @property
    def n_clusters(self) -> int:
        return len(self.centers)

    @property
    def n_columns(self) -> int:
        return self.centers.shape[1]

    @property
    def inertia(self) -> float:
        """The weighted sum of squared distances from rows to their centres."""
        return float(self.errors.sum())

    @property
    def mean_cosine(self) -> float:
        """Between a row and its centre, under the cosine metric."""
        return 1 - self.inertia / (2 * float(self.sizes.sum()))

    @property
    def shortfall(self) -> str | None:
        """A warning if some clusters are empty, which happens only for want of distinct rows."""
        distinct, count = int((self.sizes > 0).sum()), self.n_clusters
        if distinct == count:
            return None
        return (
            f"Only {distinct} distinct rows exist, so {count - distinct} of the {count} clusters are empty."
        )
