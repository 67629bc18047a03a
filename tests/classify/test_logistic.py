import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import fewer
from fewer.classify import precondition

pytestmark = pytest.mark.filterwarnings("error:::fewer", "error:Logistic regression did not")


def objective(model, X, y, C):
    logits = X @ model.coef_.T + model.intercept_
    logits = np.hstack([0 * logits, logits]) if logits.shape[1] == 1 else logits
    return (logsumexp(logits, axis=1) - logits[np.arange(len(y)), y]).sum() + (model.coef_**2).sum() / (2 * C)


def exact(**options):
    return linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10, **options)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((3000, 7, 2), {}),
        ((3000, 20, 5), {"alpha": 0.01}),
        ((500, 9, 3), {"alpha": 100, "class_weight": "balanced"}),
        ((500, 4, 3), {"fit_intercept": False, "class_weight": {0: 2, 1: 1, 2: 0.3}}),
        ((500, 8, 2), {"alpha": 0}),
        ((40, 120, 3), {}),
    ],
)
def test_finds_the_optimum_that_newtons_method_does(problem, shape, options):
    X, y, test_X, _ = problem(*shape)
    weights = np.random.default_rng(0).uniform(0, 5, len(y))
    ours, theirs = (
        model.fit(X + 1, y, weights) for model in (fewer.LogisticRegression(**options), exact(**options))
    )
    np.testing.assert_allclose(ours.predict_proba(test_X + 1), theirs.predict_proba(test_X + 1), atol=2e-3)
    if shape[1] < 10:  # with more, some columns are redundant, and the objective hardly fixes their shares
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=2e-3)


@given(st.integers(0, 99), st.integers(2, 4), st.integers(1, 6), st.sampled_from([1e-3, 1, 1e3]))
def test_no_higher_than_newtons_method_on_small_tables(seed, n_classes, n_columns, C):
    random = np.random.default_rng(seed)
    y = np.arange(random.integers(n_classes, 90)) % n_classes
    X = random.normal(size=(len(y), n_columns)) + y[:, None] * random.integers(0, 4)
    ours, theirs = (
        objective(model.fit(X, y), X, y, C) for model in (fewer.LogisticRegression(C=C), exact(alpha=1 / C))
    )
    assert ours <= theirs * (1 + 1e-5)


def test_units_and_offsets_do_not_slow_it(problem):
    X, y, _, _ = problem(2000, 8, 3)
    plain = fewer.LogisticRegression(C=np.inf).fit(X, y)
    odd_X = (X + 1e5) * 10.0 ** np.arange(-8, 8, 2)
    odd = fewer.LogisticRegression(C=np.inf).fit(odd_X, y)
    assert odd.n_iter_[0] < 25
    np.testing.assert_allclose(odd.predict_proba(odd_X), plain.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("room", [1, 300], ids=["diagonal", "one block"])
def test_cheaper_preconditioners_reach_the_optimum(problem, monkeypatch, room):
    X, y, _, _ = problem(1000, 12, 3)
    monkeypatch.setattr(precondition, "MOST_BLOCK_VALUES", room)
    ours, theirs = (objective(model.fit(X, y), X, y, 1) for model in (fewer.LogisticRegression(), exact()))
    assert ours <= theirs * (1 + 1e-5)


def test_a_warm_start_needs_fewer_iterations(problem):
    X, y, _, _ = problem(1000, 12, 3)
    model = fewer.LogisticRegression(warm_start=True).fit(X + 3, y)
    cold, coefficients = model.n_iter_[0], model.coef_
    assert model.fit(X + 3, y).n_iter_[0] < cold / 2
    np.testing.assert_allclose(model.coef_, coefficients, atol=1e-3)


def test_says_when_it_has_not_converged(problem):
    X, y, _, _ = problem(1000, 12, 3)
    with pytest.warns(ConvergenceWarning, match="2 iterations"):
        fewer.LogisticRegression(max_iter=2).fit(X, y)


def test_converges_on_raw_pixels_with_a_weak_penalty(data):
    with np.load(data / "mnist.npz") as mnist:
        X, y = mnist["X"][::14].reshape(-1, 28, 28)[:, ::2, ::2].reshape(-1, 196), mnist["y"][::14]
    ours = fewer.LogisticRegression(C=100).fit(X, y)
    with pytest.warns(ConvergenceWarning):
        theirs = linear_model.LogisticRegression(alpha=0.01, solver="lbfgs", max_iter=300).fit(X, y)
    assert objective(ours, X, y, 100) < objective(theirs, X, y, 100)
