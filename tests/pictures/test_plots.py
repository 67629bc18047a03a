import io
from itertools import combinations

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text

import fewer
from fewer import plot
from fewer.io.blocks import Blocks
from fewer.io.shapes import recognized_shape
from fewer.plot.data import data_of
from fewer.plot.dots import MOST_DOTS, ROWS_DRAWN, coloring, thinned

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")  # where no font has Korean


@pytest.fixture(scope="module")
def arguments(wine, digits, photograph, study):
    """What to call each plot with."""
    (X, y), pixels = wine, digits[0]
    pca, kmeans = fewer.PCA(3, scale=True).fit(X), fewer.KMeans(3, init=X[:3], history=True).fit(X)
    of_pixels = fewer.PCA(10).fit(pixels)
    by_arguments = {
        "scree cumulative loadings correlation_circle": [pca],
        "outliers principal_axes projection": [pca, X],
        "scores scores_3d biplot": [pca, X, y],
        "associations": [pca, X, {"$m_$": y}],
        "component_images": [of_pixels],
        "reconstructions": [of_pixels, pixels],
        "clusters steps silhouettes profiles": [kmeans, X],
        "sizes": [kmeans],
        "criteria": [fewer.choose_k(X, range(1, 6))],
        "center_images": [fewer.KMeans(3).fit(pixels[:200])],
        "before_after palette color_cloud": [fewer.quantize(photograph, 5)],
        "accuracy cost overfitting confusion": [study],
    }
    return {name: given for names, given in by_arguments.items() for name in names.split()}


def dots_of(ax):
    (drawn,) = [each for each in ax.collections if each in ROWS_DRAWN]
    return np.asarray(drawn.get_offsets()), ROWS_DRAWN[drawn], drawn.get_facecolors()


def texts_of(ax):
    return [text.get_text() for text in ax.findobj(Text)]


@pytest.mark.parametrize("name", plot.__all__)
def test_each_plot_draws_on_the_axes_given_and_nowhere_else(name, arguments):
    settings, ax = dict(mpl.rcParams), Figure(layout="constrained").add_subplot()
    drawn = getattr(plot, name)(*arguments[name], ax=ax)
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)  # "$x_$" would fail here as mathtext
    assert drawn is ax or (drawn.name == "3d" and drawn in ax.child_axes)
    assert drawn.get_title("left")
    assert dict(mpl.rcParams) == settings
    assert not pyplot.get_fignums()


def test_without_axes_a_plot_opens_a_figure_of_its_own(arguments):
    first, second = plot.scree(*arguments["scree"]), plot.scree(arguments["scree"][0].result_)
    assert [pyplot.figure(number) for number in pyplot.get_fignums()] == [first.figure, second.figure]


def test_the_scree_has_the_spectrum_and_each_rule(wine):
    ax = plot.scree(fewer.PCA(2, scale=True).fit(wine[0]))
    shares = np.linalg.eigvalsh(np.corrcoef(wine[0].T))[::-1] / 6
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], shares)
    (kaiser,) = [text for text in texts_of(ax) if "kaiser" in text or "every rule" in text]
    assert kaiser.endswith(f": {np.count_nonzero(shares > 1 / 6)}")


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array, pl.from_numpy, np.ndarray.tolist])
def test_each_dot_is_at_its_rows_scores_in_its_labels_colour(kind, wine):
    X, y = wine[0].to_numpy(), wine[1]
    pca = fewer.PCA(3).fit(X)
    xy, rows, colors = dots_of(plot.scores(pca, kind(X), y, components=(3, 1)))
    np.testing.assert_allclose(xy, pca.transform(X)[rows][:, [2, 0]], atol=1e-7)
    assert sorted(rows) == list(range(len(X)))
    assert len(set(zip(y[rows], map(tuple, colors), strict=True))) == len(np.unique(colors, axis=0)) == 3


def test_a_frames_columns_are_matched_by_name(wine):
    X, y = wine
    pca = fewer.PCA(2).fit(X)
    ax = plot.scores(pca, X[X.columns[::-1]].assign(kind=y), "kind")
    xy, rows, _ = dots_of(ax)
    np.testing.assert_allclose(xy, pca.transform(X)[rows])
    assert {"kind", *y} <= set(texts_of(ax))


def test_labels_that_name_their_rows_are_matched_by_name(wine):
    X, y = wine
    backwards = X.assign(kind=y)["kind"][::-1]
    np.testing.assert_array_equal(data_of(None, X, 6, backwards).known["kind"], y)
    np.testing.assert_array_equal(data_of(None, X, 6, meta=backwards.to_frame()).known["kind"], y)
    with pytest.raises(fewer.InputError, match="lacks columns"):
        plot.scores(fewer.PCA(2).fit(X), X.add_suffix("2"))


def test_clusters_are_coloured_as_they_are_labelled(arguments):
    kmeans, X = arguments["clusters"]
    _, rows, colors = dots_of(plot.clusters(kmeans, X))
    assert len(set(zip(kmeans.labels_[rows], map(tuple, colors), strict=True))) == 3


def test_names_of_columns_that_point_the_same_way_do_not_overlap():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 1)) + 0.2 * random.normal(size=(200, 10))
    ax = plot.correlation_circle(fewer.PCA(2).fit(X))
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in ax.texts if text.get_visible()]
    assert len(boxes) == 10
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


@given(seed=st.integers(0, 99), angle=st.floats(0, 6.3))
def test_thinning_keeps_a_lone_outlier(seed, angle):
    xy = np.random.default_rng(seed).normal(size=(20_000, 2))
    xy[seed] = 30 * np.cos(angle), 30 * np.sin(angle)
    rows = thinned(xy)
    assert seed in rows
    assert len(set(rows)) == len(rows) < 1.2 * MOST_DOTS


def test_a_sample_of_streamed_rows_keeps_their_names_and_labels():
    numbers = np.arange(40 * 1000.0)
    blocks = Blocks(
        lambda at: np.tile(numbers[1000 * at :][:1000, None], 900), [1000] * 40, 900, numbers.dtype
    )
    data = data_of(None, blocks, 900, numbers)
    assert data.X.shape[0] < data.n_rows == 40_000
    assert data.X[0, 0] < 1000 and data.X[-1, 0] > 39_000
    np.testing.assert_array_equal(data.known["label"], data.X[:, 0])
    assert data.name_of(777) == f"row {data.X[777, 0]:.0f}"


@pytest.mark.parametrize("kind", ["file", "dask"])
def test_rows_that_are_not_in_memory_can_be_drawn(kind, wine, tmp_path):
    X = wine[0].to_numpy()
    np.save(source := tmp_path / "rows.npy", X)
    if kind == "dask":
        source = pytest.importorskip("dask.array").from_array(X, chunks=(50, 3))
    pca = fewer.PCA(2).fit(X)
    xy, rows, _ = dots_of(plot.scores(pca, source))
    np.testing.assert_allclose(xy, pca.transform(X)[rows])


def test_quantities_get_shades_and_blanks_get_a_colour_of_their_own():
    assert coloring(np.linspace(0, 1, 50)).is_scale
    groups = coloring(np.array([10, 9, np.nan, 10]))
    assert [name for _, name in groups.legend] == ["9", "10", "(blank)"]
    assert len(set(groups.colors)) == 3
    assert coloring(np.arange(99).astype(str)).legend[-1][1] == "others"


def test_images_are_told_from_other_rows_of_square_length(digits):
    random = np.random.default_rng(0)
    embeddings, spectra = random.normal(size=(500, 64)), random.normal(size=(500, 256)).cumsum(axis=1)
    shapes = [recognized_shape(fewer.PCA(10).fit(X).components_) for X in (digits[0], embeddings, spectra)]
    assert shapes == [(8, 8), None, None]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda pca, X: plot.scree(fewer.PCA()), "not fitted"),
        (lambda pca, X: plot.clusters(pca, X), "needs a KMeans"),
        (lambda pca, X: plot.scores(pca, X[:, :2]), "6 columns"),
        (lambda pca, X: plot.scores(pca, X, [1, 2]), "each of 178 rows"),
        (lambda pca, X: plot.scores(pca, X, components=(0, 1)), "counted from 1"),
        (lambda pca, X: plot.scores(pca, X * np.nan), "NaN"),
        (lambda pca, X: plot.component_images(pca), "not a square"),
        (lambda pca, X: plot.component_images(pca, shape=(2, 2)), "does not fit"),
        (lambda pca, X: plot.steps(fewer.KMeans(2).fit(X), X), "history=True"),
        (lambda pca, X: plot.criteria(fewer.KMeans(2).fit(X)), "choose_k"),
    ],
)
def test_a_wrong_argument_is_explained(call, message, wine):
    X = wine[0].to_numpy()
    with pytest.raises(fewer.InputError, match=message):
        call(fewer.PCA(2).fit(X), X)
