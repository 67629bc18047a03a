"""Tiny fits, and the methods of fitted estimators."""

import numpy as np
from sklearn.datasets import load_iris

from benchmarks import inputs, peers
from benchmarks.harness import Line, fastest_peer, race, wanted

IRIS = load_iris().data


def line(name, calls, target, repeats=1, against=None):
    jobs = {
        who: lambda _, call=call: [None for _ in range(repeats) if call() is None]
        for who, call in calls.items()
    }
    timings = race(jobs, range(5))
    peer = against or fastest_peer(timings)
    return Line(name, timings["fewer"].seconds / repeats, peer, timings[peer].seconds / repeats, target)


def method_calls(classes, size, X, method, argument):
    models = {who: kind(size).fit(X[:5000]) for who, kind in classes.items()}
    return {who: lambda model=model: getattr(model, method)(argument) for who, model in models.items()}


def run():
    kmeans, pca = peers.estimators("cluster", "KMeans"), peers.estimators("decomposition", "PCA")
    for title, classes, size in (("K-means", kmeans, 3), ("K-means", kmeans, 8), ("PCA", pca, 2)):
        if wanted(name := f"{title}({size}).fit, 150 × 4"):
            fits = {who: lambda kind=kind, size=size: kind(size).fit(IRIS) for who, kind in classes.items()}
            yield line(name, fits, 1, repeats=50, against="scikit-learn")
    narrow, pixels = inputs.blobs(10**6, 8, 100).astype(np.float32), inputs.mnist()
    wide, tall = pixels.astype(np.float32), inputs.falling_spectrum(2 * 10**6, 16, np.float64)
    for title, X, k in (("1M × 8", narrow, 100), ("MNIST 784", wide, 10), ("MNIST 784", wide, 256)):
        for method, target in (("predict", 2), ("score", 1), ("transform", 1)):
            if wanted(name := f"K-means({k}).{method}, {title}"):
                yield line(name, method_calls(kmeans, k, X, method, X), target, against="scikit-learn")
        if wanted(name := f"K-means({k}).predict, one row of {title}"):
            yield line(name, method_calls(kmeans, k, X, "predict", X[:1]), 1, 200, against="scikit-learn")
    for title, X, count in (("MNIST uint8", pixels, 43), ("MNIST float32", wide, 43), ("2M × 16", tall, 4)):
        if wanted(name := f"PCA({count}).transform, {title}"):
            yield line(name, method_calls(pca, count, X, "transform", X), 2 if X is pixels else 1)
        if wanted(name := f"PCA({count}).inverse_transform, {title}"):
            scores = pca["fewer"](count).fit_transform(X)
            yield line(name, method_calls(pca, count, X, "inverse_transform", scores), 1)
    if wanted(name := "PCA(43).transform, one row of MNIST"):
        yield line(name, method_calls(pca, 43, wide, "transform", wide[:1]), 1, 200)
