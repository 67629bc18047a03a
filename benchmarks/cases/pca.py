"""PCA's `fit` on each shape, with its eigenvalues checked in float64."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from benchmarks import inputs, peers
from benchmarks.harness import Line, fastest_peer, race, wanted

FITS = [
    ("MNIST, uint8", inputs.mnist, 43, 3),
    ("MNIST, float32", lambda: inputs.mnist().astype(np.float32), 43, 1),
    ("200,000 × 200, float64", lambda: inputs.falling_spectrum(200_000, 200, np.float64), 20, 1),
    ("2M × 16, float64", lambda: inputs.falling_spectrum(2 * 10**6, 16, np.float64), 4, 2.5),
    ("5M × 5, float32", lambda: inputs.falling_spectrum(5 * 10**6, 5, np.float32), 2, 2.5),
    ("500 × 20,000, float64", lambda: inputs.falling_spectrum(500, 20_000, np.float64), 20, 2),
    ("10,000 × 4,000, float32", lambda: inputs.falling_spectrum(10_000, 4000, np.float32), 50, 2),
    ("3,000 × 3,000, float64", lambda: inputs.falling_spectrum(3000, 3000, np.float64), 10, 2),
    ("5,000 × 2,000, float64", lambda: inputs.falling_spectrum(5000, 2000, np.float64), 0.9, 2),
    ("sparse 50,000 × 30,000", inputs.documents, 50, 2),
]
TOLERANCE = {np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-8}


def true_variances(X, count):
    if sparse.issparse(X):
        mean = np.asarray(X.mean(axis=0)).ravel()
        scatter = LinearOperator((len(mean),) * 2, lambda v: X.T @ (X @ v - mean @ v), dtype=float)
        return eigsh(scatter, count, return_eigenvectors=False)[::-1] / (X.shape[0] - 1)
    centered = X - X.mean(axis=0, dtype=np.float64)
    centered = centered if len(X) >= X.shape[1] else centered.T
    return np.linalg.eigvalsh(centered.T @ centered)[::-1][:count] / (len(X) - 1)


def compare(name, X, size, target):
    classes = peers.estimators("decomposition", "PCA")
    if sparse.issparse(X):
        classes.pop("intelex", None)
    timings = race(
        {who: lambda _, kind=kind: kind(size).fit(X).explained_variance_ for who, kind in classes.items()}
    )
    peer = fastest_peer(timings)
    ours, theirs = timings["fewer"].results[0], timings[peer].results[0]
    truth = true_variances(X, len(ours))
    error, peer_error = (
        np.abs(found[: len(ours)] / truth[: len(found)] - 1).max() for found in (ours, theirs)
    )
    quality = f"eigenvalues off by {error:.0e}, theirs by {peer_error:.0e}"
    seconds = timings["fewer"].seconds, peer, timings[peer].seconds
    return Line(name, *seconds, target, quality, error <= TOLERANCE[ours.dtype])


def against_the_bare_product(name, X, size):
    pca = peers.estimators("decomposition", "PCA")["fewer"]
    timings = race({"fewer": lambda _: pca(size).fit(X), "bare": lambda _: np.linalg.eigh(X.T @ X)}, range(5))
    return Line(name, timings["fewer"].seconds, "SYRK + eigh", timings["bare"].seconds, 0.87)


def run():
    for title, make, size, target in FITS:
        if wanted(name := f"PCA({size}), {title}"):
            X = make()
            yield compare(name, X, size, target)
            if target == 1:
                yield against_the_bare_product(name, X, size)
