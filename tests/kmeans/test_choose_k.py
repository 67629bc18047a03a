import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_blobs

import fewer
from fewer.kmeans import describe
from fewer.rows.choose import as_rows

TRUE_K = {"s1": 15, "s2": 15, "s3": 15, "s4": 15, "a1": 20, "a2": 35, "a3": 50, "unbalance": 8}


@pytest.mark.parametrize("name", TRUE_K)
def test_finds_the_authors_k(data, name):
    assert fewer.choose_k(np.load(data / "clusters" / f"{name}.npz")["X"], range(1, 61)).best == TRUE_K[name]


@pytest.mark.parametrize("shape", [(40, 2), (1500, 1), (3000, 2), (1000, 8), (50, 300)])
@pytest.mark.parametrize("draw", ["standard_normal", "random"])
def test_says_one_without_clusters(shape, draw):
    X = getattr(np.random.default_rng(0), draw)(shape) * np.linspace(1, 3, shape[1])
    choice = fewer.choose_k(X, range(1, 61) if shape[0] > 2000 else None)
    assert choice.best == 1 < choice.best_split


@pytest.mark.parametrize(("n_rows", "n_columns", "k"), [(60, 500, 4), (600, 4, 5), (3000, 10, 37)])
def test_auto_widens_its_range(n_rows, n_columns, k):
    X, truth = make_blobs(n_rows, n_columns, centers=k, cluster_std=0.5, random_state=0)
    kmeans = fewer.KMeans("auto").fit(X)
    assert (kmeans.n_clusters_, metrics.adjusted_rand_score(truth, kmeans.labels_)) == (k, 1)


def test_criteria_are_the_usual_ones():
    X, truth = make_blobs(500, 3, centers=4, cluster_std=0.5, random_state=4)
    choice = fewer.choose_k(X, [6, 1, 4, 2])
    assert list(choice.ks) == [1, 2, 4, 6]
    assert choice.inertia[0] == pytest.approx(len(X) * X.var(axis=0).sum())
    assert choice.calinski_harabasz[2] == pytest.approx(metrics.calinski_harabasz_score(X, truth))
    assert choice.silhouette[2] == pytest.approx(metrics.silhouette_score(X, truth), abs=1e-5)
    assert choice.ks[choice.bic.argmin()] == choice.best == 4


@pytest.mark.parametrize(
    ("X", "best"),
    [(np.ones((30, 2)), 1), (np.eye(3).repeat(40, axis=0), 3), (np.eye(2), 1), (np.ones((1, 2)), 1)],
)
def test_degenerate_tables(X, best):
    assert fewer.choose_k(X).best == best


@pytest.mark.parametrize("ks", [[], [0, 1], [2.5], range(1, 99), 5])
def test_bad_ranges(ks):
    with pytest.raises(ValueError, match="k"):
        fewer.choose_k(np.eye(20), ks)


def test_descriptions_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    X, a, b = random.random((200, 3)), random.integers(4, size=200), random.integers(6, size=200)
    a[0], b[:99] = 9, a[:99]
    assert describe.adjusted_rand(a, b) == pytest.approx(metrics.adjusted_rand_score(a, b))
    np.testing.assert_allclose(describe.silhouettes(X, a), metrics.silhouette_samples(X, a), atol=1e-5)


def test_real_clusters_are_stabler_than_cuts_of_a_cloud():
    blobs, cloud = make_blobs(600, 4, random_state=0)[0], np.random.default_rng(0).standard_normal((600, 4))
    found = [describe.stability(as_rows(X), fewer.KMeans(3).fit(X).result_) for X in (blobs, cloud)]
    assert found[0] > 0.95 > 0.7 > found[1]
