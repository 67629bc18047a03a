"""Labels are the centres that are nearest in float64, and the kernel settles most of them itself."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fewer.rows.choose import as_rows

pytestmark = pytest.mark.filterwarnings("error")


def near_boundaries(random, centers, count):
    """Rows from on the plane between two centres to well off it, by every power of ten."""
    first, second = centers[random.integers(len(centers), size=(2, count))]
    lean = random.choice([-1, 1], (count, 1)) * 10 ** random.uniform(-9, -0.5, (count, 1))
    return (first + second) / 2 + lean * (first - second)


@pytest.mark.parametrize(
    ("offset", "scale", "dtype"),
    [
        (0, 1, np.float32),
        (1e4, 1, np.float32),
        (0, 1e-30, np.float32),
        (1e33, 1e30, np.float32),
        (1e9, 1e-2, np.float64),
        (0, 1e-140, np.float64),
        (-1e140, 1e138, np.float64),
    ],
)
@pytest.mark.parametrize("n_columns", [1, 43, 128, 130])
def test_whatever_the_offset_and_scale(off_host, true_labels, n_columns, offset, scale, dtype):
    random = np.random.default_rng(n_columns)
    centers = random.standard_normal((70, n_columns))
    X, centers = (
        (offset + scale * A).astype(dtype) for A in (near_boundaries(random, centers, 300), centers)
    )
    labels, distances = map(off_host.get, as_rows(off_host.put(X)).nearest(centers))
    squares = np.square(X.astype(float) - centers[true_labels(X, centers)]).sum(axis=1)
    assert_array_equal(labels, true_labels(X, centers))
    assert_allclose(distances, squares, rtol=1e-12)


@pytest.mark.parametrize("far", [30, 1e4, 1e9, 1e30])
@pytest.mark.parametrize("outlier", ["row", "centre", "both", "column"])
def test_outliers(off_host, true_labels, outlier, far):
    random = np.random.default_rng(0)
    centers = random.standard_normal((9, 5))
    X = near_boundaries(random, centers, 200)
    if outlier == "column":
        X[:, 0], centers[:, 0] = far * (X[:, 0] > 0), far * (centers[:, 0] > 0)
    if outlier in ("centre", "both"):
        centers[4] *= far
    if outlier in ("row", "both"):
        X[17] = 1.01 * centers[4] if outlier == "both" else min(far, 1e9) * X[17]
    assert_array_equal(off_host.get(as_rows(off_host.put(X)).labels(centers)), true_labels(X, centers))


def test_ties_go_to_the_lowest(off_host, true_labels):
    random = np.random.default_rng(0)
    X, centers = random.integers(4, size=(300, 3)), random.integers(4, size=(150, 3)) + [0.5, 0, 0]
    assert_array_equal(off_host.get(as_rows(off_host.put(X)).labels(centers)), true_labels(X, centers))


def test_sums_follow_moving_centres(off_host, blobs, true_labels):
    X, weights = blobs(300, 3, 4, gap=1)[0], np.arange(300) % 3.0
    weights[5] = 1e18  # when it leaves a cluster, it must not leave its rounding there
    tracker, before = as_rows(off_host.put(X), weights).tracker(4), -1
    for start in range(0, 24, 4):
        centers = X[start : start + 4]
        totals, labels = tracker.update(centers), true_labels(X, centers)
        members, squares = np.eye(4)[labels].T * weights, np.square(X - centers[labels]).sum(axis=1)
        assert totals.moved == np.count_nonzero(labels != before)
        assert_allclose(totals.sums, members @ X, rtol=1e-9)
        assert_allclose(totals.weights, members.sum(axis=1), rtol=1e-9)
        assert_allclose(tracker.errors(), members @ squares)
        assert tracker.reach() == pytest.approx(squares[weights > 0].max())
        before = labels


def screened(place, X, centers):
    """What the kernel alone says: -1 where it is unsure."""
    from fewer.kernels.gpu.screen import screen

    halves, origin, scale = as_rows(place.put(X))._screened
    return place.get(screen(halves, (place.put(centers) - origin) * scale))


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e9, 1), (0, 1e-60), (1e62, 1e60)])
@pytest.mark.parametrize(("n_columns", "n_clusters"), [(2, 1), (8, 100), (100, 64), (200, 129)])
def test_the_kernel_is_sure_of_most_rows(fused, blobs, true_labels, n_columns, n_clusters, offset, scale):
    X = blobs(400, n_columns, 40, gap=1)[0]
    X[0] *= 1e3  # an outlier with its own centre must not make the others unsure
    X = offset + scale * X
    labels = screened(fused, X, X[:n_clusters])
    assert np.mean(labels >= 0) > 0.8
    assert_array_equal(labels[labels >= 0], true_labels(X, X[:n_clusters])[labels >= 0])


def test_more_centres_than_eight_bits_of_tiles(fused):
    centers = np.random.default_rng(0).standard_normal((64 * 300 + 1, 16))
    X = centers[::-160] + 0.01
    assert_array_equal(screened(fused, X, centers), np.arange(len(centers))[::-160])


def test_rounding_that_all_leans_one_way(fused, true_labels):
    """Float16 rounds every term against the nearer centre, and for the other: two thirds of the bound."""
    down, up = 1 + 0.99 * 2.0**-11, 1 + 1.01 * 2.0**-11
    centers, X = np.repeat(np.diag([down, up]), 32, axis=1), np.zeros((20, 64))
    X[0] = centers.sum(axis=0)
    X[0, -1] = 1 - 2.0**-9
    assert true_labels(X, centers)[0] == 0
    assert screened(fused, X, centers)[0] == -1


def test_the_bits_that_name_the_tile_count_as_error(fused):
    """Near the origin the products are nearly exact, and those bits favour the earlier tile."""
    X, centers = np.zeros((20, 2)), np.full((64 * 64, 2), 2.0)
    X[0], centers[0], centers[-1] = 1, (1 + 2.0**-21, 0), (0, 1)
    assert (screened(fused, X, centers)[1:] != 0).all()


def test_the_kernel_compiles_for_real_gpus(triton, tmp_path):
    """The interpreter runs no compiler, but Triton can build for a GPU that is absent."""
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-Werror::UserWarning", Path(__file__).with_name("compile_kernel.py")],
        env=environment,
        check=True,
    )
