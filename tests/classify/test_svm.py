import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

import fewer
from fewer.classify import svm as solver


def worst_violation(model, X, y, costs):
    """The optimality gap of a two-class fit, from a kernel in float64."""
    signs, duals = np.where(y == model.classes_[1], 1.0, -1.0), np.zeros(len(y))
    duals[model.support_] = model.dual_coef_[0]
    assert abs(duals.sum()) < 1e-9 * costs.max() * len(y)
    assert np.all((signs * duals >= 0) & (signs * duals <= costs))
    slopes = signs - rbf_kernel(X, X[model.support_], model.result_.gamma) @ model.dual_coef_[0]
    return (
        slopes[duals < np.maximum(signs * costs, 0)].max()
        - slopes[duals > np.minimum(signs * costs, 0)].min()
    )


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((1500, 4, 2), {}),
        ((1500, 10, 4), {"C": 10, "gamma": "auto", "decision_function_shape": "ovo"}),
        ((1500, 80, 3), {"class_weight": {0: 3, 1: 1, 2: 0.5}}),
        ((600, 5, 3), {"class_weight": "balanced", "gamma": 0.5, "tol": 1e-5}),
    ],
)
def test_agrees_with_scikit_learn(problem, shape, options):
    X, y, test_X, _ = problem(*shape)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    ours, theirs = (kind(**options).fit(X, y, sample_weight=weights) for kind in (fewer.SVC, svm.SVC))
    assert np.mean(ours.predict(test_X) == theirs.predict(test_X)) >= 0.998
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=5e-3)
    np.testing.assert_allclose(ours.n_support_, theirs.n_support_, atol=5)
    gaps = np.abs(ours.decision_function(test_X) - theirs.decision_function(test_X))
    assert np.quantile(gaps, 0.995) < 5e-3  # a vote can flip right on a boundary


@pytest.mark.parametrize("shape", [(9000, 4, 2), (2500, 70, 2)], ids=["nested", "cached"])
def test_meets_the_tolerance_on_every_row(problem, shape):
    X, y, _, _ = problem(*shape)
    assert worst_violation(fewer.SVC(C=3).fit(X, y), X, y, np.full(len(y), 3.0)) < 1.1e-3


@given(st.integers(0, 99), st.integers(4, 150), st.integers(1, 9), st.sampled_from([0.01, 1, 100]))
def test_meets_the_tolerance_with_ties_and_duplicates(seed, n_rows, n_columns, C):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, 3, (n_rows, n_columns)).astype(float), np.arange(n_rows) % 2
    weights = np.append([1, 1], random.integers(0, 3, n_rows - 2))
    assert worst_violation(fewer.SVC(C=C).fit(X, y, weights), X, y, C * weights) < 1.5e-3


def test_the_size_of_the_cache_changes_nothing(problem):
    X, y, _, _ = problem(2500, 70, 2)
    np.testing.assert_array_equal(
        fewer.SVC(cache_size=0.1).fit(X, y).dual_coef_, fewer.SVC().fit(X, y).dual_coef_
    )


def test_far_clusters_under_a_narrow_kernel(problem):
    X, y, test_X, _ = problem(500, 3, 2)
    X, test_X = (rows + 1e4 * (np.arange(len(rows)) % 2)[:, None] for rows in (X, test_X))
    ours, theirs = (kind(gamma=0.5).fit(X, y).decision_function(test_X) for kind in (fewer.SVC, svm.SVC))
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_new_rows_may_vary_where_the_training_rows_did_not(problem):
    X, y, test_X, _ = problem(300, 4, 2)
    X = X * [1, 1, 1, 0] + 7
    ours, theirs = (kind().fit(X, y).decision_function(test_X + 7) for kind in (fewer.SVC, svm.SVC))
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_a_class_with_no_weight_is_never_predicted(problem):
    X, y, test_X, _ = problem(300, 5, 3)
    assert set(fewer.SVC().fit(X, y, y != 1).predict(test_X)) == {0, 2}


def test_ctrl_c_stops_the_other_threads_too(problem, monkeypatch):
    X, y, _, _ = problem(300, 5, 4)
    solvers, interrupted = [], threading.Event()

    def interrupt_the_caller(self, *arguments):
        solvers.append(self)
        if threading.current_thread() is threading.main_thread():
            interrupted.set()
            raise KeyboardInterrupt
        interrupted.wait(5)

    monkeypatch.setattr(solver._Solver, "_solve_densely", interrupt_the_caller)
    with fewer.threads(2), pytest.raises(KeyboardInterrupt):
        fewer.SVC().fit(X, y)
    assert all(each.abandoned.is_set() for each in solvers)
