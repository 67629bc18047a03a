"""MNIST from uint8 to labels: the components that hold 80% of the variance, then 10 clusters."""

import numpy as np

from benchmarks import inputs, peers
from benchmarks.harness import Line, fastest_peer, race


def run():
    X, pcas, kmeans = (
        inputs.mnist(),
        peers.estimators("decomposition", "PCA"),
        peers.estimators("cluster", "KMeans"),
    )

    def job(who):
        def call(seed):
            pca = pcas[who](0.8)
            scores = pca.fit_transform(X if who == "fewer" else X.astype(np.float32))  # their quickest type
            return pca.explained_variance_ratio_, scores, kmeans[who](10, random_state=seed).fit(scores)

        return call

    timings = race({who: job(who) for who in pcas}, seeds=range(5))
    peer = fastest_peer(timings)
    ours, theirs = timings["fewer"].results, timings[peer].results
    inertias = [
        np.mean([inputs.inertia(s, km.cluster_centers_) for _, s, km in runs]) for runs in (ours, theirs)
    ]
    excess, same = inertias[0] / inertias[1] - 1, np.allclose(ours[0][0], theirs[0][0], rtol=1e-4)
    quality = f"{len(ours[0][0])} components, {'same' if same else 'OTHER'} variance, inertia {excess:+.2%}"
    seconds = timings["fewer"].seconds, peer, timings[peer].seconds
    yield Line("MNIST: PCA(0.8), then k=10", *seconds, 2, quality, same and excess <= 0.001)
