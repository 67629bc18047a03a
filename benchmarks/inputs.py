"""The arrays that the PCA and K-means cases run on."""

from functools import cache

import numpy as np
from PIL import Image
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from benchmarks.harness import data_file


@cache
def mnist():
    return np.load(data_file("mnist.npz"))["X"]


@cache
def mnist_components():
    return np.ascontiguousarray(PCA(43).fit_transform(mnist().astype(np.float32)))


def pixels():
    return np.asarray(Image.open(data_file("photos/flowers.png")).convert("RGB")).reshape(-1, 3)


def blobs(n_rows, n_columns, n_blobs, spread=1.0):
    return make_blobs(n_rows, n_columns, centers=n_blobs, cluster_std=spread, random_state=0)[0]


def noise(n_rows, n_columns):
    return np.random.default_rng(0).standard_normal((n_rows, n_columns), np.float32)


def embeddings(n_rows, n_columns, n_topics):
    """Topics as wide as the noise around them, with variances that fall as 1 / i, turned at random."""
    random = np.random.default_rng(0)
    topics = random.standard_normal((n_topics, n_columns), np.float32)
    rows = topics[random.integers(n_topics, size=n_rows)] + random.standard_normal(
        (n_rows, n_columns), np.float32
    )
    turn = np.linalg.qr(random.standard_normal((n_columns, n_columns))).Q / np.arange(1, n_columns + 1) ** 0.5
    return rows @ turn.T.astype(np.float32)


def falling_spectrum(n_rows, n_columns, dtype):
    """300 singular values that fall as i^-0.7, over a floor of noise."""
    random, rank = np.random.default_rng(0), min(300, n_columns)
    axes = np.linalg.qr(random.standard_normal((n_columns, rank))).Q * np.arange(1, rank + 1) ** -0.7
    rows = random.standard_normal((n_rows, rank), dtype) @ axes.T.astype(dtype)
    return rows + dtype(0.01) * random.standard_normal((n_rows, n_columns), dtype)


def documents(n_rows=50_000, n_words=30_000, n_topics=100, length=130):
    """TF-IDF rows. Half of a document's words are common ones, and half are its topic's."""
    random = np.random.default_rng(0)

    def zipf(size, shape):
        return (size ** random.random(shape)).astype(np.int32) - 1

    vocabularies = random.integers(n_words, size=(n_topics, 2000), dtype=np.int32)
    own = vocabularies[random.integers(n_topics, size=(n_rows, 1)), zipf(2000, (n_rows, length // 2))]
    words = np.hstack([own, zipf(n_words, (n_rows, length // 2))])
    starts = np.arange(0, words.size + 1, words.shape[1], dtype=np.int32)
    counts = sparse.csr_matrix((np.ones(words.size), words.ravel(), starts), (n_rows, n_words))
    counts.sum_duplicates()
    counts.data *= np.log(n_rows / np.bincount(counts.indices, minlength=n_words)[counts.indices]) + 1
    return normalize(counts)


def inertia(X, centers):
    """Recomputed on all rows in float64, with none of the contenders' code."""
    centers, total = np.asarray(centers, np.float64), 0.0
    if sparse.issparse(X):
        return float(((centers**2).sum(axis=1) - 2 * (X @ centers.T)).min(axis=1).sum() + (X.data**2).sum())
    origin = centers.mean(axis=0)
    centers = centers - origin
    for block in np.array_split(X, 1 + len(X) * len(centers) // 2**21):
        block = block - origin
        scores = block @ (-2 * centers.T)
        scores += (centers**2).sum(axis=1)
        total += scores.min(axis=1).sum() + np.vdot(block, block)
    return float(total)
