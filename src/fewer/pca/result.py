"""What a PCA found, and everything that follows from it without another look at the rows."""

from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.display import Displayed
from fewer.rows.base import degrees_of_freedom


@dataclass(frozen=True)
class ComponentChoice(Displayed):
    """How many components each rule would keep."""

    by_rule: dict[str, int]
    """Counts by rule name, and under "80%", "90%" and "95%" for those shares of the variance."""
    best: int
    rule: str
    """The key of `by_rule` that gave `best`."""
    reason: str
    """Why that rule was taken, as a sentence."""
    spectrum: Array
    """Every eigenvalue, largest first."""


@dataclass(frozen=True)
class PCAResult(Displayed):
    """Principal components. Variances are in the analysed units: standardised ones if `scale` is set."""

    mean: Array
    scale: Array | None
    """What each column was divided by, or None."""
    components: Array
    """Components × columns, orthonormal, in the float type of the rows."""
    variances: Array
    """The variance along each component. It is exactly 0 beyond the rank of the data."""
    column_variances: Array
    spectrum: Array
    """The eigenvalues that the solver found, largest first: at least `variances`, and often all."""
    n_rows: int
    weight: float
    """The sum of the rows' weights: `n_rows` if there were none."""
    whiten: bool
    solver: str
    choice: ComponentChoice | None = None
    """Every rule's answer, if the count was left to "auto"."""

    @property
    def n_components(self) -> int:
        return len(self.components)

    @property
    def n_columns(self) -> int:
        return len(self.mean)

    @property
    def degrees_of_freedom(self) -> float:
        return degrees_of_freedom(self.n_rows, self.weight)

    @property
    def total_variance(self) -> float:
        return float(self.column_variances.sum())

    @property
    def ratios(self) -> Array:
        """Each component's share of the variance."""
        return self.variances / (self.total_variance or 1.0)

    @property
    def spectrum_ratios(self) -> Array:
        """The same for each of `spectrum`, kept or not."""
        return self.spectrum / (self.total_variance or 1.0)

    @property
    def has_whole_spectrum(self) -> bool:
        return len(self.spectrum) >= min(self.n_rows - 1, int(np.count_nonzero(self.column_variances)))

    @property
    def lost_variance(self) -> float:
        """The variance that the components do not hold: the squared reconstruction error of a row."""
        if self.has_whole_spectrum:
            return float(self.spectrum[self.n_components :].sum())  # no cancellation this way
        return max(self.total_variance - float(self.variances.sum()), 0.0)

    @property
    def noise_variance(self) -> float:
        """The mean of the eigenvalues left out, as in probabilistic PCA."""
        left_out = min(self.n_rows, self.n_columns) - self.n_components
        return self.lost_variance / left_out if left_out > 0 else 0.0

    @property
    def loadings(self) -> Array:
        """Columns × components: the correlation of each column with each component."""
        deviations = np.sqrt(np.where(self.column_variances > 0, self.column_variances, np.inf))
        return self.components.T * np.sqrt(self.variances) / deviations[:, None]

    @property
    def contributions(self) -> Array:
        """Columns × components: the per cent of each component that each column makes."""
        return 100 * self.components.T.astype(np.float64) ** 2

    @property
    def cos2(self) -> Array:
        """Columns × components: the share of each column's variance that each component holds."""
        return self.loadings**2
