"""Every public call on inputs that nothing was tuned on. The target is only to be no slower than the peer.

What has no peer is set against a fixed limit. `--only` takes a group: K-means, PCA, quantize, plot.
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import matplotlib.figure
import numpy as np
from PIL import Image
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import IncrementalPCA
from sklearn.preprocessing import normalize

import fewer
from benchmarks import inputs, peers
from benchmarks.cases import colors
from benchmarks.harness import Line, data_file, wanted
from benchmarks.sweeping import (
    COMMAND_SECONDS,
    KINDS,
    PAGE_SECONDS,
    PLOT_SECONDS,
    REFERENCE,
    limited,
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


def classes_of(X):
    """Three, which the first two columns tell apart but for some noise."""
    score = plain(X)[:, :2].sum(axis=1) + 0.3 * np.random.default_rng(0).standard_normal(len(X))
    return np.digitize(score, np.quantile(score, [0.3, 0.7]))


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


def photograph(name):
    return Image.open(data_file(f"photos/{name}.png")).convert("RGB")


IMAGES = {
    "an icon": lambda: photograph("flowers").resize((48, 48)),
    "a thumbnail": lambda: photograph("city").resize((200, 150)),
    "grey": lambda: photograph("baby").convert("L").convert("RGB"),
    "near grey": lambda: Image.blend(
        photograph("city").convert("L").convert("RGB"), photograph("city"), 0.05
    ),
    "haze": partial(photograph, "haze"),
    "a screenshot": partial(photograph, "screenshot"),
    "noise": lambda: Image.fromarray(np.random.default_rng(0).integers(256, size=(400, 400, 3), dtype="u1")),
}


def color_lines():
    for what, make in IMAGES.items():
        for count, dither in ((8, 0.0), (200, 0.0), (32, 1.0), (200, 1.0)):
            if wanted(name := f"quantize({count}, dither={dither:g}), {what}"):
                timings = timed(colors.contenders(image := make(), count, dither))
                results = (timings[who].results[0] for who in ("fewer", colors.PEER))
                ratio = colors.error_ratio(image, *results, 4 if dither else 1)
                yield line(name, timings, f"error {ratio:.2f} of the peer's", ratio <= 1.05)


def drawn(plot, *arguments):
    figure = matplotlib.figure.Figure()
    plot(*arguments, ax=figure.add_subplot(projection="3d" if plot is fewer.plot.scores_3d else None))
    figure.draw_without_rendering()


def picture_lines(folder):
    """The slowest plot of each model, and its report."""
    for spec in (("float64", 10**6, 10), ("float32", 100, 100_000), ("sparse", 20_000, 30_000)):
        if not wanted(name := title("plot", *spec)):
            continue
        X = table(*spec)
        labels, pca, kmeans = np.arange(spec[1]) % 7, fewer.PCA(5).fit(X), fewer.KMeans(20).fit(X)
        plots = {
            "scree cumulative loadings correlation_circle": [pca],
            "scores scores_3d biplot": [pca, X, labels],
            "outliers": [pca, X],
            "associations": [pca, X, {"group": labels}],
            "sizes": [kmeans],
            "clusters silhouettes profiles": [kmeans, X],
        }
        lines = [
            limited(f"{name}: {plot}", partial(drawn, getattr(fewer.plot, plot), *given), PLOT_SECONDS)
            for names, given in plots.items()
            for plot in names.split()
        ]
        yield max(lines, key=lambda found: found.seconds)
        for model in (pca, kmeans):
            write = partial(fewer.report, model, folder / "page.html", X)
            yield limited(f"{name}: report of {type(model).__name__}", write, PAGE_SECONDS)


def other_lines(folder):
    for spec in (("float64", 1000, 10), ("heavy tails", 10**6, 10), ("float32", 100, 100_000)):
        for choose in (fewer.choose_k, fewer.choose_components):
            if wanted(name := title(choose.__name__, *spec)):
                yield limited(name, partial(choose, table(*spec)), PLOT_SECONDS)
    if wanted(name := "a loaded model of 4,096 × 128 labels one vector"):
        X = table("float32", 4096, 128)
        fewer.save(fewer.KMeans(len(X), init=X, max_iter=1).fit(X), folder / "model.fewer")
        predict = fewer.load(folder / "model.fewer").predict
        yield Line(name, timed({"fewer": lambda _: predict(X[7])})["fewer"].seconds, "the limit", 1e-3, 1)
    if wanted(name := title("compare", "heavy tails", 2000, 20)):
        X = table("heavy tails", 2000, 20)
        yield limited(name, partial(fewer.compare, X, classes_of(X)), COMMAND_SECONDS)


def run():
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        for call, job, spec in estimator_jobs():
            if wanted(name := title(call, *spec[:3])):
                yield job(name, *spec)
        table.cache_clear()
        yield from color_lines()
        yield from picture_lines(Path(folder))
        yield from other_lines(Path(folder))
