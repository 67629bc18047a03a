"""Rows on disk and on a cluster give the answers that rows in memory give."""

import os
import signal
from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances_argmin

import fewer
from fewer.estimators import validate
from fewer.io.blocks import Blocks
from fewer.kmeans import pipeline
from fewer.progress import listening

CUTS = [0, 1, 1, 700, 720, 3000, 3000, 6000]  # uneven, with one row and with none


@pytest.fixture(scope="module")
def X():
    rows, truth = make_blobs(6000, 6, centers=8, cluster_std=2, random_state=0)
    return rows[np.argsort(truth)] + 1000  # sorted by cluster, as files often are


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """So that these few rows are sampled and then passed over, as many would be."""
    monkeypatch.setattr(pipeline, "GATHERED_SAMPLE_VALUES", 6 * 1500)


def as_blocks(X, reads=None):
    def read(index):
        if reads is not None:
            reads.append(index)
        return X[CUTS[index] : CUTS[index + 1]]

    return Blocks(read, [b - a for a, b in pairwise(CUTS)], X.shape[1], X.dtype)


@pytest.fixture(params=["blocks", "dask", "dask by columns"])
def chunked(request):
    if request.param == "blocks":
        return as_blocks
    request.getfixturevalue("client")
    rows = tuple(b - a for a, b in pairwise(CUTS))
    return lambda X: da.from_array(X, (rows, -1) if request.param == "dask" else (2500, 4))


def assert_same_pca(ours, reference):
    np.testing.assert_allclose(ours.explained_variance_, reference.explained_variance_, rtol=1e-10)
    np.testing.assert_allclose(ours.components_, reference.components_, atol=1e-9)


def test_pca(X, chunked):
    weights = np.random.default_rng(0).random(len(X)) * (np.arange(len(X)) >= 700)
    reference = fewer.PCA(3, scale=True).fit(X, sample_weight=weights)
    pca = fewer.PCA(3, scale=True).fit(chunked(X), sample_weight=weights)
    assert_same_pca(pca, reference)
    scores = pca.transform(chunked(X))
    np.testing.assert_allclose(np.asarray(scores), reference.transform(X), atol=1e-8)
    rebuilt = reference.inverse_transform(reference.transform(X))
    np.testing.assert_allclose(np.asarray(pca.inverse_transform(scores)), rebuilt)


def test_kmeans(X, chunked):
    kmeans = fewer.KMeans(8).fit(chunked(X))
    assert kmeans.inertia_ == pytest.approx(fewer.KMeans(8).fit(X).inertia_, rel=1e-3)
    nearest = pairwise_distances_argmin(X, kmeans.cluster_centers_)
    np.testing.assert_array_equal(np.asarray(kmeans.labels_), nearest)
    assert kmeans.inertia_ == pytest.approx(((X - kmeans.cluster_centers_[nearest]) ** 2).sum())
    np.testing.assert_allclose(np.asarray(kmeans.transform(chunked(X))), kmeans.transform(X))


def test_a_bad_value_is_named_by_its_place_in_the_whole(X, chunked):
    spoilt = X.copy()
    spoilt[4321, 2] = np.nan
    for estimator in (fewer.PCA(2), fewer.KMeans(3)):
        with pytest.raises(ValueError, match="NaN at row 4321, column 2"):
            estimator.fit(chunked(spoilt))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_plain_lloyd_takes_the_same_steps(X, metric):
    X = X - 1000
    start = np.vstack([X[[0, 1, 5000]], np.full(6, 1e6)])  # the last begins empty
    fits = [fewer.KMeans(4, init=start, tol=0, metric=metric).fit(rows) for rows in (X, as_blocks(X))]
    np.testing.assert_allclose(fits[0].cluster_centers_, fits[1].cluster_centers_)
    assert fits[0].n_iter_ == fits[1].n_iter_


def test_rare_far_rows_that_the_sample_missed_get_a_centre(X):
    X = X.copy()
    X[5001] += 1e5
    for seed in range(3):
        assert 1 in fewer.KMeans(9, random_state=seed).fit(as_blocks(X)).result_.sizes


def test_passes_are_few(X):
    reads, filled = [], 5
    fewer.PCA(0.9).fit(as_blocks(X, reads))
    assert len(reads) == filled
    reads.clear()
    kmeans = fewer.KMeans(8).fit(as_blocks(X, reads))
    assert len(reads) <= filled * (2 + kmeans.n_iter_)
    assert kmeans.n_iter_ <= 3


def test_chooses_k_and_takes_wide_rows(X):
    assert fewer.KMeans("auto").fit(as_blocks(X)).n_clusters_ == 8
    wide = np.ascontiguousarray(X[:300].T)
    blocks = Blocks(lambda index: wide[2 * index : 2 * index + 2], [2, 2, 2], 300, wide.dtype)
    assert_same_pca(fewer.PCA(3).fit(blocks), fewer.PCA(3).fit(wide))


@pytest.mark.parametrize("name", ["x.npy", "x.parquet", "x.csv", "map"])
def test_paths_and_memory_maps(X, name, tmp_path, monkeypatch):
    monkeypatch.setattr(validate, "STREAMED_BYTES", 1000)
    frame = pl.DataFrame(X, schema=list("abcdef"))
    np.save(tmp_path / "x.npy", X)
    frame.write_parquet(tmp_path / "x.parquet")
    frame.write_csv(tmp_path / "x.csv")
    source = np.load(tmp_path / "x.npy", mmap_mode="r") if name == "map" else tmp_path / name
    pca = fewer.PCA(3).fit(source)
    assert_same_pca(pca, fewer.PCA(3).fit(X))
    kmeans = fewer.KMeans(8).fit(source)
    np.testing.assert_array_equal(
        kmeans.predict(source), pairwise_distances_argmin(X, kmeans.cluster_centers_)
    )


def test_a_file_with_its_columns_in_another_order_is_refused(X, tmp_path):
    frame = pl.DataFrame(X, schema=list("abcdef"))
    frame.write_parquet(tmp_path / "x.parquet")
    frame.select(list("bacdef")).write_parquet(tmp_path / "y.parquet")
    with pytest.raises(ValueError, match="same order"):
        fewer.PCA(2).fit(tmp_path / "x.parquet").transform(tmp_path / "y.parquet")


def test_dask_frames_and_lazy_results(X, client):
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcdef")), npartitions=3)
    pca = fewer.PCA(2).fit(frame[frame.a > 1000])
    assert_same_pca(pca, fewer.PCA(2).fit(X[X[:, 0] > 1000]))
    assert list(pca.feature_names_in_) == list("abcdef")
    assert isinstance(pca.transform(frame), da.Array)
    assert isinstance(fewer.KMeans(2).fit(frame).predict(frame), da.Array)
    with pytest.raises(ValueError, match="do not hold numbers: name"):
        pca.fit(frame.assign(name="x"))


def test_the_commands_use_a_scheduler(X, client, tmp_path):
    from click.testing import CliRunner

    from fewer.cli.main import main

    np.save(tmp_path / "x.npy", X)
    arguments = ["cluster", str(tmp_path / "x.npy"), "-k", "8", "--pca", "5", "-o", str(tmp_path / "out.csv")]
    executed = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    outcome = CliRunner().invoke(main, [*arguments, "--scheduler", client.scheduler.address])
    assert outcome.exit_code == 0, outcome.output
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > executed
    reference = fewer.KMeans(8).fit(fewer.PCA(5).fit_transform(X))
    assert (pl.read_csv(tmp_path / "out.csv")["distance"] ** 2).sum() == pytest.approx(
        reference.inertia_, rel=1e-3
    )


def test_losing_a_worker_changes_nothing(X, client):
    rows = da.from_array(X, (500, -1))
    expected = fewer.KMeans(8).fit(rows).cluster_centers_
    victims = list(client.run(os.getpid).values())[:1]

    def kill_in_mid_fit(stage):
        if stage.startswith("Step") and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    with listening(kill_in_mid_fit):
        found = fewer.KMeans(8).fit(rows).cluster_centers_
    assert not victims
    np.testing.assert_array_equal(found, expected)
