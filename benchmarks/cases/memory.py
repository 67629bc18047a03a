"""Peak memory beyond the input, in MB where the other cases give seconds, against what is allowed."""

import tracemalloc

import numpy as np
from scipy import sparse

import fewer
from benchmarks import inputs
from benchmarks.harness import Line, wanted


def noise(n_rows, n_columns, dtype=np.float32):
    return lambda: (30 * np.abs(inputs.noise(n_rows, n_columns))).astype(dtype)


def heavy(n_rows, n_columns):
    return lambda: inputs.noise(n_rows, n_columns) * np.exp(2 * inputs.noise(n_rows, 1))


COSINE, FAST = {"metric": "cosine"}, {"effort": "fast"}
KMEANS = [
    ("MNIST uint8", inputs.mnist, 256, {}),
    ("MNIST uint8", inputs.mnist, 4096, FAST),
    ("MNIST uint8", inputs.mnist, 256, COSINE),
    ("1M × 8 float32", lambda: inputs.blobs(10**6, 8, 100).astype(np.float32), 100, {}),
    ("5M × 1 uint8, heavy tail", lambda: np.exp(inputs.noise(5 * 10**6, 1)).astype(np.uint8), 8, {}),
    ("500,000 × 40 by columns", lambda: np.asfortranarray(inputs.noise(500_000, 40)), 500, {}),
    ("100,000 × 500 by columns, heavy tail", lambda: np.asfortranarray(heavy(100_000, 500)()), 400, FAST),
    ("200,000 × 384 float16", noise(200_000, 384, np.float16), 300, FAST),
    ("200,000 × 384 float16", noise(200_000, 384, np.float16), 10, COSINE),
    ("200,000 × 384 float32", noise(200_000, 384), 300, COSINE | FAST),
    ("200,000 × 384 int32", noise(200_000, 384, np.int32), 20, COSINE),
    ("sparse 50,000 × 30,000", inputs.documents, 100, {}),
    ("sparse 50,000 × 30,000", inputs.documents, 100, COSINE),
]
PCA = [
    ("MNIST uint8", inputs.mnist),
    ("MNIST float64 + 1e6", lambda: inputs.mnist() + 1e6),
    ("2M × 50 by columns", lambda: np.asfortranarray(inputs.noise(2 * 10**6, 50))),
]


def peak_megabytes(estimator, X):
    estimator.fit(X)
    tracemalloc.start()
    estimator.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run():
    for title, make, k, options in KMEANS:
        if wanted(name := ", ".join(["MB, K-means", title, f"k={k}", *options.values()])):
            X = make()
            stored = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
            allowed = 1.25 * stored + 64 * X.shape[0] + 64 * k * X.shape[1] + 32e6
            yield Line(name, peak_megabytes(fewer.KMeans(k, **options), X), "allowed", allowed / 1e6, 1)
    for title, make in PCA:
        if wanted(name := f"MB, PCA, {title}"):
            X = make()
            yield Line(name, peak_megabytes(fewer.PCA(20), X), "allowed", 100 + 8e-6 * X.shape[1] ** 2, 1)
