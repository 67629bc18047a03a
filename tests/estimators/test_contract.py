import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import cluster, decomposition
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fewer

IRIS = load_iris()
# Weights are tested from an explicit start, and within the rank, in the tests of each algorithm.
WEIGHT_CHECKS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "random starts and null components differ"
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [fewer.PCA(), fewer.KMeans(2)], expected_failed_checks=lambda estimator: WEIGHT_CHECKS
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(fewer.PCA(), decomposition.PCA()), (fewer.KMeans(), cluster.KMeans())]
)
def test_offers_all_of_scikit_learns_surface(ours, theirs):
    assert set(theirs.get_params()) <= set(ours.get_params())
    public = {name for name in dir(theirs.fit(IRIS.data)) if not name.startswith("_")}
    assert public <= set(dir(ours.fit(IRIS.data)))


def test_pipeline_in_a_parallel_grid_search():
    pipeline = make_pipeline(fewer.PCA(), fewer.KMeans(), LogisticRegression(max_iter=500))
    grid = {"pca__n_components": [2, 0.99], "kmeans__n_clusters": [1, 6]}
    search = GridSearchCV(pipeline, grid, n_jobs=2, cv=3, error_score="raise").fit(IRIS.data, IRIS.target)
    assert search.best_params_["kmeans__n_clusters"] == 6
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("estimator", [fewer.PCA(2, scale=True), fewer.KMeans(3)])
def test_clone_and_pickle(estimator):
    expected = estimator.fit_transform(IRIS.data)
    np.testing.assert_array_equal(clone(estimator).fit_transform(IRIS.data), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimator)).transform(IRIS.data), expected)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(("estimator", "prefix"), [(fewer.PCA(2), "pca"), (fewer.KMeans(2), "kmeans")])
def test_frames_in_and_out(library, estimator, prefix):
    frame = library.DataFrame(dict(zip("abcd", IRIS.data.T, strict=True)))
    fitted = clone(estimator).set_output(transform=library.__name__).fit(frame)
    output = fitted.transform(frame)
    assert isinstance(output, library.DataFrame)
    assert list(output.columns) == [f"{prefix}0", f"{prefix}1"]
    assert list(fitted.feature_names_in_) == list("abcd")
    np.testing.assert_allclose(output.to_numpy(), clone(estimator).fit_transform(IRIS.data), atol=1e-9)
    with pytest.raises(ValueError, match="feature names"):
        fitted.transform(frame[["b", "a", "c", "d"]])


@pytest.mark.parametrize("n_rows", [60, 70_000], ids=["small", "kernels"])
@pytest.mark.parametrize("estimator", [fewer.PCA(3), fewer.KMeans(3)], ids=["pca", "kmeans"])
class TestEveryInput:
    @staticmethod
    def table(n_rows):
        random = np.random.default_rng(0)
        return random.integers(0, 20, (n_rows, 8)) * np.arange(1, 9) + 90 * random.integers(0, 2, (n_rows, 1))

    @pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "int64", "float16", ">f8"])
    def test_types(self, estimator, n_rows, dtype):
        X = self.table(n_rows)
        output = clone(estimator).fit_transform(X.astype(dtype))
        assert output.dtype == (np.float32 if dtype in ("float32", "float16") else np.float64)
        if output.dtype == np.float64 or isinstance(estimator, fewer.PCA):
            np.testing.assert_allclose(output, clone(estimator).fit_transform(X.astype(float)), atol=0.02)

    @pytest.mark.parametrize(
        "layout", [np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[:, ::2], np.array]
    )
    def test_layouts_and_read_only(self, estimator, n_rows, layout):
        X = self.table(n_rows).astype(float)
        odd = layout(X)
        odd.flags.writeable = False
        np.testing.assert_allclose(
            clone(estimator).fit_transform(odd), clone(estimator).fit_transform(X), atol=1e-8
        )
        np.testing.assert_array_equal(odd, self.table(n_rows))

    @pytest.mark.filterwarnings("error")
    @pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
    def test_names_the_place_of_a_bad_value(self, estimator, n_rows, value, name):
        X = self.table(n_rows).astype(np.float32)
        fitted = clone(estimator).fit(X)
        X[n_rows - 7, 5] = value
        for method in (clone(estimator).fit, fitted.transform, fitted.score):
            with pytest.raises(ValueError, match=f"{name} at row {n_rows - 7}, column 5"):
                method(X)


@pytest.mark.parametrize("estimator", [fewer.PCA(), fewer.KMeans(2)])
def test_no_rows(estimator):
    with pytest.raises(ValueError, match="0 sample"):
        estimator.fit(np.empty((0, 3)))


def test_centres_that_were_assigned_with_no_fit():
    kmeans = fewer.KMeans(2)
    kmeans.cluster_centers_ = np.eye(2)
    assert kmeans.predict(np.array([[0.0, 3], [3, 0]])).tolist() == [1, 0]
    with pytest.raises(fewer.InputError, match="3 columns"):
        kmeans.predict(np.eye(3))


def test_assigned_attributes_are_obeyed_and_saved(tmp_path):
    ours, theirs = fewer.PCA().fit(IRIS.data), decomposition.PCA().fit(IRIS.data)
    for pca in (ours, theirs):
        pca.components_, pca.mean_ = -pca.components_[:2], pca.mean_ + 1
    np.testing.assert_allclose(ours.transform(IRIS.data), theirs.transform(IRIS.data), atol=1e-9)
    kmeans = fewer.KMeans(3).fit(IRIS.data)
    kmeans.cluster_centers_ = kmeans.cluster_centers_[::-1]
    np.testing.assert_array_equal(kmeans.predict(IRIS.data), 2 - kmeans.labels_)
    for model in (ours, kmeans):
        fewer.save(model, tmp_path / "m.fewer")
        np.testing.assert_allclose(
            fewer.load(tmp_path / "m.fewer").transform(IRIS.data), model.transform(IRIS.data)
        )
