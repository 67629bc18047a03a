"""Fit plus predict for each classifier, against the faster of scikit-learn and scikit-learn-intelex."""

import warnings
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from scipy.special import logsumexp
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

import fewer
from benchmarks.harness import Line, data_file, fastest_peer, race, wanted

C = 100
# scikit-learn's SVM takes many minutes on all of MNIST's pixels, so there it only checks this many rows.
AGREEMENT_ROWS = 10_000
PEERS = {"scikit-learn": "sklearn"} | ({"intelex": "sklearnex"} if find_spec("sklearnex") else {})


def split(X, y):
    """A random 80% to fit and 20% to test."""
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[: len(y) * 4 // 5], order[len(y) * 4 // 5 :]
    return X[train], y[train], X[test], y[test]


@cache
def mnist():
    with np.load(data_file("mnist.npz")) as arrays:
        return split(arrays["X"].astype(np.float32), arrays["y"])


def reduced_mnist():
    X, y, test_X, test_y = mnist()
    pca = fewer.PCA(43).fit(X)
    return pca.transform(X), y, pca.transform(test_X), test_y


def generated(*shape, **options):
    X, y = make_classification(*shape, **options, random_state=0)
    return split(X.astype(np.float32), y)


DATA = {
    "MNIST, 784 pixels": mnist,
    "MNIST, 43 components": reduced_mnist,
    "two overlapping classes, 50,000 × 8": partial(
        generated, 50_000, 8, n_informative=6, n_redundant=0, n_clusters_per_class=3, class_sep=0.7,
        flip_y=0.1,
    ),
    "five unbalanced classes, 30,000 × 40": partial(
        generated, 30_000, 40, n_informative=15, n_redundant=15, n_classes=5, flip_y=0.03,
        weights=[0.4, 0.3, 0.15, 0.1, 0.05],
    ),
}  # fmt: skip


def classifier(library, kind, seed=0):
    """A new classifier from "fewer", "sklearn" or "sklearnex", with the settings that suit it best."""
    module, name, options = {
        "SVM": ("svm", "SVC", {} if library == "fewer" else {"cache_size": 2000}),
        "forest": ("ensemble", "RandomForestClassifier", {"n_jobs": -1, "random_state": seed}),
        "logistic": ("linear_model", "LogisticRegression", {"C": C, "solver": "lbfgs", "max_iter": 500}),
    }[kind]
    return getattr(fewer if library == "fewer" else import_module(f"{library}.{module}"), name)(**options)


def fit_and_predict(library, kind, data, seed):
    model = classifier(library, kind, seed).fit(*data[:2])
    return model, model.predict(data[2])


def objective(model, X, y):
    coefficients = model.coef_.astype(np.float64)
    logits = X @ coefficients.T + model.intercept_
    logits = np.hstack([0 * logits, logits]) if logits.shape[1] == 1 else logits
    losses = logsumexp(logits, axis=1) - logits[np.arange(len(y)), y]
    return (losses.sum() + (coefficients**2).sum() / (2 * C)) / len(y)


def quality(kind, data, timings):
    if kind == "logistic":
        values = {name: objective(timing.results[0][0], *data[:2]) for name, timing in timings.items()}
        ours, iterations = values.pop("fewer"), timings["fewer"].results[0][0].n_iter_[0]
        text = f"objective {ours:.7f} after {iterations} iterations; best peer {min(values.values()):.7f}"
        return text, ours <= min(values.values()) * (1 + 1e-7) and iterations < 500
    predictions = {
        name: np.array([result[1] for result in timing.results]) for name, timing in timings.items()
    }
    if kind == "forest":
        ours, theirs = (np.mean(predictions[name] == data[3]) for name in ("fewer", "scikit-learn"))
        return f"accuracy {ours:.4f}; scikit-learn {theirs:.4f}", ours >= theirs - 0.003
    where = ""
    if "scikit-learn" not in predictions:
        some = data[0][:AGREEMENT_ROWS], data[1][:AGREEMENT_ROWS], data[2][: AGREEMENT_ROWS // 2]
        predictions["fewer"], predictions["scikit-learn"] = (
            fit_and_predict(name, kind, some, 0)[1] for name in ("fewer", "sklearn")
        )
        where = f", fitted on {AGREEMENT_ROWS:,} rows"
    agreement = np.mean(predictions["fewer"] == predictions["scikit-learn"])
    return f"agrees with scikit-learn on {agreement:.2%}{where}", agreement >= 0.998


def line(kind, title):
    data, is_mnist = DATA[title](), title.startswith("MNIST")
    libraries = {"fewer": "fewer"} | PEERS
    if kind == "SVM" and data[0].shape[1] > 100 and len(PEERS) > 1:
        del libraries["scikit-learn"]
    for library in libraries.values():
        fit_and_predict(library, kind, [part[:1500] for part in data], 0)
    repeats = 1 if kind == "SVM" or data[0].shape[1] > 100 else 3 if is_mnist else 5
    contenders = {name: partial(fit_and_predict, library, kind, data) for name, library in libraries.items()}
    timings = race(contenders, range(repeats), warm=False)
    peer, target = fastest_peer(timings), {"SVM": 4 if is_mnist else 2, "logistic": 3, "forest": 2}[kind]
    seconds = timings["fewer"].seconds, peer, timings[peer].seconds
    return Line(f"{kind}: {title}", *seconds, target, *quality(kind, data, timings))


def run():
    warnings.simplefilter("ignore", ConvergenceWarning)  # the table gives each side's objective
    for kind in ("SVM", "logistic", "forest"):
        for title in DATA:
            if wanted(f"{kind}: {title}"):
                yield line(kind, title)
