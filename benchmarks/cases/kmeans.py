"""The default K-means fit, against the faster of scikit-learn and scikit-learn-intelex."""

import numpy as np

from benchmarks import inputs, peers
from benchmarks.harness import race, wanted

# Name, data, k, type, seeds.
FITS = [
    ("pixels", inputs.pixels, 5, np.float32, 5),
    ("pixels", inputs.pixels, 64, np.float32, 3),
    ("blobs 1M × 8", lambda: inputs.blobs(10**6, 8, 100), 100, np.float32, 5),
    ("blobs 1M × 8", lambda: inputs.blobs(10**6, 8, 100), 100, np.float64, 1),
    ("MNIST 43", inputs.mnist_components, 10, np.float32, 5),
    ("MNIST 43", inputs.mnist_components, 10, np.float64, 5),
    ("MNIST 43", inputs.mnist_components, 256, np.float32, 3),
    ("MNIST 784", inputs.mnist, 10, np.float32, 3),
    ("MNIST 784", inputs.mnist, 256, np.float32, 1),
    ("noise 50,000 × 2", lambda: inputs.noise(50_000, 2), 1000, np.float32, 1),
    ("noise 50,000 × 1,000", lambda: inputs.noise(50_000, 1000), 2, np.float32, 3),
    ("lognormal 200,000 × 12", lambda: np.exp(inputs.noise(200_000, 12)), 30, np.float64, 5),
    ("blobs 3M × 2", lambda: inputs.blobs(3 * 10**6, 2, 4), 4, np.float64, 3),
    ("blobs 100,000 × 300", lambda: inputs.blobs(100_000, 300, 12), 12, np.float32, 3),
    ("blobs 100,000 × 1,000", lambda: inputs.blobs(100_000, 1000, 2), 2, np.float32, 3),
    ("wide blobs 35,000 × 850", lambda: inputs.blobs(35_000, 850, 3, spread=30), 2, np.float32, 5),
    ("wide blobs 3,300 × 600", lambda: inputs.blobs(3300, 600, 400, spread=25), 330, np.float32, 3),
    ("blobs 60,000 × 128", lambda: inputs.blobs(60_000, 128, 40), 40, np.float64, 3),
    ("embeddings 40,000 × 96", lambda: inputs.embeddings(40_000, 96, 300), 600, np.float32, 1),
]


def run():
    classes = peers.estimators("cluster", "KMeans")
    for title, make, k, dtype, seeds in FITS:
        if wanted(name := f"K-means, {title}, k={k}, {dtype.__name__}"):
            yield compare(name, make().astype(dtype), k, classes, seeds)


def compare(name, X, k, classes, seeds):
    for kind in classes.values():  # warming on a part spares the slow peers a whole fit
        kind(k, max_iter=2).fit(X[: max(4 * k, 2**20 // X.shape[1])])
    classes["fewer"](k).fit(X)  # a part may not need every kernel
    fits = {
        who: lambda seed, kind=kind: kind(k, random_state=seed).fit(X).cluster_centers_
        for who, kind in classes.items()
    }
    return peers.inertia_line(name, X, race(fits, range(seeds), warm=False), 5)
