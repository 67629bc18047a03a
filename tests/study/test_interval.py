import numpy as np
import pytest

from fewer.study.interval import judge, paired_difference
from fewer.study.result import Difference


def pair_from(gains):
    """Which rows two classifiers got right, where 1 favours the first and -1 the second."""
    return gains >= 0, gains <= 0


@pytest.mark.parametrize(
    ("n_rows", "wins", "losses"), [(30, 0.02, 0.1), (70, 0.05, 0.05), (500, 0.04, 0.06), (5000, 0.005, 0.01)]
)
def test_covers_at_its_stated_rate(n_rows, wins, losses):
    draws = np.random.default_rng(0).choice([1, -1, 0], (1500, n_rows), p=[wins, losses, 1 - wins - losses])
    intervals = [paired_difference(*pair_from(gains)) for gains in draws]
    coverage = np.mean([low <= wins - losses <= high for _, low, high in intervals])
    assert 0.935 <= coverage <= (0.97 if n_rows >= 500 else 0.995)


def test_covers_when_rows_of_a_group_err_together():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(25), np.arange(25) % 5 * 8 + 4)
    covered = {"grouped": [], "ignored": []}
    for _ in range(800):
        chances = random.beta(1, 3, 25)[groups]
        gains = (random.random(len(groups)) < chances).astype(int) - (random.random(len(groups)) < 0.1)
        for name, units in ("grouped", groups), ("ignored", None):
            _, low, high = paired_difference(*pair_from(gains), units)
            covered[name].append(low <= 0.15 <= high)
    assert np.mean(covered["grouped"]) >= 0.935 > 0.8 > np.mean(covered["ignored"])


def test_is_bonett_and_prices_interval():
    first, second = (20 + 1) / 102, (5 + 1) / 102
    reach = 1.959964 * np.sqrt((first + second - (first - second) ** 2) / 102)
    found = paired_difference(*pair_from(np.repeat([1, -1, 0], [20, 5, 75])))
    assert found == pytest.approx((0.15, first - second - reach, first - second + reach))


def test_agreeing_on_a_few_rows_proves_nothing():
    assert judge(paired_difference(np.ones(30, bool), np.ones(30, bool)), 0.005) == "inconclusive"
    assert judge(paired_difference(np.ones(3000, bool), np.ones(3000, bool)), 0.005) == "as good"


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.001, 0.02, "better"),
        (-0.004, -0.001, "as good"),
        (-0.02, -0.006, "worse"),
        (-0.02, -0.001, "inconclusive"),
    ],
)
def test_verdicts(low, high, verdict):
    assert judge(Difference((low + high) / 2, low, high), 0.005) == verdict
