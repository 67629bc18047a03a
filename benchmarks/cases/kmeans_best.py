"""`effort="best"` against breathing k-means, and a sweep over k against one fit."""

import numpy as np
from bkmeans import BKMeans
from sklearn.datasets import load_digits, load_iris, load_wine

import fewer
from benchmarks import inputs, peers
from benchmarks.harness import Line, data_file, race, wanted

FITS = [
    ("Iris", lambda: load_iris().data, 8),
    ("wine", lambda: load_wine().data, 6),
    ("s4", lambda: np.load(data_file("clusters/s4.npz"))["X"], 15),
    ("s2", lambda: np.load(data_file("clusters/s2.npz"))["X"], 10),
    ("a1", lambda: np.load(data_file("clusters/a1.npz"))["X"], 20),
    ("a1", lambda: np.load(data_file("clusters/a1.npz"))["X"], 12),
    ("a3", lambda: np.load(data_file("clusters/a3.npz"))["X"], 50),
    ("a3", lambda: np.load(data_file("clusters/a3.npz"))["X"], 30),
    ("digits", lambda: load_digits().data, 10),
    ("birch1", lambda: np.load(data_file("clusters/birch1.npz"))["X"], 100),
    ("noise 20,000 × 2", lambda: inputs.noise(20_000, 2), 200),
    ("MNIST 43, 20,000 rows", lambda: inputs.mnist_components()[:20_000], 50),
]
ROUNDING = 1e-5  # two runs that find the same optimum differ by a few boundary rows


def compare(name, X, k):
    fits = {
        "fewer": lambda seed: fewer.KMeans(k, effort="best", random_state=seed).fit(X).cluster_centers_,
        "bkmeans": lambda seed: BKMeans(n_clusters=k, random_state=seed).fit(X).cluster_centers_,
    }
    fits["fewer"](0)
    return peers.inertia_line(name, X, race(fits, warm=False), 5, ROUNDING)


def run():
    for title, make, k in FITS:
        if wanted(name := f"best K-means, {title}, k={k}"):
            yield compare(name, make().astype(np.float64), k)
    if wanted(name := "choose_k over 1 to 20, blobs 1M × 8"):
        X = inputs.blobs(10**6, 8, 13, spread=2).astype(np.float32)
        timings = race(
            {"sweep": lambda _: fewer.choose_k(X, range(1, 21)), "fit": lambda _: fewer.KMeans(20).fit(X)}
        )
        best = timings["sweep"].results[0].best
        seconds = timings["sweep"].seconds, "one fit, k=20", timings["fit"].seconds
        yield Line(name, *seconds, 0.2, f"finds {best} of 13", best == 13)
