import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fewer.study.split import Folds, set_aside


@given(st.lists(st.integers(1, 60), min_size=1, max_size=6), st.floats(0.05, 0.9), st.integers(0, 9))
def test_each_class_gives_its_share_and_keeps_a_row(sizes, share, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    held = np.bincount(labels, set_aside(labels, None, share, seed))
    assert np.all(held < sizes)
    assert np.all(np.abs(held - share * np.array(sizes)) < 2)


@given(st.integers(0, 99))
def test_groups_stay_whole(seed):
    random = np.random.default_rng(seed)
    groups, labels = random.integers(0, 30, 300), random.integers(0, 3, 300)
    folds = Folds.of(labels, groups, seed)
    for mask in [set_aside(labels, groups, 0.2, seed), *folds.held]:
        assert mask.any() and not set(groups[mask]) & set(groups[~mask])
    assert np.all(np.sum(folds.held, axis=0) == 1)


def test_more_rows_need_fewer_folds():
    plans = [Folds.of(np.arange(n_rows) % 2, None, 0) for n_rows in (100, 15_000, 56_000)]
    assert [(len(plan.held), plan.n_rows, plan.refit) for plan in plans] == [
        (5, 100, True),
        (2, 6000, True),
        (1, 7000, False),
    ]
