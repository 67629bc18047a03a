"""The estimators on inputs that nothing was tuned on. The target is only to be no slower than the peer.

`--only` takes a group, such as K-means, PCA or SVC. The other `sweep-` cases time the rest of the library.
"""

import warnings
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import IncrementalPCA
from sklearn.preprocessing import normalize

import fewer
from benchmarks import inputs, peers
from benchmarks.harness import wanted
from benchmarks.sweeping import (
    KINDS,
    REFERENCE,
    classes_of,
    line,
    plain,
    table,
    timed,
    title,
)

# Kind, rows, columns, and the number of clusters or components.
KMEANS = [
    *[
        ("float64", *shape)
        for shape in [(30, 3, 4), (300, 5, 5), (1000, 2, 3), (1000, 10, 8), (3000, 20, 10)]
    ],
    *[("float64", *shape) for shape in [(5000, 4, 6), (10_000, 3, 4), (20_000, 10, 4), (20_000, 30, 25)]],
    *[("float64", *shape) for shape in [(2000, 200, 5), (200, 8, 190), (2000, 8, 1800), (100, 100_000, 4)]],
    *[("float64", *shape) for shape in [(10_000, 1, 5), (10**6, 1, 12), (100_000, 10, 1), (500, 3000, 20)]],
    *[(kind, 100_000, 20, 12) for kind in KINDS if kind not in ("float64", "sparse", "uniform")],
    ("duplicates", 5000, 6, 150),
    ("heavy tails", 2000, 5, 8),
    ("uniform", 5000, 50, 10),
    ("sparse", 500, 2000, 5),
    ("sparse", 5000, 100_000, 20),
    ("sparse", 50_000, 100, 10),
]
PCA = [
    *[("float64", *shape) for shape in [(30, 3, 2), (1000, 10, 2), (5000, 50, None), (20_000, 100, 10)]],
    *[
        ("float64", *shape)
        for shape in [(10**6, 1, 1), (100, 100_000, 5), (100, 100_000, None), (60, 500, 3)]
    ],
    *[
        ("float64", *shape)
        for shape in [(1000, 1000, None), (900, 900, 2), (5000, 600, 5), (2000, 60, "mle")]
    ],
    *[(kind, 200_000, 40, 5) for kind in KINDS if kind not in ("float64", "weighted", "sparse", "uniform")],
    ("float32", 3000, 1200, None),
    ("float32", 800, 5000, None),
    ("duplicates", 1000, 3000, 300),
    ("uniform", 4000, 2000, 10),
    ("sparse", 500, 2000, 5),
    ("sparse", 5000, 100_000, 20),
    ("sparse", 200_000, 300, 10),
    ("sparse", 20_000, 1000, 200),
    ("sparse", 800, 30_000, 150),
]
# The tables on which each method is called.
METHODS = [
    ("float64", 1000, 10, 4),
    ("float64", 10_000, 10, 4),
    ("Fortran", 200_000, 30, 10),
    ("pandas", 100, 10, 4),
    ("int64", 100, 100_000, 4),
    ("sparse", 20_000, 20_000, 10),
]
BATCHES = [("float64", 5000, 10, 4, 50), ("float32", 100_000, 50, 20, 100), ("float64", 2000, 2000, 10, 10)]
CLASSIFIERS = {"LogisticRegression": "linear_model", "SVC": "svm", "RandomForestClassifier": "ensemble"}
OTHER_METHODS = {
    "PCA": ("decomposition", [4], "score get_covariance get_precision fit_transform"),
    "KMeans": ("cluster", [8], "fit_predict fit_transform"),
    "LogisticRegression": ("linear_model", [], "predict decision_function predict_proba predict_log_proba"),
    "SVC": ("svm", [], "predict decision_function"),
    "RandomForestClassifier": ("ensemble", [], "predict predict_proba predict_log_proba"),
}
LABELLED = [("float64", 200, 5), ("pandas", 5000, 20), ("bool", 3000, 100), ("float32", 100, 20_000)]


def inertia_excess(X, timings, peer=REFERENCE, weights=None):
    X = plain(X) if weights is None else plain(X).repeat(weights, axis=0)
    ours, theirs = (np.mean([inputs.inertia(X, c) for c in timings[who].results]) for who in ("fewer", peer))
    excess = (ours - theirs) / max(theirs, 1e-9)
    return f"inertia {excess:+.2%}", excess <= 0.001


def contenders(module, name, X):
    """Without intelex where it only calls scikit-learn, or runs out of memory on a wide table."""
    classes = peers.estimators(module, name)
    if sparse.issparse(X) or (name == "PCA" and X.shape[1] > 2 * X.shape[0]):
        classes.pop("intelex", None)
    return classes


def kmeans_fit(name, kind, n, d, k):
    X, weights = table(kind, n, d), np.arange(n) % 4 if kind == "weighted" else None

    def fit(model, seed):
        return model(k, random_state=seed).fit(X, sample_weight=weights).cluster_centers_

    timings = timed(
        {who: partial(fit, model) for who, model in contenders("cluster", "KMeans", X).items()}, 2
    )
    return line(name, timings, *inertia_excess(X, timings, weights=weights))


def cosine_fit(name, kind, n, d, k):
    X, theirs = table(kind, n, d), contenders("cluster", "KMeans", None)[REFERENCE]
    fits = {
        "fewer": lambda seed: fewer.KMeans(k, metric="cosine", random_state=seed).fit(X),
        REFERENCE: lambda seed: theirs(k, random_state=seed).fit(normalize(X.astype(np.float32))),
    }
    return line(name, timed(fits))


def pca_fit(name, kind, n, d, count):
    X = table(kind, n, d)

    def fit(model, _):
        return model(count).fit(X).explained_variance_

    timings = timed(
        {who: partial(fit, model) for who, model in contenders("decomposition", "PCA", X).items()}
    )
    excess = timings["fewer"].results[0].sum(dtype=float) / timings[REFERENCE].results[0].sum(dtype=float) - 1
    return line(name, timings, f"variance kept {excess:+.2%}", excess > -1e-3)


def method(module, estimator, call, name, kind, n, d, size):
    X, calls = table(kind, n, d), {}
    for who, model in contenders(module, estimator, X).items():
        fitted = model(size).fit(X[:2000])
        given = fitted.transform(X) if call == "inverse_transform" else X
        calls[who] = lambda _, fitted=fitted, given=given: getattr(fitted, call)(given) is None
    return line(name, timed(calls))


def in_batches(X, count, models, attribute):
    def fit(make, seed):
        model = make(seed)
        for batch in np.array_split(X, count):
            model.partial_fit(batch)
        return getattr(model, attribute)

    return timed({who: partial(fit, make) for who, make in models.items()})


def kmeans_batches(name, kind, n, d, k, count):
    classes = {"fewer": fewer.KMeans, "MiniBatchKMeans": MiniBatchKMeans}
    models = {who: lambda seed, model=model: model(k, random_state=seed) for who, model in classes.items()}
    timings = in_batches(X := table(kind, n, d), count, models, "cluster_centers_")
    return line(name, timings, *inertia_excess(X, timings, "MiniBatchKMeans"))


def pca_batches(name, kind, n, d, size, count):
    models = {"fewer": lambda _: fewer.PCA(size), "IncrementalPCA": lambda _: IncrementalPCA(size)}
    timings = in_batches(table(kind, n, d), count, models, "explained_variance_")
    excess = timings["fewer"].results[0].sum() / timings["IncrementalPCA"].results[0].sum() - 1
    return line(name, timings, f"variance kept {excess:+.2%}", excess > -1e-3)


def classifier(estimator, name, kind, n, d):
    X, half = table(kind, n, d), n // 2
    y, theirs = classes_of(X), contenders(CLASSIFIERS[estimator], estimator, X)[REFERENCE]
    options = {"n_jobs": -1} if "Forest" in estimator else {}

    def accuracy(model, _):
        return model().fit(X[:half], y[:half]).score(X[half:], y[half:])

    models = {"fewer": getattr(fewer, estimator), REFERENCE: partial(theirs, **options)}
    timings = timed({who: partial(accuracy, model) for who, model in models.items()})
    ours, theirs = (np.mean(timings[who].results) for who in models)
    return line(name, timings, f"accuracy {ours:.3f}, theirs {theirs:.3f}", ours >= theirs - 0.5 / half**0.5)


def other_methods(estimator, name, kind, n, d):
    """The line of the method that compares worst, of those that have no line of their own."""
    X, lines = table(kind, n, d), []
    module, size, calls = OTHER_METHODS[estimator]
    y, options = classes_of(X), {"n_jobs": -1} if "Forest" in estimator else {}
    classes = {"fewer": getattr(fewer, estimator), REFERENCE: contenders(module, estimator, X)[REFERENCE]}
    models = {who: model(*size, **options).fit(X[:2000], y[:2000]) for who, model in classes.items()}
    for call in calls.split():
        given = () if call.startswith("get") else (X,)
        jobs = {who: partial(getattr(model, call), *given) for who, model in models.items()}
        timings = timed({who: lambda _, job=job: job() is None for who, job in jobs.items()})
        lines.append(line(f"{name}: {call}, the worst of {len(calls.split())}", timings))
    return min(lines, key=lambda found: found.peer_seconds / found.seconds)


def estimator_jobs():
    """The name of each line, the function that makes it, and that function's table and size."""
    yield from ((f"K-means({spec[3]}).fit", kmeans_fit, spec) for spec in KMEANS)
    for kind in ("uint8", "float16"):
        yield "K-means(20, cosine).fit", cosine_fit, (kind, 50_000, 128, 20)
    yield from ((f"PCA({spec[3]}).fit", pca_fit, spec) for spec in PCA)
    for spec in METHODS:
        for call in ("predict", "transform", "score"):
            yield f"K-means({spec[3]}).{call}", partial(method, "cluster", "KMeans", call), spec
        for call in ("transform", "inverse_transform", "score_samples") if spec[2] < 1000 else ["transform"]:
            yield f"PCA({spec[3]}).{call}", partial(method, "decomposition", "PCA", call), spec
    for spec in BATCHES:
        yield f"K-means({spec[3]}).partial_fit × {spec[4]}", kmeans_batches, spec
        yield f"PCA({spec[3]}).partial_fit × {spec[4]}", pca_batches, spec
    for estimator in CLASSIFIERS:
        yield from ((f"{estimator}.fit and score", partial(classifier, estimator), spec) for spec in LABELLED)
    for estimator in OTHER_METHODS:
        for spec in (("float64", 200, 5), ("float32", 20_000, 60)):
            yield f"{estimator}, other methods", partial(other_methods, estimator), spec


def run():
    with warnings.catch_warnings(action="ignore"):
        for call, job, spec in estimator_jobs():
            if wanted(name := title(call, *spec[:3])):
                yield job(name, *spec)
    table.cache_clear()
