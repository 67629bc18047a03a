"""Rules for how many components to keep. All read one spectrum, and each keeps at least one."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewer.arrays import Array
from fewer.kernels import pool
from fewer.pca.result import ComponentChoice, PCAResult

SHARES = {"80%": 0.8, "90%": 0.9, "95%": 0.95}
SMALL_TABLE_VALUES = 500_000
SIMULATION_FLOPS = 2e9  # large spectra vary little, so they need few repeats
NORMAL_95 = 1.645


@dataclass(frozen=True)
class Scree:
    """What the rules know about a decomposition."""

    eigenvalues: Array
    """As many as there can be: the lesser of rows - 1 and the columns that vary."""
    column_variances: Array
    """Of the columns that vary."""
    n_rows: int
    scaled: bool
    seed: int

    @classmethod
    def of(cls, spectrum: Array, column_variances: Array, n_rows: int, scaled: bool, seed: int) -> Scree:
        varying = column_variances[column_variances > 0]
        return cls(spectrum[: min(n_rows - 1, len(varying))], varying, n_rows, scaled, seed)

    @classmethod
    def of_result(cls, fit: PCAResult, seed: int = 0) -> Scree:
        return cls.of(fit.spectrum, fit.column_variances, fit.n_rows, fit.scale is not None, seed)


def _leading(passes: Array) -> int:
    """How many pass before the first that fails."""
    return len(passes) if passes.all() else int(passes.argmin())


def count_for_share(eigenvalues: Array, total: float, share: float) -> int:
    """The fewest leading eigenvalues that hold `share` of the total, and never a null one."""
    count = int(np.searchsorted(np.cumsum(eigenvalues), share * total)) + 1
    return max(1, min(count, int(np.count_nonzero(eigenvalues))))


def elbow(scree: Scree) -> int:
    """Those before the point of the scree that lies farthest below its chord."""
    values = scree.eigenvalues
    return int(np.argmax(np.linspace(values[0], values[-1], len(values)) - values))


def kaiser(scree: Scree) -> int:
    """Those above the mean eigenvalue, which is 1 only for a tall standardised table."""
    return _leading(scree.eigenvalues > scree.eigenvalues.mean() * (1 + 1e-12))


def parallel(scree: Scree) -> int:
    """Horn: those above the 95th percentile for unrelated normal columns of the same variances."""
    size, width, freedom = len(scree.eigenvalues), len(scree.column_variances), scree.n_rows - 1
    repeats = int(np.clip(SIMULATION_FLOPS / (size * width * (8 * size + 2000)), 4, 200))
    diagonal = np.arange(size)

    def simulate(batch: slice) -> Array:
        random, count = np.random.default_rng([scree.seed, batch.start]), batch.stop - batch.start
        # Bartlett's triangle has the spectrum of a whole normal table, at a cost that ignores its rows.
        factors = np.triu(random.standard_normal((count, size, width)))
        factors[:, diagonal, diagonal] = np.sqrt(random.chisquare(freedom - diagonal, (count, size)))
        squares = (factors**2).sum(axis=1, keepdims=True) if scree.scaled else freedom
        factors *= np.sqrt(scree.column_variances / squares)
        return np.linalg.eigvalsh(factors @ factors.mT)[:, ::-1]

    with pool.serial_blas:
        chance = np.concatenate(pool.run(simulate, pool.spans(repeats, max(1, 2**17 // (size * width)))))
    return _leading(scree.eigenvalues > chance.mean(axis=0) + NORMAL_95 * chance.std(axis=0, ddof=1))


def broken_stick(scree: Scree) -> int:
    """Those whose share exceeds that of the same piece of a stick broken at random."""
    values = scree.eigenvalues
    pieces = np.cumsum(1 / np.arange(len(values), 0, -1))[::-1] / len(values)
    return _leading(values > pieces * values.sum())


def gavish_donoho(scree: Scree) -> int:
    """Those above the optimal hard threshold for white noise of unknown level."""
    shorter, longer = sorted((scree.n_rows - 1, len(scree.column_variances)))
    factor = np.polyval([0.56, -0.95, 1.82, 1.43], shorter / longer)
    singular_values = np.sqrt(scree.eigenvalues)
    return _leading(singular_values > factor * np.median(singular_values))


def mle(scree: Scree) -> int:
    """Minka: the rank with the most evidence under probabilistic PCA, by Laplace's approximation."""
    values = scree.eigenvalues / scree.eigenvalues[0]
    if values[-1] <= 0:  # no noise at all, so the rank is plain
        return int(np.count_nonzero(values))
    # A wide table is read as its transpose, which has the same spectrum.
    size, n = len(values), max(scree.n_rows, len(scree.column_variances))
    ranks = np.arange(1, size)
    noise = np.cumsum(values[::-1])[::-1][1:] / (size - ranks)
    halves = (size - ranks + 1) / 2
    prior = np.cumsum([math.lgamma(half) for half in halves] - halves * math.log(math.pi) - math.log(2))
    fit = -n / 2 * (np.cumsum(np.log(values))[:-1] + (size - ranks) * np.log(noise))
    freedom = size * ranks - ranks * (ranks + 1) / 2

    def log_sum(gaps: Array) -> float:
        return float(np.log(np.maximum(gaps, np.finfo(float).tiny)).sum())

    # The log determinant of the Hessian has a term for each pair whose first member is kept.
    settled = [
        log_sum(values[last] - values[last + 1 :]) + log_sum(1 / values[last] - 1 / values[:last])
        for last in ranks - 1
    ]
    with_noise = [(size - rank) * log_sum(1 / noise[rank - 1] - 1 / values[:rank]) for rank in ranks]
    hessian = np.cumsum(settled) + with_noise + freedom * math.log(n)
    evidence = prior + fit + (freedom + ranks) / 2 * math.log(2 * math.pi) - hessian / 2
    return int(np.argmax(evidence - ranks / 2 * math.log(n))) + 1


RULES: dict[str, Callable[[Scree], int]] = {
    "kaiser": kaiser,
    "elbow": elbow,
    "parallel": parallel,
    "broken-stick": broken_stick,
    "gavish-donoho": gavish_donoho,
    "mle": mle,
}


def count_by_rule(name: str, scree: Scree) -> int:
    return max(1, RULES[name](scree)) if len(scree.eigenvalues) > 1 else 1


def choose(scree: Scree) -> ComponentChoice:
    """Every rule's answer, and the one to take for data of this size."""
    total = float(scree.column_variances.sum())
    by_rule = {name: count_by_rule(name, scree) for name in RULES}
    by_rule |= {name: count_for_share(scree.eigenvalues, total, share) for name, share in SHARES.items()}
    if scree.n_rows * len(scree.column_variances) <= SMALL_TABLE_VALUES:
        rule = "parallel"
        reason = (
            "On a small table chance alone makes components, and parallel analysis keeps those that beat it."
        )
    else:
        rule = "90%"
        reason = "On a large table even slight components beat chance, so a share of the variance says more."
    return ComponentChoice(by_rule, by_rule[rule], rule, reason, scree.eigenvalues)


def resolve(request: int | float | str | None, full: PCAResult, seed: int = 0) -> int:
    """The count that `request` means, for a fit that knows its whole spectrum."""
    if request is None or isinstance(request, int):
        return request or full.n_components
    if isinstance(request, float):
        return count_for_share(full.spectrum, full.total_variance, request)
    scree = Scree.of_result(full, seed)
    return choose(scree).best if request == "auto" else count_by_rule(request, scree)
