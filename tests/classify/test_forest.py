import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble, tree

import fewer
from fewer.classify import forest


def one_tree(**options):
    return fewer.RandomForestClassifier(1, bootstrap=False, max_features=None, **options)


def gini(model, X, y, weights):
    """The weighted impurity of the leaves, which is the Brier score of the training rows."""
    return weights @ ((model.predict_proba(X) - (y[:, None] == model.classes_)) ** 2).sum(axis=1)


@pytest.mark.parametrize(
    "options",
    [{}, {"criterion": "entropy"}, {"min_samples_leaf": 20}, {"max_depth": 4, "class_weight": "balanced"}],
)
def test_as_accurate_as_scikit_learn(problem, options):
    X, y, test_X, test_y = problem(1000, 12, 3)
    kinds = fewer.RandomForestClassifier, ensemble.RandomForestClassifier
    ours, theirs = (kind(150, random_state=0, **options).fit(X, y) for kind in kinds)
    assert ours.score(test_X, test_y) > theirs.score(test_X, test_y) - 0.02
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.035)


@given(
    st.integers(0, 99),
    st.integers(4, 1500),
    st.integers(2, 6),
    st.integers(1, 12),
    st.sampled_from([2, 5, 100]),
)
def test_a_stump_is_the_best_one(seed, n_rows, n_classes, least, levels):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, levels, (n_rows, 3)) / 7, random.integers(0, n_classes, n_rows)
    weights, options = random.uniform(0.1, 1, n_rows), {"max_depth": 1, "min_samples_leaf": least}
    ours, theirs = (
        model.fit(X, y, weights)
        for model in (one_tree(**options), tree.DecisionTreeClassifier(random_state=0, **options))
    )
    assert gini(ours, X, y, weights) == pytest.approx(gini(theirs, X, y, weights), rel=1e-5, abs=1e-9)


@pytest.mark.parametrize(
    "options",
    [{"criterion": "entropy", "max_depth": 2}, {"min_impurity_decrease": 0.01}, {"min_samples_split": 0.3}],
)
def test_a_whole_tree_matches_scikit_learns(problem, options):
    X, y, test_X, _ = problem(800, 5, 3)
    ours, theirs = (
        model.fit(X.round(), y)
        for model in (one_tree(**options), tree.DecisionTreeClassifier(random_state=0, **options))
    )
    np.testing.assert_allclose(ours.predict_proba(test_X), theirs.predict_proba(test_X), atol=1e-6)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-4)


def test_cuts_are_finer_than_one_histogram():
    X = np.random.default_rng(0).lognormal(0, 3, (20_000, 1)).astype(np.float32)
    y = np.isin(X[:, 0].argsort().argsort(), [7, 12_345, 19_998])
    np.testing.assert_array_equal(one_tree().fit(X, y).predict(X), y)


def test_more_distinct_values_than_ranks(monkeypatch):
    monkeypatch.setattr(forest, "MOST_RANKS", 300)
    X = np.arange(1000.0)[:, None] / 3
    np.testing.assert_array_equal(
        one_tree().fit(X, X[:, 0] >= 200).predict([[199.8], [199.9]]), [False, True]
    )


def test_neighbouring_floats_are_told_apart():
    X = np.array([[1 + 2**-23], [1 + 2**-22]], np.float32)
    assert one_tree().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_the_out_of_bag_score_foretells_the_test_score(problem):
    X, y, test_X, test_y = problem(2000, 8, 2)
    model = fewer.RandomForestClassifier(50, oob_score=True).fit(X, y)
    assert model.oob_score_ == pytest.approx(model.score(test_X, test_y), abs=0.03)


def test_weights_and_seeds(problem):
    X, y, test_X, _ = problem(500, 6, 3)
    assert set(fewer.RandomForestClassifier(10).fit(X, y, y != 1).predict(test_X)) == {0, 2}
    first, second = (fewer.RandomForestClassifier(5, random_state=seed).fit(X, y) for seed in (1, 2))
    assert (first.predict_proba(test_X) != second.predict_proba(test_X)).any()
    stumps = fewer.RandomForestClassifier(5, class_weight="balanced_subsample", min_samples_leaf=500)
    np.testing.assert_allclose(stumps.fit(X, y == 0).predict_proba(X[:1]), 0.5, atol=1e-5)


@pytest.mark.filterwarnings("ignore:overflow")
def test_values_beyond_float32_are_refused():
    with pytest.raises(fewer.InputError, match="Column 1"):
        one_tree().fit([[0, 1], [1, 1e300]], [0, 1])


def test_a_column_of_close_times_in_nanoseconds_is_a_constant():
    y = np.arange(600) % 2
    X = np.column_stack([np.full(600, 1.7e18) + 1e6 * np.arange(600), y])
    assert fewer.RandomForestClassifier(5).fit(X, y).score(X, y) == 1
