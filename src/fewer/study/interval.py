"""How sure a difference between two classifiers is, and the verdict that follows."""

import numpy as np
from scipy import special

from fewer.arrays import Array
from fewer.study.result import Difference, Verdict

CONFIDENCE = 0.95


def paired_difference(right: Array, other_right: Array, groups: Array | None = None) -> Difference:
    """One accuracy less another, from which of the same rows each classifier got right.

    This is Bonett and Price's interval for paired proportions: Wald's, after adding one row that
    only the first got right and one that only the second did. It keeps its coverage on a handful of
    rows, and does not collapse where the two never disagree. Rows of one group err together, so
    with `groups` the same is done with whole groups as the units, and with Student's t.
    """
    gains = right.astype(np.float64) - other_right
    units = np.arange(len(gains)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes, sums = np.bincount(units), np.bincount(units, gains)
    typical = sizes.mean()
    sizes, sums = np.append(sizes, [typical, typical]), np.append(sums, [typical, -typical])
    center = sums.sum() / sizes.sum()
    error = np.linalg.norm(sums - center * sizes) / sizes.sum()
    level = (1 + CONFIDENCE) / 2
    reach = error * (special.ndtri(level) if groups is None else special.stdtrit(len(sizes) - 2, level))
    return Difference(float(gains.mean()), float(max(center - reach, -1)), float(min(center + reach, 1)))


def judge(difference: Difference, margin: float) -> Verdict:
    """Read the interval as a trial of non-inferiority does."""
    if difference.low > 0:
        return "better"
    if difference.low > -margin:
        return "as good"
    return "worse" if difference.high < -margin else "inconclusive"
