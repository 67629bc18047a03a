import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin

import fewer


def mean_inertia(kind, X, k):
    return np.mean([kind(k, random_state=seed).fit(X).inertia_ for seed in range(5)])


def few_wide_rows(n_rows=100, n_columns=3000):
    random = np.random.default_rng(1)
    groups = 2 * random.standard_normal((30, n_columns))[(30 * random.random(n_rows) ** 2).astype(int)]
    return (groups + random.standard_normal(groups.shape)) * np.arange(1, n_columns + 1) ** -0.5


def test_each_of_some_huge_rows_gets_a_centre_though_one_dwarfs_the_rest():
    X = np.random.default_rng(0).standard_normal((40_000, 8))
    X[np.arange(8) * 4999, np.arange(8)] = [1e8, 1e6, 3000, 2500, 2000, 1500, 1200, 1000]
    for seed in range(5):
        assert fewer.KMeans(9, random_state=seed).fit(X).inertia_ < 1.02 * X.size


@pytest.mark.parametrize(
    ("X", "k"), [(np.random.default_rng(20_005).standard_t(1.5, (20_000, 5)), 5), (few_wide_rows(), 4)]
)
def test_inertia_is_below_scikit_learns(X, k):
    assert mean_inertia(fewer.KMeans, X, k) < mean_inertia(cluster.KMeans, X, k)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("distinct", [1, 2, 3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_wide_rows_that_repeat_are_fitted_exactly(form, distinct, metric):
    X = sparse.random_array((distinct, 2000), density=0.02, rng=0).toarray()[np.arange(150) % distinct]
    model = fewer.KMeans(3, metric=metric).fit(form(X))
    assert model.inertia_ < 1e-20
    assert len(set(model.labels_)) == distinct


def test_wide_rows_with_weights_give_the_same_bits_on_any_thread_count():
    X, weights, fits = few_wide_rows(200, 5000), np.arange(200) % 3, []
    for count in (1, 3):
        with fewer.threads(count):
            fits.append(fewer.KMeans(6).fit(X, sample_weight=weights))
    assert np.array_equal(fits[0].cluster_centers_, fits[1].cluster_centers_)
    assert np.array_equal(fits[0].labels_, pairwise_distances_argmin(X, fits[0].cluster_centers_))


def test_a_nan_in_wide_rows_is_named():
    X = few_wide_rows()
    X[41, 2500] = np.nan
    with pytest.raises(fewer.InputError, match="row 41, column 2500"):
        fewer.KMeans(4).fit(X)


def test_topics_are_found_in_fewer_documents_than_words():
    random, topics = np.random.default_rng(0), np.arange(600) % 6
    words = np.hstack(
        [
            100 * topics[:, None] + random.integers(100, size=(600, 15)),
            random.integers(20_000, size=(600, 15)),
        ]
    )
    X = sparse.csr_array((np.ones(words.size), (np.arange(600).repeat(30), words.ravel())), (600, 20_000))
    assert adjusted_rand_score(topics, fewer.KMeans(6).fit_predict(X)) > 0.98


@pytest.mark.parametrize(
    ("dtype", "metric"), [(np.uint8, "cosine"), (np.float16, "euclidean"), (np.float16, "cosine")]
)
def test_narrow_types_are_fitted_as_their_float32_copy_without_making_it(dtype, metric):
    X = np.random.default_rng(0).integers(256, size=(100_000, 128)).astype(dtype)
    expected = fewer.KMeans(3, metric=metric, effort="fast").fit(X.astype(np.float32))
    model = fewer.KMeans(3, metric=metric, effort="fast").fit(X)
    tracemalloc.start()
    with fewer.threads(2):
        labels = model.fit(X).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size
    assert np.array_equal(labels, model.labels_)
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_empty_columns_change_nothing(metric):
    X = sparse.random_array((300, 40), density=0.3, rng=0, format="csr")
    spread = sparse.csr_array((X.data, 1000 * X.indices, X.indptr), (300, 40_000))
    narrow, wide = (fewer.KMeans(5, metric=metric).fit(rows) for rows in (X, spread))
    assert np.array_equal(wide.cluster_centers_[:, ::1000], narrow.cluster_centers_)
    assert np.count_nonzero(wide.cluster_centers_) == np.count_nonzero(narrow.cluster_centers_)
    assert np.array_equal(wide.predict(spread), narrow.labels_)


def test_a_tiny_fit_gives_far_rows_their_own_centres():
    X = np.random.default_rng(68).standard_t(1.5, (63, 5))
    best = cluster.KMeans(4, n_init=50, random_state=0).fit(X).inertia_
    assert max(fewer.KMeans(4, random_state=seed).fit(X).inertia_ for seed in range(20)) < 1.2 * best


@pytest.mark.filterwarnings("error")
def test_one_cluster_at_the_best_effort_is_the_weighted_mean():
    X, weights = np.random.default_rng(0).standard_normal((20, 3)), np.arange(20) % 3
    model = fewer.KMeans(1, effort="best").fit(X, sample_weight=weights)
    np.testing.assert_allclose(model.cluster_centers_[0], np.average(X, axis=0, weights=weights))


@pytest.mark.parametrize("n_columns", [1, 5])
def test_fewer_directions_than_clusters_end_in_a_few_steps(n_columns):
    random = np.random.default_rng(0)
    X = random.standard_normal((3, n_columns))[np.arange(3000) % 3] * random.uniform(1, 9, (3000, 1))
    with pytest.warns(ConvergenceWarning):
        model = fewer.KMeans(100, metric="cosine").fit(X)
    assert model.n_iter_ < 10
    assert model.inertia_ < 1e-20


@pytest.mark.parametrize("far", [1e5, 99_999_999, 1e13])
@pytest.mark.parametrize(("n_far", "n_columns"), [(1, 3), (1, 30), (200, 3)])
def test_distances_keep_their_digits_beside_far_rows(far, n_far, n_columns):
    X = np.random.default_rng(0).standard_normal((400, n_columns))
    X[:n_far, 0] += far
    model = fewer.KMeans(6).fit(X)
    direct = np.linalg.norm(X[:, None] - model.cluster_centers_, axis=2)
    np.testing.assert_allclose(model.transform(X), direct, rtol=1e-7)
