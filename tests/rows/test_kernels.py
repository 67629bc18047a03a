"""The compiled passes against the array-API reference, and both against direct differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import normalize

from fewer.kernels.rows import coarse
from fewer.kernels.simd import read_only
from fewer.rows import dense, dense_tracker
from fewer.rows import sparse as sparse_rows
from fewer.rows.array import ArrayRows
from fewer.rows.dense import DenseRows
from fewer.rows.dense_lens import Lens
from fewer.rows.dense_rings import Rings
from fewer.rows.dense_sieve import SievedTracker
from fewer.rows.tracker import by_label

DTYPES = [np.float32, np.float64, np.uint8, np.int32]


def table(random, n_rows, n_columns, dtype, kind):
    if dtype == np.int32:  # beyond what float32 holds
        return (2**30 + random.integers(-9, 9, (n_rows, n_columns))).astype(dtype)
    if dtype == np.uint8 or kind == "ties":
        return random.integers(0, 4 if kind == "ties" else 256, (n_rows, n_columns)).astype(dtype)
    X = random.standard_normal((n_rows, n_columns))
    if kind == "offset":
        X = X * 1e-2 + 1e4 * random.integers(-1, 2, (n_rows, 1))
    if kind == "signs":  # every product is at its peak, so 16-bit sums are at their fullest
        X = np.sign(X)
    if kind == "tails":
        X *= np.exp(6 * random.standard_normal((n_rows, 1)))
    exponent = {"huge": 1, "tiny": -1}.get(kind, 0) * (25 if dtype == np.float32 else 120)
    return (X * 10.0**exponent).astype(dtype)


KINDS = st.sampled_from(["normal", "ties", "offset", "signs", "tails", "huge", "tiny"])


def check_tracker(rows, centers, random, tracker=None):
    X, tracker = rows.values.astype(np.float64), tracker or rows.tracker(len(centers))
    weights = np.ones(len(X)) if rows.weights is None else rows.weights
    for step in (0, 1e-3, 0.1, 1e-5):  # later updates skip rows by their bounds
        centers = centers + step * (centers[random.permutation(len(centers))] - centers)
        sums, sizes, _ = tracker.update(centers)
        squares = np.stack([((X - center) ** 2).sum(axis=1) for center in centers], axis=1)
        found = squares[np.arange(len(X)), tracker.labels]
        np.testing.assert_allclose(found, squares.min(axis=1), rtol=1e-14)
        if not step and (X.round() == X).all() and np.abs(X).max() < 1e6:
            np.testing.assert_array_equal(tracker.labels, squares.argmin(axis=1))  # the lowest on a tie
        members = (tracker.labels == np.arange(len(centers))[:, None]) * weights
        assert (np.abs(sums - members @ X) <= 1e-8 * (members @ (np.abs(X).sum(axis=1) + 1))[:, None]).all()
        np.testing.assert_allclose(sizes, members.sum(axis=1), rtol=1e-8)
        np.testing.assert_allclose(tracker.errors(), members @ found, rtol=1e-10)
        assert tracker.reach() == pytest.approx(found.max(), rel=1e-12, abs=0)


@pytest.mark.parametrize("kind_of_rows", [DenseRows, ArrayRows])
@pytest.mark.parametrize("dtype", DTYPES)
@given(
    seed=st.integers(0, 999),
    n_rows=st.integers(1, 300),
    n_columns=st.sampled_from([1, 2, 3, 4, 5, 7, 16, 33, 130, 700]),
    n_clusters=st.integers(1, 30),
    kind=KINDS,
    weighted=st.booleans(),
)
def test_labels_are_the_true_nearest(
    kind_of_rows, dtype, seed, n_rows, n_columns, n_clusters, kind, weighted
):
    random = np.random.default_rng(seed)
    X = table(random, n_rows, n_columns, dtype, kind)
    rows = kind_of_rows(X, np.exp(5 * random.standard_normal(n_rows)) if weighted else None)
    check_tracker(rows, X[random.integers(n_rows, size=n_clusters)].astype(np.float64), random)


@pytest.mark.parametrize("dtype", DTYPES)
@given(
    seed=st.integers(0, 999), n_columns=st.sampled_from([256, 333]), n_clusters=st.integers(1, 4), kind=KINDS
)
def test_few_wide_centres_are_told_apart_exactly(dtype, seed, n_columns, n_clusters, kind):
    """Centres differ by ever less, until only float64 can tell which is nearest."""
    random = np.random.default_rng(seed)
    X = table(random, 150, n_columns, dtype, kind)
    centers = X[random.integers(150, size=n_clusters)].astype(np.float64)
    check_tracker(DenseRows(X), centers[0] + (centers - centers[0]) * 0.1 ** (seed % 8), random)


@given(
    seed=st.integers(0, 999),
    n_columns=st.sampled_from([1, 49, 50, 51, 140]),
    n_clusters=st.integers(1, 90),
    kind=KINDS,
)
def test_the_8_bit_screen_is_exact(seed, n_columns, n_clusters, kind):
    random = np.random.default_rng(seed)
    X = table(random, 200, n_columns, np.float32, kind)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(coarse, "pays", lambda *shape: True)
        check_tracker(DenseRows(X), X[random.integers(200, size=n_clusters)].astype(np.float64), random)


@pytest.mark.parametrize("dtype", DTYPES[:3])
@given(
    seed=st.integers(0, 999),
    n_columns=st.sampled_from([2, 9, 70, 300]),
    n_directions=st.sampled_from([0, 4, 16]),
    n_clusters=st.integers(1, 150),
    kind=KINDS,
    wrong_share=st.sampled_from([0, 0, 0.02, 1]),
)
def test_the_sieve_is_exact(dtype, seed, n_columns, n_directions, n_clusters, kind, wrong_share):
    """With true hints, and rows that lie along the directions, only rounding stands between the bounds."""
    random = np.random.default_rng(seed)
    X = table(random, 1100, n_columns, dtype, kind)
    X[:, 4:] *= random.random() < 0.5
    rows, centers = DenseRows(X), X[random.integers(1100, size=n_clusters)].astype(np.float64)
    hints = ArrayRows(X).nearest(centers).labels.astype(np.int32)
    hints[random.random(1100) < wrong_share] = random.integers(n_clusters)
    turn = np.linalg.qr(random.standard_normal((n_directions, n_directions))).Q
    lens = Lens(np.eye(n_columns, n_directions) @ turn)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense_tracker, "LEAST_BLOCK_CYCLES", 5000)  # so that blocks cut through clusters
        tracker = SievedTracker(rows, n_clusters, hints, by_label(hints, n_clusters), lens)
        check_tracker(rows, centers, random, tracker)


@pytest.mark.parametrize("dtype", DTYPES)
@given(
    seed=st.integers(0, 999),
    n_columns=st.integers(1, 8),
    n_clusters=st.sampled_from([1, 9, 17, 70, 200]),
    n_rings=st.integers(1, 3),
    kind=KINDS,
)
def test_slack_from_rings_is_sure(dtype, seed, n_columns, n_clusters, n_rings, kind):
    """With few rings in many columns, a row's next centre often lies beyond the rim."""
    random = np.random.default_rng(seed)
    X = table(random, 700, n_columns, dtype, kind)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense_tracker, "ring_count", lambda *shape: n_rings)
        check_tracker(DenseRows(X), X[random.integers(700, size=n_clusters)].astype(np.float64), random)


def test_rings_spare_most_rows_of_a_plane():
    X = np.random.default_rng(0).random((5000, 2))
    rows, every, slack = DenseRows(X), np.arange(5000, dtype=np.uint32), np.zeros(5000, np.float32)
    marks = rows.labels(X[:300]).view(np.uint32), slack
    assert len(Rings(read_only(X[:300]), 1.0, 1).unsure(rows.source, every, marks)) < 50
    first, second = np.sort(np.linalg.norm(X[:, None] - X[:300], axis=2), axis=1)[:, :2].T
    assert (slack <= second - first).all()
    assert slack.sum() > 0.95 * (second - first).sum()


def test_every_float16_is_decoded():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(-1, 64)
    np.testing.assert_array_equal(DenseRows(halves).contiguous, halves.astype(np.float32))


LAYOUTS = {
    "float16": lambda X: X.astype(np.float16),
    "by column": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "big-endian": lambda X: X.astype(">f4"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize(("n_columns", "n_clusters"), [(3, 4), (600, 40)])
def test_rows_that_are_decoded_in_pieces(layout, unit, n_columns, n_clusters, monkeypatch):
    monkeypatch.setattr(dense, "_affords", lambda *_: False)
    random = np.random.default_rng(0)
    X = LAYOUTS[layout](random.standard_normal((700, n_columns), np.float32))
    X[5] = 0
    rows = DenseRows(X, random.random(700))
    if unit:
        rows = rows.normalized()
        np.testing.assert_allclose(rows.take(np.arange(700)), normalize(X.astype(float)), atol=1e-7)
    check_tracker(rows, rows.take(np.arange(n_clusters)), random)


@given(seed=st.integers(0, 999), n_rows=st.integers(1, 8), kind=KINDS, dtype=st.sampled_from(DTYPES[:2]))
def test_a_few_rows_are_labelled_exactly(seed, n_rows, kind, dtype):
    X, centers = np.split(table(np.random.default_rng(seed), 60, 5, dtype, kind), [n_rows])
    squares = ((X[:, None].astype(np.float64) - centers) ** 2).sum(axis=2)
    labels, distances = ArrayRows(X).nearest(centers)
    np.testing.assert_array_equal(labels, squares.argmin(axis=1))
    np.testing.assert_allclose(distances, squares.min(axis=1), rtol=1e-12)


@pytest.mark.parametrize("dtype", DTYPES)
@given(seed=st.integers(0, 999), n_rows=st.integers(2, 1500), n_columns=st.integers(1, 150), kind=KINDS)
def test_scatter(dtype, seed, n_rows, n_columns, kind):
    X = table(np.random.default_rng(seed), n_rows, n_columns, dtype, kind)
    centered = X - X.mean(axis=0, dtype=np.float64)
    expected = centered.T @ centered
    for rows in (DenseRows(X), DenseRows(np.asfortranarray(X)), ArrayRows(X)):
        tolerance = 3e-5 if dtype == np.float32 else 1e-11
        np.testing.assert_allclose(rows.scatter().scatter, expected, atol=tolerance * expected.max())
        np.testing.assert_allclose(
            rows.moments().scatter, expected.diagonal(), atol=tolerance * expected.max()
        )


@pytest.mark.parametrize("blank", [0, 128])
def test_bytes_with_blank_stretches_of_columns(blank):
    X = np.random.default_rng(0).integers(256, size=(3000, 90), dtype=np.uint8)
    X[:, :9], X[:1500, 30:50], X[700:, 70:] = blank, blank, blank
    X[2999, 4] = 1
    np.testing.assert_allclose(DenseRows(X).scatter().scatter, 2999 * np.cov(X.T), atol=1e-6)


def test_bytes_do_not_overflow():
    X = np.full((140_000, 4), 255, np.uint8)
    X[::2, 1] = 0
    np.testing.assert_array_equal(DenseRows(X).scatter().scatter, np.diag([0, 140_000 * 127.5**2, 0, 0]))


@pytest.mark.parametrize("compiled", [False, True])
@given(
    seed=st.integers(0, 999),
    n_columns=st.integers(1, 60),
    n_clusters=st.integers(1, 40),
    offset=st.booleans(),
)
def test_sparse_rows_agree_with_dense(compiled, seed, n_columns, n_clusters, offset):
    random = np.random.default_rng(seed)
    X = random.standard_normal((90, n_columns)) * (random.random((90, n_columns)) < 0.3)
    X[:, 0] += 1e7 * offset
    weights, centers = random.random(90), X[:n_clusters] + random.standard_normal((n_clusters, n_columns))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse_rows, "COMPILED_VALUES", 0 if compiled else 10**9)
        ours, reference = sparse_rows.SparseRows(sparse.csr_array(X), weights), ArrayRows(X, weights)
        moments, vectors = reference.moments(), random.standard_normal((n_columns, n_clusters))
        for ask in (
            lambda rows: rows.moments().scatter,
            lambda rows: rows.scatter_times(moments, vectors),
            lambda rows: rows.affine(vectors, before=moments.mean),
            lambda rows: rows.squares_about(moments.mean, 1 + np.arange(n_columns)),
            lambda rows: rows.distances_to(centers),
            lambda rows: np.stack(rows.nearest(centers)),
            lambda rows: rows.tracker(n_clusters).update(centers).sums,
        ):
            np.testing.assert_allclose(ask(ours), ask(reference), rtol=1e-7, atol=1e-5)


@pytest.mark.parametrize(("n_columns", "width"), [(7, 1), (131, 16), (700, 43)])
def test_the_product_of_bytes(n_columns, width):
    random = np.random.default_rng(0)
    X = random.integers(256, size=(2**19 // n_columns + 5, n_columns), dtype=np.uint8)
    matrix, before, after = (
        random.random((n_columns, width)),
        255 * random.random(n_columns),
        random.random(width),
    )
    np.testing.assert_allclose(
        DenseRows(X).affine(matrix, before, after), (X - before) @ matrix + after, atol=1e-8
    )
