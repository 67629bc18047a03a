"""`effort="fast"` against the defaults of faiss and SuperKMeans, training and labelling all rows."""

import faiss
import numpy as np
from superkmeans import SuperKMeans

import fewer
from benchmarks import inputs, peers
from benchmarks.harness import race, wanted

SLOW_ENOUGH = 0.05  # seconds: the target applies to peers that take longer
FITS = [
    ("pixels", inputs.pixels, 64, 5),
    ("pixels", inputs.pixels, 512, 3),
    ("blobs 1M × 8", lambda: inputs.blobs(10**6, 8, 100), 100, 3),
    ("MNIST 43", inputs.mnist_components, 256, 3),
    ("MNIST 784", inputs.mnist, 10, 5),
    ("MNIST 784", inputs.mnist, 256, 2),
    ("MNIST 784", inputs.mnist, 1024, 1),
    ("noise 100,000 × 128", lambda: inputs.noise(100_000, 128), 1024, 1),
    ("wide blobs 100,000 × 256", lambda: inputs.blobs(100_000, 256, 200, spread=4), 1024, 1),
    ("falling spectrum 200,000 × 128", lambda: inputs.falling_spectrum(200_000, 128, np.float32), 1024, 1),
    ("falling spectrum 400,000 × 24", lambda: inputs.falling_spectrum(400_000, 24, np.float32), 1500, 1),
    ("noise 100,000 × 40", lambda: inputs.noise(100_000, 40), 2400, 1),
    ("noise 700,000 × 3", lambda: inputs.noise(700_000, 3), 1200, 1),
    ("lognormal 1M × 20", lambda: np.exp(inputs.noise(10**6, 20)), 1000, 1),
    ("embeddings 200,000 × 384", lambda: inputs.embeddings(200_000, 384, 5000), 4096, 1),
]


def contenders(X, k):
    def with_faiss(seed):
        model = faiss.Kmeans(X.shape[1], k, seed=seed, min_points_per_centroid=1)
        model.train(X)
        model.index.search(X, 1)
        return model.centroids

    def with_superkmeans(seed):
        model = SuperKMeans(k, X.shape[1], seed=seed)
        centers = model.train(X)
        model.assign_training_points(X, centers)
        return centers

    def with_fewer(seed):
        return fewer.KMeans(k, effort="fast", random_state=seed).fit(X).cluster_centers_

    return {"fewer": with_fewer, "faiss": with_faiss, "SuperKMeans": with_superkmeans}


def run():
    for title, make, k, seeds in FITS:
        if wanted(name := f"fast K-means, {title}, k={k}"):
            X = make().astype(np.float32)
            for warm in contenders(X[:20_000], min(k, 256)).values():
                warm(0)
            fits = contenders(X, k)
            for quick in ("fewer", "SuperKMeans"):  # these take another route on more rows or centres
                fits[quick](0)
            timings = race(fits, range(seeds), warm=False)
            for peer in ("faiss", "SuperKMeans"):
                if timings[peer].seconds > SLOW_ENOUGH:
                    yield peers.inertia_line(name, X, timings, 2, allowance=0, peer=peer)
