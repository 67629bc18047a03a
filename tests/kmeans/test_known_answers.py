import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances

import fewer

BEST_KNOWN = {
    "s1": (15, 8.9176e12),
    "s2": (15, 1.3279e13),
    "s3": (15, 1.6890e13),
    "s4": (15, 1.5703e13),
    "a1": (20, 1.2146e10),
    "a2": (35, 2.0287e10),
    "a3": (50, 2.8937e10),
    "unbalance": (8, 2.1449e11),
    "birch1": (100, 9.2773e13),
}
IRIS_OPTIMA = [
    152.347952,
    78.851441,
    57.228473,
    46.446182,
    39.039987,
    34.29823,
    29.988944,
    27.786092,
    25.834055,
]


def in_order(centers):
    return centers[np.argsort(centers[:, 0])]


def test_two_blobs_from_a_poor_start():
    X, _ = make_blobs([62, 48], random_state=2, cluster_std=1.5)
    expected = [[-1.5448548, -9.40285804], [1.18234983, -1.23822429]]
    start = [[-3.97025533, -10.74409641], [0.48019529, -12.99688015]]
    stepped = fewer.KMeans(2, init=start, history=True).fit(X)
    for kmeans in (fewer.KMeans(2).fit(X), stepped):
        np.testing.assert_allclose(in_order(kmeans.cluster_centers_), expected, atol=1e-7)
    np.testing.assert_array_equal(stepped.history_[0], start)
    np.testing.assert_array_equal(stepped.history_[-1], stepped.cluster_centers_)
    assert 3 <= len(stepped.history_) <= 10
    inertias = [
        pairwise_distances(X, centers, "sqeuclidean").min(axis=1).sum() for centers in stepped.history_
    ]
    np.testing.assert_allclose(stepped.inertia_history_, inertias)


@pytest.mark.parametrize("name", BEST_KNOWN)
def test_default_reaches_the_best_known_inertia(data, name):
    X, (k, best) = np.load(data / "clusters" / f"{name}.npz")["X"], BEST_KNOWN[name]
    reached = [fewer.KMeans(k, random_state=seed).fit(X).inertia_ <= 1.001 * best for seed in range(10)]
    assert sum(reached) >= 9


@pytest.mark.parametrize(("k", "optimum"), list(enumerate(IRIS_OPTIMA, start=2)))
def test_best_effort_finds_the_optima_of_iris(k, optimum):
    assert fewer.KMeans(k, effort="best").fit(load_iris().data).inertia_ == pytest.approx(optimum, abs=1e-5)


@pytest.mark.parametrize("options", [{"max_iter": 1}, {"max_iter": 4}, {"tol": 0}, {"tol": 1e-2}, {}])
@pytest.mark.parametrize("n_rows", [300, 30_000], ids=["small", "kernels"])
def test_an_explicit_start_follows_scikit_learn_step_for_step(options, n_rows):
    X, _ = make_blobs(n_rows, 5, centers=4, cluster_std=4, random_state=1)
    ours, theirs = (kind(6, init=X[:6], **options).fit(X) for kind in (fewer.KMeans, cluster.KMeans))
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert (ours.n_iter_, ours.inertia_) == (theirs.n_iter_, pytest.approx(theirs.inertia_))
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)
    assert ours.score(X, sample_weight=X[:, 0] ** 2) == pytest.approx(
        theirs.score(X, sample_weight=X[:, 0] ** 2)
    )


@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
@pytest.mark.parametrize(("n_columns", "k"), [(2, 5), (40, 60), (200, 150)])
def test_planted_blobs_are_found_with_true_labels_and_inertia(effort, n_columns, k):
    X, truth = make_blobs(12_000, n_columns, centers=k, cluster_std=0.3, random_state=2)
    X = X.astype(np.float32)
    kmeans = fewer.KMeans(k, effort=effort).fit(X)
    squares = pairwise_distances(X.astype(float), kmeans.cluster_centers_.astype(float), "sqeuclidean")
    np.testing.assert_array_equal(kmeans.labels_, squares.argmin(axis=1))
    assert kmeans.inertia_ == pytest.approx(squares.min(axis=1).sum())
    assert adjusted_rand_score(truth, kmeans.labels_) > (0.95 if effort == "fast" else 0.999)


def test_no_worse_than_scikit_learn_on_digits():
    X = load_digits().data
    ours, theirs = (
        np.mean([kind(10, random_state=seed).fit(X).inertia_ for seed in range(5)])
        for kind in (fewer.KMeans, cluster.KMeans)
    )
    assert ours <= theirs


def test_cosine_ignores_length():
    random = np.random.default_rng(0)
    truth = random.integers(5, size=900)
    directions = random.standard_normal((5, 12))[truth] + 0.2 * random.standard_normal((900, 12))
    X = directions * np.exp(3 * random.standard_normal((900, 1)))
    kmeans = fewer.KMeans(5, metric="cosine").fit(X)
    assert adjusted_rand_score(truth, kmeans.labels_) == 1
    np.testing.assert_allclose(np.linalg.norm(kmeans.cluster_centers_, axis=1), 1)
    cosine_distances = pairwise_distances(X, kmeans.cluster_centers_, "cosine")
    assert kmeans.inertia_ == pytest.approx(2 * cosine_distances.min(axis=1).sum())
    np.testing.assert_array_equal(kmeans.predict(sparse.csr_array(X)), kmeans.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_topics(metric):
    random = np.random.default_rng(0)
    truth = random.integers(8, size=3000)
    words = np.hstack(
        [truth[:, None] * 200 + random.integers(200, size=(3000, 15)), random.integers(4000, size=(3000, 15))]
    )
    X = sparse.coo_array((np.ones(words.size), (np.repeat(np.arange(3000), 30), words.ravel())), (3000, 4000))
    kmeans = fewer.KMeans(8, metric=metric).fit(X)
    assert adjusted_rand_score(truth, kmeans.labels_) > 0.99
    np.testing.assert_array_equal(
        kmeans.labels_, pairwise_distances(X, kmeans.cluster_centers_, metric).argmin(axis=1)
    )


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
def test_partial_fit_on_batches_sorted_by_cluster(wrap):
    X, truth = make_blobs(4000, 5, centers=8, random_state=0)
    kmeans = fewer.KMeans(8)
    for batch in np.array_split(X[np.argsort(truth)], 13):
        kmeans.partial_fit(wrap(batch))
    assert -kmeans.score(X) <= 1.01 * fewer.KMeans(8).fit(X).inertia_
    assert kmeans.result_.sizes.sum() == pytest.approx(4000)
    np.testing.assert_array_equal(kmeans.labels_, kmeans.predict(batch))


@pytest.mark.parametrize("repeats", [1, 200_000], ids=["small", "kernels"])
class TestWhereOthersWentWrong:
    @pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
    def test_an_empty_cluster_is_mended(self, repeats, wrap):
        X = wrap(np.repeat([[1.0], [2], [3]], repeats, axis=0))
        kmeans = fewer.KMeans(3, init=[[4], [0], [1]]).fit(X)
        assert (len(set(kmeans.labels_)), kmeans.inertia_) == (3, 0)
        np.testing.assert_array_equal(kmeans.labels_, kmeans.predict(X))

    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    def test_fewer_distinct_rows_than_clusters(self, repeats, dtype):
        X = np.repeat(np.array([[0.1, 0.7], [0.3, 47.6062]], dtype), [100 + repeats, 148], axis=0)
        with pytest.warns(ConvergenceWarning, match="Only 2 distinct rows"):
            kmeans = fewer.KMeans(6).fit(X)
        assert (kmeans.inertia_, kmeans.n_iter_ <= 2) == (0, True)

    @pytest.mark.filterwarnings("error")
    def test_a_distinct_row_is_found_however_rare(self, repeats):
        X = np.repeat([[0.1, 0.1], [0.2, 0.1], [0.1, 0.1001], [5, 5]], [3 * repeats, 1, 1, 2], axis=0)
        assert fewer.KMeans(4).fit(X).inertia_ == 0

    def test_seeding_and_inertia_heed_weights(self, repeats):
        X = np.repeat([[1.0], [1], [5], [5], [100], [100]], repeats, axis=0)
        kmeans = fewer.KMeans(2).fit(X, sample_weight=np.repeat([1e8] * 4 + [1e-8] * 2, repeats))
        np.testing.assert_allclose(in_order(kmeans.cluster_centers_), [[1], [5]])
        assert kmeans.inertia_ == pytest.approx(2e-8 * 95**2 * repeats, rel=1e-3)

    def test_a_tiny_inertia_in_float32(self, repeats):
        X = np.repeat(np.float32([[-1.0001], [-0.9999], [0.9999], [1.0001]]), repeats, axis=0)
        assert fewer.KMeans(2).fit(X).inertia_ == pytest.approx(4e-8 * repeats, rel=1e-3)

    @pytest.mark.parametrize(("place", "spread"), [(1e4, 1e-2), (47.6062, 1e-4)])
    def test_tight_clusters_far_from_zero(self, repeats, place, spread):
        X, truth = make_blobs(200 + repeats, 3, centers=4, cluster_std=0.5, random_state=4)
        X = (place + spread * X).astype(np.float32)
        assert adjusted_rand_score(truth, fewer.KMeans(4).fit(X).labels_) == 1

    def test_one_huge_value_spoils_no_other_centre(self, repeats):
        X, truth = make_blobs(300 + repeats, 3, centers=3, random_state=4)
        X[17], truth[17] = 1e30, 3
        kmeans = fewer.KMeans(4).fit(X)
        means = [X[truth == blob].mean(axis=0) for blob in range(4)]
        np.testing.assert_allclose(in_order(kmeans.cluster_centers_), in_order(np.array(means)), rtol=1e-2)

    def test_weights_are_repeated_rows(self, repeats):
        X, _ = make_blobs(200 + repeats // 5, 3, cluster_std=3, random_state=0)
        counts = np.random.default_rng(0).integers(4, size=len(X))
        weighted = fewer.KMeans(4, init=X[:4]).fit(X, sample_weight=counts)
        repeated = fewer.KMeans(4, init=X[:4]).fit(np.repeat(X, counts, axis=0))
        np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
        assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@pytest.mark.parametrize(("shape", "k"), [((300, 4), 5), ((150_000, 6), 20), ((8000, 200), 150)])
def test_one_seed_gives_the_same_bits_on_any_thread_count(shape, k):
    X, fits = np.random.default_rng(0).standard_normal(shape, np.float32) ** 3, []
    for count in (1, 2, 7):
        with fewer.threads(count):
            fits.append(fewer.KMeans(k, random_state=3).fit(X))
    assert len({(fit.cluster_centers_.tobytes(), fit.labels_.tobytes(), fit.inertia_) for fit in fits}) == 1
    assert fewer.KMeans(k, random_state=4).fit(X).inertia_ != fits[0].inertia_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 11}, "11 clusters from 10 rows"),
        ({"n_clusters": 0}, "whole number above 0"),
        ({"n_clusters": 2.5}, "whole number above 0"),
        ({"effort": "quick"}, "fast, normal, best"),
        ({"metric": "manhattan"}, "euclidean, cosine"),
        ({"init": np.zeros((3, 2))}, r"need \(8, 2\)"),
        ({"init": "kmeans"}, "or an array"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        fewer.KMeans(**options).fit(np.arange(20).reshape(10, 2))


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "k"), [(3000, 2, 8), (3000, 2, 11), (300, 3, 9), (5000, 20, 6)]
)
def test_best_effort_regroups_blobs_that_outnumber_the_clusters(n_rows, n_columns, k):
    X, _ = make_blobs(n_rows, n_columns, centers=15, cluster_std=0.3, random_state=3)
    restarted = cluster.KMeans(k, n_init=100, random_state=0).fit(X).inertia_
    ours = [fewer.KMeans(k, effort="best", random_state=seed).fit(X).inertia_ for seed in range(10)]
    assert max(ours) <= 1.0001 * restarted


@pytest.mark.parametrize("scale", [1e-20, 1, 1e25])
@pytest.mark.parametrize("seed", range(6))
def test_best_effort_finds_what_trying_every_partition_does(seed, scale):
    random = np.random.default_rng(seed)
    X, weights = random.standard_t(2, (9, 1 + seed)).astype(np.float32), random.exponential(size=9) ** 2
    members = (np.indices([3] * 9).reshape(9, -1).T[:, None] == np.arange(3)[:, None]) * weights
    between = ((members @ X) ** 2).sum(axis=2) / np.maximum(members.sum(axis=2), 1e-300)
    least = weights @ (X.astype(float) ** 2).sum(axis=1) - between.sum(axis=1).max()
    model = fewer.KMeans(3, effort="best").fit(X * np.float32(scale), sample_weight=weights)
    assert model.inertia_ == pytest.approx(least * scale**2, rel=1e-4, abs=0)


def test_best_effort_shares_out_repeated_values_evenly():
    X = np.arange(18.0).repeat(400)[:, None]
    for seed in range(10):
        assert (
            list(np.bincount(fewer.KMeans(3, effort="best", random_state=seed).fit_predict(X))) == [2400] * 3
        )


def test_best_effort_on_as_many_huge_rows_as_clusters():
    assert fewer.KMeans(3, effort="best").fit(np.float32([[1e25], [2e25], [4e25]])).inertia_ == 0


@pytest.mark.parametrize(("far", "weight"), [(1e4, 1), (1e7, 0.01), (1e25, 1)])
def test_best_effort_gives_a_far_row_its_own_cluster(far, weight):
    X = np.vstack([make_blobs(3900, 4, centers=1, random_state=1)[0], [far] * 4])
    for seed in range(10):
        model = fewer.KMeans(2, effort="best", random_state=seed).fit(X, sample_weight=[1] * 3900 + [weight])
        assert model.inertia_ == pytest.approx(3900 * X[:-1].var(axis=0).sum())
