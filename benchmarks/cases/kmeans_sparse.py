"""K-means on TF-IDF rows with planted topics."""

from importlib.util import find_spec

from sklearn.cluster import KMeans
lazy from sparsekmeans import LloydKmeans

import fewer
from benchmarks import inputs, peers
from benchmarks.harness import race

K = 100


def run():
    X = inputs.documents()

    def with_sparsekmeans(seed):
        model = LloydKmeans(n_clusters=K, random_state=seed)
        model.fit(X)
        return model.centroids.to_dense(fill_value=0)

    fits = {
        "fewer": lambda seed: fewer.KMeans(K, random_state=seed).fit(X).cluster_centers_,
        "scikit-learn": lambda seed: KMeans(K, random_state=seed).fit(X).cluster_centers_,
    }
    if find_spec("sparsekmeans"):
        fits["sparsekmeans"] = with_sparsekmeans
    fits["fewer"](0)
    timings = race(fits, range(1), warm=False)
    name = f"K-means, sparse 50,000 × 30,000, k={K}"
    yield peers.inertia_line(name, X, timings, 5, peer="scikit-learn")
    if "sparsekmeans" in fits:
        yield peers.inertia_line(name, X, timings, 1, peer="sparsekmeans")
