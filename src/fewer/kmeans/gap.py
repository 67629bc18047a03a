"""Whether an inertia is lower than data without clusters would give."""

from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.kmeans import search
from fewer.rows.memory import MemoryRows

STEPS, TOLERANCE = 12, 3e-4


@dataclass(frozen=True)
class Cloud:
    """A sample on its principal components."""

    rows: MemoryRows
    squares: Array
    """The inertia along each component when k is 1."""
    lost: float
    """The inertia that lies off the components."""

    @property
    def total(self) -> float:
        return float(self.squares.sum()) + self.lost

    @property
    def standard_error(self) -> float:
        """Roughly, of the log of an inertia."""
        return float(np.sqrt(self.squares[0] / self.squares.sum() / self.rows.shape[0]))

    def inertia(self, k: int, random: np.random.Generator, rows: MemoryRows | None = None) -> float:
        """Of a quick fit, to the sample or to a stand-in for it."""
        state = search.seed(rows or self.rows, k, False, random)
        return search.converge(state, STEPS, TOLERANCE).inertia + self.lost

    def gap(self, k: int, inertia: float) -> float:
        """The log of how many times smaller `inertia` is than structureless data would allow.

        That bound is Shannon's for a normal cloud: log k is shared among the longest components so
        as to level them. Few rows a cluster lower the inertia by luck, which is taken off.
        """
        counts = np.arange(1, len(self.squares) + 1)
        levels = np.exp((np.cumsum(np.log(self.squares)) - 2 * np.log(k)) / counts)
        bound = np.minimum(self.squares, levels.max()).sum() + self.lost
        luck = 4 * (k - 1) / self.rows.shape[0] * levels.max() * counts[levels.argmax()] / bound
        return float(np.log(bound / max(inertia, 1e-12 * self.total)) - luck)

    def beats_noise(self, k: int, inertia: float, random: np.random.Generator) -> bool:
        """Whether `inertia` is clearly below what k clusters leave in uniform noise of this covariance.

        Of all shapes with one peak, a uniform one is the easiest to cut, so it is the sternest test.
        """
        n_rows = self.rows.shape[0]
        if k >= n_rows:
            return False
        repeats = int(np.clip(4000 // n_rows, 4, 12))
        logs = np.log([self.inertia(k, random, self._noise(random)) or 1e-300 for _ in range(repeats)])
        leading = self.squares[0] / self.squares.sum()
        margin = max(3 * logs.std(ddof=1), 2 * leading / np.sqrt(n_rows)) + 0.03 * leading
        return bool(inertia < np.exp(logs.mean() - margin))

    def _noise(self, random: np.random.Generator) -> MemoryRows:
        noise = random.random(self.rows.shape)
        weights = np.ones(len(noise)) if self.rows.weights is None else self.rows.weights
        noise -= weights @ noise / weights.sum()
        spread, turns = np.linalg.eigh(noise.T * weights @ noise)
        whitened = noise @ (turns / np.sqrt(spread) @ turns.T)
        return type(self.rows)(whitened * np.sqrt(self.squares), self.rows.weights)
