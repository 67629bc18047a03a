"""The estimators on arrays of other libraries, against scikit-learn, NumPy and planted answers."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster, decomposition
from sklearn.metrics import adjusted_rand_score

import fewer
from fewer.errors import InputError
from fewer.rows import device

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["whole", "in blocks"])
def blocks(request, monkeypatch):
    if request.param == "in blocks":
        monkeypatch.setattr(device, "DEVICE_BLOCK_BYTES", 2**13)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(400, 6), (20, 90)], ids=["tall", "wide"])
def test_pca_equals_scikit_learns(place, blobs, blocks, shape, dtype):
    X = blobs(*shape, 5, dtype)[0] + dtype(1000)
    peer = decomposition.PCA(3, svd_solver="full").fit(X.astype(np.float64))
    pca, tolerance = fewer.PCA(3), 2e-3 if dtype == np.float32 else 1e-8
    scores = pca.fit_transform(place.put(X))
    assert_allclose(pca.explained_variance_, peer.explained_variance_, rtol=1e-5)
    assert place.get(scores).dtype == dtype
    assert_allclose(place.get(scores), peer.transform(X), atol=tolerance)
    assert_array_equal(place.get(pca.transform(place.put(X))), place.get(scores))
    rebuilt = place.get(pca.inverse_transform(scores))
    assert_allclose(rebuilt, peer.inverse_transform(peer.transform(X)), atol=tolerance)


def test_wide_pca_with_scaling_weights_and_faint_components(place, blobs):
    X, weights = blobs(12, 40, 4)[0], 1 + np.arange(12) % 2
    faint = X[:, :1] * X[0] + 1e-6 * X
    for data, solver in [(X, "gram"), (faint, "svd")]:
        pca = fewer.PCA(4, scale=True).fit(place.put(data), sample_weight=weights)
        repeated = np.repeat(data, weights, axis=0)
        peer = decomposition.PCA(4).fit(repeated / repeated.std(axis=0, ddof=1))
        assert pca.result_.solver == solver
        assert_allclose(pca.explained_variance_, peer.explained_variance_, rtol=1e-6)


def test_pca_options_and_measures_equal_numpys(place, blobs, blocks):
    X, weights = blobs(300, 6, 4)[0], np.arange(300) % 3
    options, placed = {"n_components": 3, "scale": True, "whiten": True}, place.put(X)
    pca = fewer.PCA(**options).fit(placed, sample_weight=place.put(weights))
    repeated, batched = fewer.PCA(**options).fit(np.repeat(X, weights, axis=0)), fewer.PCA(**options)
    for part in (slice(100), slice(100, None)):
        batched.partial_fit(place.put(X[part]), sample_weight=weights[part])
    for fitted in (pca, batched):
        assert_allclose(place.get(fitted.transform(placed)), repeated.transform(X), atol=1e-9)
    assert pca.score(placed) == pytest.approx(repeated.score(X))
    assert_allclose(pca.explain_rows(placed).error, repeated.explain_rows(X).error, atol=1e-9)
    assert_allclose(pca.correlate(placed, placed), repeated.correlate(X, X), atol=1e-9)
    assert fewer.choose_components(placed).by_rule == fewer.choose_components(X).by_rule


def test_krylov_solver(place, blobs):
    X = blobs(1500, 1200, 4, np.float32)[0]
    pca = fewer.PCA(3).fit(place.put(X))
    assert pca.result_.solver == "krylov"
    assert_allclose(pca.explained_variance_, decomposition.PCA(3).fit(X).explained_variance_, rtol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_kmeans_finds_planted_clusters(place, blobs, true_labels, dtype):
    X, truth = blobs(2500, 5, 6, dtype)
    placed = place.put(X)
    kmeans = fewer.KMeans(6).fit(placed)
    labels, distances = place.get(kmeans.labels_), cdist(X, kmeans.cluster_centers_)
    assert labels.dtype == np.int32
    assert adjusted_rand_score(truth, labels) > 0.99
    assert_array_equal(labels, true_labels(X, kmeans.cluster_centers_))
    assert_array_equal(place.get(kmeans.predict(placed)), labels)
    assert_array_equal(kmeans.predict(X), labels)
    assert_allclose(place.get(kmeans.transform(placed)), distances, rtol=1e-5)
    assert kmeans.inertia_ == pytest.approx(np.square(distances.min(axis=1)).sum(), rel=1e-12)
    assert kmeans.score(placed) == pytest.approx(-kmeans.inertia_, rel=1e-12)
    assert_array_equal(place.get(placed), X)
    assert_array_equal(place.get(pickle.loads(pickle.dumps(kmeans)).predict(placed)), labels)


def test_weighted_lloyd_follows_scikit_learn(place, blobs, blocks):
    X, weights = blobs(300, 4, 5, gap=2)[0], np.arange(300) % 4 / 2
    peer = cluster.KMeans(5, init=X[:5], max_iter=6, tol=0).fit(X, sample_weight=weights)
    kmeans = fewer.KMeans(5, init=place.put(X[:5]), max_iter=6, tol=0)
    labels = kmeans.fit_predict(place.put(X), sample_weight=place.put(weights))
    assert_array_equal(place.get(labels), peer.labels_)
    assert_allclose(kmeans.cluster_centers_, peer.cluster_centers_, atol=1e-12)
    assert kmeans.inertia_ == pytest.approx(peer.inertia_)


def test_cosine(place, blobs, blocks):
    X, truth = blobs(200, 8, 4, np.float32)
    X *= np.geomspace(1e-3, 1e3, len(X), dtype=np.float32)[:, None]
    kmeans = fewer.KMeans(4, metric="cosine").fit(place.put(X))
    assert adjusted_rand_score(truth, place.get(kmeans.labels_)) == 1
    expected = cdist(X, kmeans.cluster_centers_, "cosine").argmin(axis=1)
    assert_array_equal(place.get(kmeans.predict(place.put(X))), expected)


def test_choose_k_and_batches(place, blobs):
    X, truth = blobs(300, 5, 4)
    assert fewer.choose_k(place.put(X), range(1, 8)).best == 4
    kmeans = fewer.KMeans("auto").fit(place.put(X[:200])).partial_fit(place.put(X[200:]))
    assert adjusted_rand_score(truth[200:], place.get(kmeans.labels_)) == 1


def test_many_wide_clusters_start_from_a_sketch(place, blobs):
    X, truth = blobs(700, 192, 128, np.float32)
    labels = place.get(fewer.KMeans(128, effort="fast").fit_predict(place.put(X)))
    assert adjusted_rand_score(truth, labels) > 0.95


def test_fewer_distinct_rows_than_clusters(place):
    X = np.repeat([[0.1, 7.0], [0.3, 7.0]], 20, axis=0)
    with pytest.warns(UserWarning, match="Only 2 distinct rows"):
        assert fewer.KMeans(3).fit(place.put(X)).inertia_ == 0


@pytest.mark.parametrize("estimator", [fewer.PCA, fewer.KMeans])
def test_bad_input_is_named(place, blobs, estimator):
    X = blobs(100, 3, 2)[0]
    fitted = estimator(2).fit(place.put(X))
    with pytest.raises(ValueError, match="2 features"):
        fitted.transform(place.put(X[:, :2]))
    with pytest.raises(InputError, match="shape"):
        estimator(2).fit(place.put(X[0]))
    with pytest.raises(InputError, match="Complex"):
        estimator(2).fit(place.put(X.astype(complex)))
    for value, name in [(np.nan, "NaN"), (np.inf, "infinity")]:
        X[91, 1] = value
        for method in (estimator(2).fit, fitted.transform, fitted.score):
            with pytest.raises(InputError, match=f"{name} at row 91, column 1"):
                method(place.put(X))


def test_a_device_without_float64_is_refused():
    import array_api_strict as xp

    with pytest.raises(InputError, match="no float64"):
        fewer.PCA().fit(xp.ones((5, 2), dtype=xp.float32, device=xp.Device("no_float64")))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_strided_tensors_that_require_grad(tensors, torch, blobs, true_labels, dtype):
    tensor = tensors.put(blobs(200, 12, 3)[0]).to(getattr(torch, dtype)).requires_grad_()[:, ::2]
    X = tensor.detach().float().cpu().numpy()
    pca, kmeans = fewer.PCA(2).fit(tensor), fewer.KMeans(3).fit(tensor, sample_weight=tensor[:, 0].abs())
    scores = pca.transform(tensor)
    assert (scores.dtype, scores.requires_grad) == (torch.float32, False)
    assert_allclose(tensors.get(scores), decomposition.PCA(2).fit_transform(X.astype(float)), atol=1e-3)
    assert_array_equal(tensors.get(kmeans.labels_), true_labels(X, kmeans.cluster_centers_))


def test_the_programs_precision_settings_change_nothing(tensors, torch, blobs):
    def results():
        pca, kmeans = fewer.PCA(3), fewer.KMeans(4, init=tensor[:4], max_iter=3)
        return [pca.fit_transform(tensor), kmeans.fit_transform(tensor), kmeans.labels_]

    tensor = tensors.put(blobs(300, 40, 4, np.float32, gap=1)[0])
    expected, exact, setting = results(), tensor.T @ tensor, torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(tensor.device.type, torch.bfloat16), torch.inference_mode():
            assert not torch.allclose((tensor.T @ tensor).float(), exact, rtol=1e-4)
            found = results()
    finally:
        torch.set_float32_matmul_precision(setting)
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(tensors.get(ours), tensors.get(theirs), rtol=1e-6, atol=1e-6)


def test_nothing_is_made_on_the_default_device(tensors, torch, blobs):
    X, truth = blobs(200, 5, 3, np.float32)
    tensor = torch.nn.Parameter(tensors.put(X))
    with torch.device("meta"):
        scores = fewer.PCA(3).fit_transform(tensor)
        labels = fewer.KMeans(3, metric="cosine").fit_predict(scores, sample_weight=1 + truth)
    assert adjusted_rand_score(truth, tensors.get(labels)) == 1


def test_the_best_effort_and_heavy_tails(off_host):
    X = np.exp(2 * np.random.default_rng(0).standard_normal((9000, 2)))
    for data, effort in [(X, "normal"), (X[:3100], "best")]:
        expected = fewer.KMeans(3, effort=effort).fit(data).inertia_
        assert fewer.KMeans(3, effort=effort).fit(off_host.put(data)).inertia_ == pytest.approx(expected)


def test_sparse_tensors_are_refused(tensors):
    with pytest.raises(InputError, match="to_dense"):
        fewer.PCA().fit(tensors.put(np.eye(3)).to_sparse())


def test_a_fit_can_be_saved_and_drawn(tensors, blobs, tmp_path):
    X = blobs(100, 3, 3)[0]
    kmeans = fewer.KMeans(3).fit(tensors.put(X))
    fewer.save(kmeans, tmp_path / "model.fewer")
    assert_array_equal(fewer.load(tmp_path / "model.fewer").predict(X), tensors.get(kmeans.labels_))
    assert fewer.plot.clusters(kmeans, tensors.put(X)).collections
