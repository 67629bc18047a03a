"""Every solver and type against a float64 SVD, and the cases where other libraries have gone wrong."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import fewer
from fewer.pca import solvers

SHAPES = {"scatter": (3000, 40), "gram": (50, 700), "krylov": (900, 800), "large scatter": (1500, 600)}


def with_singular_values(shape, values, seed=0):
    random = np.random.default_rng(seed)
    left = random.standard_normal((shape[0], len(values)))
    left, right = (
        np.linalg.qr(left - left.mean(axis=0)).Q,
        np.linalg.qr(random.standard_normal((shape[1], len(values)))).Q,
    )
    return left * values @ right.T


def falling(shape):
    rank = min(shape[0] - 1, shape[1])
    return with_singular_values(shape, np.sqrt(shape[0]) * 30 * np.arange(1, rank + 1) ** -0.7)


def by_svd(X):
    _, values, vectors = np.linalg.svd(X - X.mean(axis=0, dtype=np.float64), full_matrices=False)
    return values**2 / (len(X) - 1), vectors


@pytest.fixture(params=SHAPES)
def solver(request, monkeypatch):
    """Tables small enough for a test never pay for Krylov, so it is given a budget or none."""
    monkeypatch.setattr(solvers, "_krylov_budget", lambda rows: 3000 * (request.param == "krylov"))
    return request.param


@pytest.mark.parametrize(
    ("dtype", "offset", "tolerance"), [("f4", 0, 1e-4), ("f4", 1e4, 1e-4), ("f8", 0, 1e-8), ("f8", 1e6, 1e-8)]
)
@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_against_an_svd(solver, dtype, offset, tolerance, wrap):
    X = (falling(SHAPES[solver]) + offset).astype(dtype)
    variances, vectors = by_svd(X)
    pca = fewer.PCA(12)
    scores = pca.fit_transform(wrap(X))
    assert pca.result_.solver == solver.split()[-1]
    np.testing.assert_allclose(pca.explained_variance_, variances[:12], rtol=tolerance)
    np.testing.assert_allclose(
        pca.explained_variance_ratio_, variances[:12] / variances.sum(), rtol=tolerance
    )
    signs = np.sign(vectors[np.arange(12), np.abs(vectors[:12]).argmax(axis=1)])[:, None]
    np.testing.assert_allclose(pca.components_, signs * vectors[:12], atol=30 * tolerance + 1e-6)
    expected = (X - X.mean(axis=0, dtype=np.float64)) @ pca.components_.T
    np.testing.assert_allclose(scores, expected, atol=10 * tolerance)
    np.testing.assert_array_equal(scores, pca.transform(wrap(X)))


def test_weights_scaling_and_row_order(solver):
    X = falling(SHAPES[solver]) * np.linspace(1, 50, SHAPES[solver][1])
    X[:, 3] = 0.1
    counts = np.random.default_rng(0).integers(3, size=len(X))
    weighted = fewer.PCA(5, scale=True).fit(X, sample_weight=counts)
    repeated = fewer.PCA(5, scale=True).fit(np.repeat(X, counts, axis=0)[::-1])
    np.testing.assert_allclose(weighted.explained_variance_, repeated.explained_variance_, rtol=1e-9)
    np.testing.assert_allclose(weighted.loadings_, repeated.loadings_, atol=1e-5)
    assert not weighted.loadings_[3].any() and np.isfinite(weighted.transform(X + 1)).all()


@pytest.mark.parametrize("shape", [(2000, 30), (31, 500), (40_000, 20)], ids=["tall", "wide", "kernels"])
def test_a_condition_number_of_1e9(shape):
    values = np.logspace(0, -9, min(shape[0] - 1, shape[1]))
    found = fewer.PCA().fit(with_singular_values(shape, values)).singular_values_
    np.testing.assert_allclose(found[: len(values)], values, rtol=1e-3)


def test_small_components_of_float32_data(solver):
    X = with_singular_values(SHAPES[solver], np.logspace(0, -5, 12)).astype(np.float32)
    np.testing.assert_allclose(fewer.PCA(12).fit(X).explained_variance_, by_svd(X)[0][:12], rtol=2e-3)


@pytest.mark.parametrize("factor", [1e-25, 1e18])
def test_the_ends_of_float32(solver, factor):
    X = (falling(SHAPES[solver]) * factor).astype(np.float32)
    np.testing.assert_allclose(fewer.PCA(3).fit(X).result_.variances, by_svd(X)[0][:3], rtol=1e-4)


def test_an_eigenvalue_repeated_more_often_than_a_block_is_long(solver):
    values = np.r_[np.full(38, 5.0), 4, 3]
    found = fewer.PCA(39).fit(with_singular_values(SHAPES[solver], values)).singular_values_
    np.testing.assert_allclose(found, values[:39])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_whitening_beyond_the_rank(solver, dtype):
    X = (with_singular_values(SHAPES[solver], [30, 20, 10]) + 5).astype(dtype)
    pca = fewer.PCA(8, whiten=True).fit(X)
    np.testing.assert_allclose(pca.transform(X).std(axis=0, ddof=1), [1] * 3 + [0] * 5, atol=1e-3)
    assert not pca.transform(np.random.default_rng(1).random(X.shape))[:, 3:].any()
    np.testing.assert_allclose(pca.components_ @ pca.components_.T, np.eye(8), atol=1e-5)
    for share in (1.0, 0.9999999999):
        assert fewer.PCA(share).fit(X).n_components_ == 3


def test_two_float32_rows_far_from_zero():
    pca = fewer.PCA().fit(np.eye(2, dtype=np.float32) + 10_000)
    np.testing.assert_allclose(pca.components_[0], np.array([1, -1]) / np.sqrt(2), rtol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("request_", [None, 1, 0.5, "auto", "mle", "parallel"])
@pytest.mark.parametrize(
    "X", [np.full((9, 3), 0.1), np.ones((1, 4)), np.arange(5.0)[:, None], np.ones((2, 6))]
)
def test_degenerate_tables(X, request_):
    pca = fewer.PCA(request_, scale=True, whiten=True).fit(X)
    np.testing.assert_allclose(pca.inverse_transform(pca.transform(X)), X, atol=1e-12)
    assert np.isfinite(pca.loadings_).all()


@pytest.mark.parametrize("request_", [4, 0.9, "kaiser"])
def test_partial_fit_equals_one_fit(request_):
    X, weights = falling((500, 20)) + 1e6, np.random.default_rng(0).random(500) * 3
    whole, parts = (
        fewer.PCA(request_, scale=True).fit(X, sample_weight=weights),
        fewer.PCA(request_, scale=True),
    )
    for batch in np.split(np.arange(500), [1, 3, 200]):
        parts.partial_fit(X[batch], sample_weight=weights[batch])
    np.testing.assert_allclose(parts.transform(X), whole.transform(X), atol=1e-7)


def test_short_batches_of_one_reused_array_equal_one_fit_whenever_it_is_read():
    X, batch, pca = falling((130, 50)), np.empty((10, 50)), fewer.PCA(3)
    for stop in range(10, 131, 10):
        batch[:] = X[stop - 10 : stop]
        pca.partial_fit(batch)
        if stop in (20, 50, 130):
            copy = pickle.loads(pickle.dumps(pca)).set_params(
                n_components=1
            )  # which applies to later batches
            np.testing.assert_allclose(copy.components_, fewer.PCA(3).fit(X[:stop]).components_, atol=1e-9)
            assert pca.n_samples_ == stop


def test_a_bad_batch_is_refused_at_once_and_changes_nothing():
    X = falling((12, 20))
    pca = fewer.PCA(2).partial_fit(X)
    with pytest.raises(ValueError, match="NaN at row 1"):
        pca.partial_fit(X * np.where(np.arange(12) == 1, np.nan, 1)[:, None])
    with pytest.raises(ValueError, match="n_components"):
        fewer.PCA(21).partial_fit(X)
    pca.mean_ = np.zeros(20)  # an assignment holds, although nothing has been solved yet
    np.testing.assert_allclose(pca.transform(X), X @ fewer.PCA(2).fit(X).components_.T, atol=1e-9)
    assert pca.partial_fit(X).fit(X[:5]).n_samples_ == 5


@pytest.mark.parametrize("n_rows", [1, 513, 5000, 40_000])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_any_number_of_rows_is_rebuilt_and_nan_is_named(n_rows, dtype):
    X = (falling((40_000, 7)) + np.arange(7)).astype(dtype)
    pca = fewer.PCA(whiten=True, scale=True).fit(X)
    scores = pca.transform(X[:n_rows])
    assert (rebuilt := pca.inverse_transform(scores)).dtype == dtype
    np.testing.assert_allclose(rebuilt, X[:n_rows], atol=1e-4)
    scores[-1, 2] = np.nan
    with pytest.raises(ValueError, match=f"NaN at row {n_rows - 1}, column 2"):
        pca.inverse_transform(scores)


def test_partial_fit_after_fit_goes_on_or_says_why_not():
    X = falling((100, 5))
    continued = fewer.PCA().fit(X[:60]).partial_fit(X[60:])
    np.testing.assert_allclose(continued.components_, fewer.PCA().fit(X).components_, atol=1e-9)
    with pytest.raises(ValueError, match="dropped components"):
        fewer.PCA(2).fit(X).partial_fit(X)


@pytest.mark.parametrize("request_", [0, 6, -1, 1.5, "knee", True])
def test_bad_counts(request_):
    with pytest.raises(ValueError, match="n_components"):
        fewer.PCA(request_).fit(np.eye(5))


def test_every_component_of_a_million_sparse_columns_is_refused_at_once():
    with pytest.raises(ValueError, match=r"would need [\d,.]+ GB"):
        fewer.PCA().fit(sparse.eye_array(10**6, format="csr"))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_tall_data_is_never_copied(dtype):
    X = np.random.default_rng(0).integers(100, 200, (400_000, 64), np.uint8).astype(dtype)
    fewer.PCA(3).fit(X[:10_000])
    tracemalloc.start()
    with fewer.threads(2):
        fewer.PCA(3).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size
