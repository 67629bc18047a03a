"""Fits with many centres of many columns, which absorb rows in batches."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin

import fewer
from fewer.kmeans.absorb import absorb
from fewer.kmeans.batches import BatchFit
from fewer.kmeans.search import EFFORTS
from fewer.kmeans.ward import ward
from fewer.rows.dense import DenseRows
from fewer.rows.dense_lens import Lens
from fewer.rows.dense_pricer import Clusters, joined

K = 80
LENSES = {"plain": Lens(np.eye(70, 0)), "narrow": Lens(np.eye(70, 16)), "float32": Lens(np.eye(70, 0), False)}


def planted(n_rows=6000, n_columns=64, n_groups=K, noise=0.3):
    """Groups whose sizes differ tenfold and more, sorted as a file might be."""
    random = np.random.default_rng(0)
    truth = np.sort((n_groups * random.random(n_rows) ** 2).astype(int))
    centers = random.standard_normal((n_groups, n_columns))
    return (centers[truth] + noise * random.standard_normal((n_rows, n_columns))).astype(np.float32), truth


@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_unequal_groups_are_found(effort, metric):
    X, truth = planted()
    for seed in range(8):
        labels = fewer.KMeans(K, effort=effort, metric=metric, random_state=seed).fit_predict(X)
        assert adjusted_rand_score(truth, labels) == 1


@pytest.mark.parametrize("noise", [1.5, 100])
def test_the_fast_effort_ends_below_converged_lloyd(noise):
    X, _ = planted(n_groups=120, noise=noise)
    theirs = cluster.KMeans(K, init="random", n_init=1, random_state=0).fit(X)
    assert fewer.KMeans(K, effort="fast").fit(X).inertia_ < theirs.inertia_


def test_the_fast_effort_ends_below_lloyd_with_far_more_groups_than_clusters():
    X, _ = planted(20_000, 256, 1500, noise=1)
    theirs = cluster.KMeans(100, init="random", max_iter=25, n_init=1, random_state=0).fit(X)
    assert fewer.KMeans(100, effort="fast").fit(X).inertia_ < 0.99 * theirs.inertia_


def fitted_in_batches(lens):
    """Weighted rows of 70 columns, all placed in 210 clusters."""
    random = np.random.default_rng(0)
    X = planted(900, 70, noise=1)[0] * np.arange(1, 71, dtype=np.float32) ** -1 + 50
    rows, order = DenseRows(X, 0.5 + random.random(900)), random.permutation(900).astype(np.uint32)
    fit = BatchFit(rows, order[:200])
    fit.look_through(LENSES[lens])
    fit.place(order[200:], random, births=10)
    return X, fit


def assert_follows_labels(X, fit):
    shares = (fit.ledger.labels == np.arange(len(fit.clusters.sizes))[:, None]) * fit.ledger.weights
    np.testing.assert_allclose(fit.clusters.sizes, shares.sum(axis=1))
    means = shares @ X / fit.clusters.sizes[:, None]
    np.testing.assert_allclose(fit.pricer.centers(fit.clusters), means, rtol=1e-6)


@pytest.mark.parametrize("lens", LENSES)
def test_means_and_sizes_follow_moves_and_merges(lens):
    X, fit = fitted_in_batches(lens)
    assert_follows_labels(X, fit)
    for count, fresh in ((210, False), (150, True), (40, False)):
        fit.n_clusters = count
        fit.merge()
        assert fit.revisit(np.arange(900, dtype=np.uint32), fresh) > 0
        assert len(np.unique(fit.ledger.labels)) == count
        assert_follows_labels(X, fit)


@pytest.mark.parametrize("lens", LENSES)
def test_prices_are_what_a_move_adds_to_the_inertia(lens):
    X, fit = fitted_in_batches(lens)
    sizes, every = 2 + 5 * np.random.default_rng(0).random(210), np.arange(900, dtype=np.uint32)
    squares = ((X[:, None] - fit.pricer.centers(fit.clusters)) ** 2).sum(axis=2) * fit.rows.unit_scale**2
    for guessed_weight in (1.0, None):
        bids = fit.pricer.bid(every, fit.ledger, Clusters(fit.clusters.means, sizes), guessed_weight)
        signs = np.where(bids.sources[:, None] == np.arange(210), -1, 1)
        expected = squares * sizes / (sizes + signs * fit.ledger.weights[:, None])
        np.testing.assert_allclose(bids.costs, expected[every, bids.targets], rtol=1e-4, atol=1e-8)
        np.testing.assert_allclose(bids.savings, expected[every, bids.sources], rtol=1e-4, atol=1e-8)
        assert bids.costs.sum() < 1.01 * expected.min(axis=1).sum()


@pytest.mark.parametrize(("gap", "lenses"), [(0, [True]), (100, [False]), (1e5, None)])
def test_tight_groups_take_float32_or_else_the_exact_search(gap, lenses):
    X, truth = planted()
    X = X + np.float32(gap) * (truth[:, None] % 2)
    found = absorb(DenseRows(X), K, EFFORTS["fast"], np.random.default_rng(0))
    assert (found and [lens.rounds for lens in found.lenses]) == lenses
    assert adjusted_rand_score(truth, fewer.KMeans(K).fit_predict(X)) == 1


@pytest.mark.parametrize("effort", ["fast", "normal"])
def test_far_rows_that_the_sample_missed_get_centres(effort):
    X, truth = planted(200_000, noise=0.1)
    X[[5, 77_777, 77_778], 0], truth[[5, 77_777, 77_778]] = (1e4, -1e4, -1e4), (K, K + 1, K + 1)
    assert adjusted_rand_score(truth, fewer.KMeans(K + 2, effort=effort).fit_predict(X)) == 1


@pytest.mark.parametrize("n_columns", [1, 2, 3])
def test_many_centres_of_few_columns_end_below_lloyd(n_columns):
    X = np.random.default_rng(0).standard_normal((12_000, n_columns))
    theirs = cluster.KMeans(400, random_state=0).fit(X)
    assert fewer.KMeans(400).fit(X).inertia_ < theirs.inertia_


@pytest.mark.parametrize("size", [1e3, 1e18, 1e30])
def test_huge_rows_get_centres_and_spoil_no_other(size):
    X, truth = planted()
    X[[7, 4001], [0, 9]], truth[[7, 4001]] = size, (K, K + 1)
    assert adjusted_rand_score(truth, fewer.KMeans(K + 2).fit_predict(X)) == 1


@pytest.mark.parametrize(("dtype", "size"), [("f4", 1e-25), ("f4", 1e25), ("f8", 1e-120), ("f8", 1e120)])
def test_directions_are_found_at_any_scale(dtype, size):
    X, truth = planted(16_000, 64, 250)
    X[3, 5], truth[3] = 1e9, 250
    assert (
        adjusted_rand_score(truth, fewer.KMeans(251).fit_predict((X * np.float64(size)).astype(dtype))) == 1
    )


def test_rows_without_weight_are_ignored():
    X, truth = planted()
    weights = np.exp(np.random.default_rng(0).standard_normal(len(X))) * (truth % 10 > 0)
    labels = fewer.KMeans(K - K // 10).fit(X, sample_weight=weights).labels_
    assert adjusted_rand_score(truth[weights > 0], labels[weights > 0]) == 1


@pytest.mark.parametrize("weight", [1e-290, 1e290])
def test_the_unit_of_the_weights_does_not_matter(weight):
    X, truth = planted()
    centers = absorb(
        DenseRows(X, np.full(len(X), weight)), K, EFFORTS["normal"], np.random.default_rng(0)
    ).centers
    assert adjusted_rand_score(truth, pairwise_distances_argmin(X, centers)) == 1


def test_a_few_heavy_rows_leave_too_small_a_sample():
    X, _ = planted(20_000, 200, 24)
    weights = np.where(np.arange(len(X)) % 2000, 1e-9, 1)
    model = fewer.KMeans(24).fit(X, sample_weight=weights)
    assert len(model.cluster_centers_) == 24
    assert model.inertia_ < 1e-2  # the ten heavy rows have centres of their own


def test_small_clusters_of_noise_do_not_draw_herds():
    X = np.random.default_rng(0).standard_normal((2000, 400))
    model = fewer.KMeans(200).fit(X)
    assert np.bincount(model.labels_).max() < 40
    assert model.inertia_ < 0.98 * cluster.KMeans(200, random_state=0).fit(X).inertia_


@pytest.mark.parametrize("distinct", [1, 30, K])
def test_repeated_rows_are_fitted_exactly(distinct):
    X, truth = planted(n_groups=distinct, noise=0)
    with pytest.warns(ConvergenceWarning):
        model = fewer.KMeans(K + 1).fit(X)
    assert (model.inertia_, adjusted_rand_score(truth, model.labels_)) == (0, 1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("count", [K, 700])
def test_a_value_that_is_not_finite_is_named(value, metric, count):
    X, _ = planted()
    for row in (0, 17, 5999, *range(100, 6000, 500)):
        spoilt = X.copy()
        spoilt[row, 40] = value
        with pytest.raises(fewer.InputError, match=f"(NaN|infinity) at row {row}, column 40"):
            fewer.KMeans(count, metric=metric).fit(spoilt)


def test_guesses_along_leading_directions_give_the_same_bits_on_any_thread_count():
    X, fits = planted(14_000, 128, 2000, noise=1)[0] / np.arange(1, 129, dtype=np.float32), []
    for count in (1, 3):
        with fewer.threads(count):
            fits.append(fewer.KMeans(1500, effort="fast").fit(X))
    assert np.array_equal(fits[0].cluster_centers_, fits[1].cluster_centers_)
    exact = pairwise_distances_argmin(X.astype(float), fits[0].cluster_centers_.astype(float))
    assert np.array_equal(fits[0].labels_, exact)


def joined_in_the_kernel(points, sizes, count):
    clusters = Clusters(np.pad(points, ((0, 0), (0, -points.shape[1] % 16))).astype(np.float32), sizes)
    (means, sizes), homes = joined(clusters, count, Lens(np.empty((points.shape[1], 0))))
    return means[:, : points.shape[1]], sizes, homes


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [1, 5, 17])
def test_merging_is_wards_linkage(seed, count):
    points = np.random.default_rng(seed).standard_normal((20, 3))
    means, sizes, homes = ward(points.copy(), np.ones(20), count)
    assert adjusted_rand_score(homes, hierarchy.fcluster(hierarchy.ward(points), count, "maxclust")) == 1
    np.testing.assert_allclose(means, [points[homes == home].mean(axis=0) for home in range(count)])
    np.testing.assert_array_equal(sizes, np.bincount(homes))


@pytest.mark.parametrize("merge", [ward, joined_in_the_kernel])
def test_merging_looks_again_before_it_joins_far_clusters(merge):
    """Each of 20 places has two knots whose members offer only each other. 20 more have one point."""
    random = np.random.default_rng(0)
    truth = np.r_[np.arange(20).repeat(8), 20:40]
    points = 100 * random.standard_normal((40, 5))[truth] + 0.01 * random.standard_normal((180, 5))
    points[:, 0] += np.arange(180) // 4 % 2
    assert adjusted_rand_score(truth, merge(points, np.ones(180), 40)[2]) == 1


@pytest.mark.parametrize("count", [100, 300, 599])
def test_merging_near_clusters_only_costs_little_more_than_wards_linkage(count):
    points = np.random.default_rng(count).standard_normal((600, 10))
    means, _, homes = joined_in_the_kernel(points, np.ones(600), count)
    exact = (hierarchy.ward(points)[: 600 - count, 2] ** 2).sum() / 2
    assert ((points - means[homes]) ** 2).sum() == pytest.approx(exact, rel=0.02)


def test_no_cluster_is_left_to_be_emptied_by_the_exact_pass():
    """Early rows whose group has no cluster yet gather in a few, which their old rivals cannot break up."""
    X, _ = planted(3000, 64, 200)
    fit = BatchFit(DenseRows(X), np.arange(0, 3000, 15, dtype=np.uint32))
    strays = np.arange(1, 3000, 15, dtype=np.uint32)
    bids = fit.pricer.bid(strays, fit.ledger, fit.clusters, 1.0)
    fit.ledger.lists[strays] = bids.targets[:] = 0
    fit.pricer.move(strays, bids, fit.ledger, fit.clusters)
    fit.revisit(strays, fresh=False)
    assert fit.clusters.sizes[0] == 201
    fit.dissolve()
    assert fit.clusters.sizes[0] < 60
