"""The sweep of the calls that have no peer, against fixed limits. A line gives the slowest of its group."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import fewer
from benchmarks.harness import Line, wanted
from benchmarks.sweeping import (
    COMMAND_SECONDS,
    PLOT_SECONDS,
    classes_of,
    limited,
    slowest,
    table,
    timed,
    title,
)

TABLES = [
    ("float64", 1000, 10),
    ("heavy tails", 10**6, 10),
    ("float32", 100, 100_000),
    ("sparse", 20_000, 1000),
]


def choices(X, folder):
    calls = {choose.__name__: partial(choose, X) for choose in (fewer.choose_k, fewer.choose_components)}
    return calls | {"KMeans('auto').fit": partial(fewer.KMeans("auto").fit, X)}


def explanations(X, folder):
    pca, columns = fewer.PCA(5, scale=True).fit(X), table("uniform", X.shape[0], 3)
    names = "loadings_", "contributions_", "cos2_"
    return {name: partial(getattr, pca, name) for name in names} | {
        "explain_rows": partial(pca.explain_rows, X),
        "correlate": partial(pca.correlate, X, columns),
        "varimax": pca.varimax,
        "get_feature_names_out": pca.get_feature_names_out,
        "the notebook's tables": pca._repr_html_,
    }


def files(X, folder):
    models = {"PCA": fewer.PCA(5).fit(X), "KMeans": fewer.KMeans(20, effort="fast").fit(X)}
    if X.shape[0] * X.shape[1] < 2**24:
        few, y = X[:5000], classes_of(X[:5000])
        models |= {
            name: getattr(fewer, name)().fit(few, y)
            for name in ("SVC", "RandomForestClassifier", "LogisticRegression")
        }
    calls = {}
    for name, model in models.items():
        fewer.save(model, path := folder / f"{name}.fewer")
        loaded, rows = fewer.load(path), X if name in ("PCA", "KMeans") else X[:10_000]
        calls[f"save {name}"], calls[f"load {name}"] = (
            partial(fewer.save, model, path),
            partial(fewer.load, path),
        )
        for call in {"PCA": ["transform", "scores"], "KMeans": ["transform", "predict"]}.get(
            name, ["predict"]
        ):
            calls[f"a loaded {name}'s {call}"] = partial(getattr(loaded, call), rows)
    undo = fewer.load(folder / "PCA.fewer").inverse_transform
    return calls | {
        "a loaded PCA's inverse_transform": partial(undo, np.ones((min(X.shape[0], 10**7 // X.shape[1]), 5)))
    }


def run():
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        groups = {"choosing a size": choices, "explaining a PCA": explanations, "saved models": files}
        for spec in TABLES:
            for group, calls in groups.items():
                if wanted(name := title(group, *spec)):
                    yield slowest(name, calls(table(*spec), folder), PLOT_SECONDS)
        if wanted(name := "a loaded model of 4,096 × 128 labels one vector"):
            X = table("float32", 4096, 128)
            fewer.save(fewer.KMeans(len(X), init=X, max_iter=1).fit(X), folder / "model.fewer")
            predict = fewer.load(folder / "model.fewer").predict
            yield Line(name, timed({"fewer": lambda _: predict(X[7])})["fewer"].seconds, "the limit", 1e-3, 1)
        for spec in (("heavy tails", 2000, 20), ("float32", 100, 20_000)):
            if wanted(name := title("compare", *spec)):
                yield limited(
                    name, partial(fewer.compare, table(*spec), classes_of(table(*spec))), COMMAND_SECONDS
                )
    table.cache_clear()
