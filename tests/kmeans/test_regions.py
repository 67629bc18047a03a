"""With very many centres, a row is compared only with those near its region."""

import numpy as np
import pytest
from scipy.spatial import KDTree

import fewer
from fewer.kmeans import dividing
from fewer.kmeans.batches import BatchFit
from fewer.rows.dense import DenseRows
from fewer.rows.dense_regions import Regions

K = 1200


def noise(n_columns):
    return np.random.default_rng(0).standard_normal((40_000, n_columns), np.float32)


@pytest.fixture
def found(monkeypatch):
    """The regions of each fit so far."""
    kept, find = [], dividing.regions
    monkeypatch.setattr(dividing, "regions", lambda *given: kept.append(find(*given)) or kept[-1])
    return kept


@pytest.mark.parametrize("skewed", [False, True])
def test_regions_cost_little_inertia_and_no_exactness(found, monkeypatch, skewed):
    X = np.exp(noise(4) / 2) if skewed else noise(5)
    models = [fewer.KMeans(K, effort="fast", random_state=seed).fit(X) for seed in range(4)]
    assert np.array_equal(models[0].labels_, KDTree(models[0].cluster_centers_).query(X)[1])
    inertia = sum(model.inertia_ for model in models)
    monkeypatch.setattr(dividing, "FEWEST_REGIONS", 1000)
    assert inertia < 1.005 * sum(model.fit(X).inertia_ for model in models)
    assert [regions is not None for regions in found] == [True] * 4 + [False] * 4


def test_rows_with_no_neighbourhoods_get_no_regions(found):
    fewer.KMeans(K, effort="fast").fit(noise(60))
    assert found == [None]


def test_regions_give_the_same_bits_on_any_thread_count(found):
    X, centers = noise(6), []
    for count in (1, 3):
        with fewer.threads(count):
            centers.append(fewer.KMeans(K, effort="fast").fit(X).cluster_centers_)
    assert all(found)
    assert np.array_equal(*centers)


def test_far_rows_get_centres_whatever_their_region(found):
    X, far = noise(4), [11, 20_000, 39_999]
    X[far, [0, 1, 2]] = 50, -300, 1e4
    model = fewer.KMeans(K, effort="fast").fit(X)
    assert found[0]
    np.testing.assert_allclose(model.cluster_centers_[model.labels_[far]], X[far], atol=1e-3)


def test_rows_are_put_in_order_of_region_stably():
    random = np.random.default_rng(0)
    labels, positions = random.integers(256, size=5000, dtype=np.uint8), random.permutation(5000)[:3000]
    ordered = Regions(labels, np.empty((256, 2)), 0).in_order(positions.astype(np.uint32))
    assert np.array_equal(ordered, positions[labels[positions].argsort(kind="stable")])


def test_each_mean_is_near_its_own_region_and_each_region_has_a_mean():
    middles = np.float32([[0], [10], [20], [1000]])
    marks = Regions(np.empty(0), middles, 0).marks(np.float32([[-500], [1], [9], [21]]))
    assert marks[3].sum() == 1
    assert marks[:3].tolist() == [[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


def test_only_marked_clusters_are_guessed():
    X, rest = noise(8)[:1280], np.arange(256, 1280, dtype=np.uint32)
    fit, regions = BatchFit(DenseRows(X), np.arange(256, dtype=np.uint32)), np.arange(1280) // 128
    marks = np.random.default_rng(0).random((10, 256)) < 0.2
    nearby = regions.astype(np.uint8), marks.view(np.uint8)
    bids = fit.pricer.bid(rest, fit.ledger, fit.clusters, 1, nearby)
    squares = np.where(marks[regions[rest]], ((X[rest, None] - X[:256]) ** 2).sum(axis=2), np.inf)
    assert np.mean(bids.targets == squares.argmin(axis=1)) > 0.99
