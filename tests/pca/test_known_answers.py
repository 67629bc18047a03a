import numpy as np
import polars as pl
import pytest
from sklearn import decomposition
from sklearn.datasets import load_digits, load_iris
from sklearn.preprocessing import StandardScaler

import fewer

SMALL_TABLE = np.array(
    [
        [95, 91, 66, 94, 68, 63, 12, 73, 93, 51, 13, 70, 63, 63, 97, 56, 67, 96, 75, 6],
        [56, 27, 25, 1, 9, 80, 92, 69, 6, 25, 83, 82, 54, 97, 66, 93, 76, 59, 94, 9],
        [57, 34, 9, 79, 4, 77, 100, 42, 6, 96, 61, 66, 9, 25, 84, 46, 16, 63, 53, 30],
    ]
).T


def close(actual, expected, places=7):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=10.0**-places)


def test_a_stretched_cloud():
    Y = np.random.RandomState(0).multivariate_normal([0, 0], np.eye(2), 500) @ [[6, 3], [3, 6]]
    pca = fewer.PCA().fit(Y)
    close(pca.get_covariance(), [[42.83742878, 34.66774988], [34.66774988, 44.24629644]])
    close(pca.explained_variance_, [78.21676865, 8.86695657])
    close(pca.components_[0], [0.69988736, 0.71425324])


def test_the_twenty_by_three_table():
    standard, eigenvalues = (
        StandardScaler().fit_transform(SMALL_TABLE),
        np.array([1.48756162, 0.94435407, 0.72597904]),
    )
    pca = fewer.PCA().fit(standard)
    close(pca.explained_variance_, eigenvalues)
    close(np.abs(pca.transform(standard)[0]), [0.31019368, 1.08215716, 0.07983642])
    close(fewer.PCA(scale=True).fit(SMALL_TABLE).explained_variance_, eigenvalues * 19 / 20)
    assert fewer.PCA("kaiser").fit(standard).n_components_ == 1
    assert fewer.PCA("kaiser", scale=True).fit(SMALL_TABLE).n_components_ == 1


def test_iris():
    close(
        fewer.PCA(scale=True).fit(load_iris().data).explained_variance_,
        [2.91849782, 0.91403047, 0.14675688, 0.02071484],
    )


def test_usarrests_as_prcomp(data):
    X = pl.read_csv(data / "tables/usarrests.csv")[:, 1:].to_numpy()
    pca = fewer.PCA(scale=True).fit(X)
    close(np.sqrt(pca.explained_variance_), [1.5748783, 0.9948694, 0.5971291, 0.4164494])
    close(pca.components_[0], [0.5358995, 0.5831836, 0.2781909, 0.5434321])
    close(pca.transform(X)[0, 0], 0.9756604)
    assert fewer.choose_components(X, scale=True).by_rule["kaiser"] == 1


def test_decathlon_as_factominer(data):
    table = pl.read_csv(data / "tables/decathlon.csv")
    X = table[:, 1:11].to_numpy()
    pca = fewer.PCA(scale=True).fit(X)
    first_five, last_five = np.split(pca.explained_variance_, 2)
    close(first_five, [3.2719055, 1.7371310, 1.4049167, 1.0568504, 0.6847735])
    close(last_five, [0.5992687, 0.4512353, 0.3968766, 0.2148149, 0.1822275])
    close(
        pca.contributions_[:, 0],
        [18.344, 16.822, 11.844, 9.998, 14.116, 17.02, 9.328, 0.077, 2.347, 0.103],
        3,
    )
    sign = -np.sign(pca.loadings_[0, 0])
    close(sign * pca.loadings_[0, 0], -0.7747198)
    close(pca.cos2_[0, 0], 0.6, 3)
    sebrle = fewer.PCA(2, scale=True).fit(X).explain_rows(X)
    close([sebrle.contributions[0, 0], sebrle.cos2[0, 0]], [0.467, 0.112], 3)
    close(sign * pca.correlate(X, table["Points", "Rank"])[:, 0], [0.9561543, -0.6705104])
    by_rule = fewer.choose_components(X, scale=True).by_rule
    assert (by_rule["kaiser"], by_rule["80%"], by_rule["broken-stick"]) == (4, 5, 1)


def test_mnist(data):
    X = np.load(data / "mnist.npz")["X"]
    assert fewer.PCA(0.8).fit(X).n_components_ == 43
    training = X[np.random.default_rng(0).permutation(len(X))[:56_000]]
    raw, scaled = (
        [fewer.PCA(n, scale=scale).fit(training).n_components_ for n in (0.75, 0.8)]
        for scale in (False, True)
    )
    assert raw[0] == 33 and raw[1] in (43, 44)
    assert 117 <= scaled[0] <= 120 and 145 <= scaled[1] <= 148
    assert 40 <= fewer.PCA("elbow").fit(training).n_components_ <= 55
    assert fewer.PCA("kaiser").fit(training).n_components_ < 100


@pytest.mark.parametrize("whiten", [False, True])
def test_everything_that_scikit_learn_gives(whiten):
    X = load_digits().data
    ours, theirs = (
        fewer.PCA(12, whiten=whiten).fit(X),
        decomposition.PCA(12, whiten=whiten, svd_solver="full").fit(X),
    )
    for name in ("components_", "explained_variance_ratio_", "singular_values_", "mean_", "noise_variance_"):
        close(getattr(ours, name), getattr(theirs, name))
    close(ours.transform(X), theirs.transform(X))
    close(ours.inverse_transform(ours.transform(X)), theirs.inverse_transform(theirs.transform(X)))
    # Whitening changes the scores, not the model of the data.
    plain = decomposition.PCA(12, svd_solver="full").fit(X)
    close(ours.get_covariance(), plain.get_covariance())
    close(ours.get_precision(), plain.get_precision())
    close(ours.score_samples(X), plain.score_samples(X))


def planted(seed, shape, rank, noise=1.0):
    random = np.random.default_rng(seed)
    signal = random.standard_normal((shape[0], rank)) @ random.standard_normal((rank, shape[1]))
    return signal + noise * random.standard_normal(shape)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(("shape", "rank"), [((300, 30), 3), ((2000, 80), 7), ((60, 400), 4)])
def test_rules_recover_a_planted_rank(shape, rank, scale):
    by_rule = fewer.choose_components(planted(0, shape, rank), scale=scale).by_rule
    assert by_rule["parallel"] == rank
    if not scale:  # these assume equal noise in every column, which scaling undoes
        assert by_rule["gavish-donoho"] == by_rule["mle"] == by_rule["elbow"] == rank


@pytest.mark.parametrize("seed", range(5))
def test_mle_agrees_with_scikit_learn(seed):
    X = planted(seed, (80, 20), 8, noise=3)
    assert fewer.PCA("mle").fit(X).n_components_ == decomposition.PCA("mle").fit(X).n_components_


def test_varimax_finds_planted_groups_of_columns():
    random = np.random.default_rng(0)
    X = np.repeat(random.standard_normal((3000, 3)), 3, axis=1) + 0.5 * random.standard_normal((3000, 9))
    pca = fewer.PCA(3, scale=True).fit(X)
    rotation = pca.varimax()
    assert (np.sort(np.abs(rotation.loadings), axis=1)[:, -2:] > [0.06, 0.85]).tolist() == [[False, True]] * 9
    close(rotation.matrix @ rotation.matrix.T, np.eye(3))
    close(pca.loadings_ @ rotation.matrix, rotation.loadings)


def test_outlier_limits_hold_their_rate_and_catch_both_kinds():
    X = planted(0, (20_000, 12), 3, noise=0.3)
    pca = fewer.PCA(3).fit(X)
    usual = pca.explain_rows(X)
    assert np.mean(usual.t2 > usual.t2_limit) == pytest.approx(0.01, abs=0.003)
    assert np.mean(usual.error > usual.error_limit) == pytest.approx(0.01, abs=0.003)
    close(usual.error, ((X - pca.inverse_transform(pca.transform(X))) ** 2).sum(axis=1))
    odd = pca.explain_rows(
        pca.mean_ + np.array([30 * pca.components_[0], 3 * fewer.PCA().fit(X).components_[5]])
    )
    assert (odd.t2 > odd.t2_limit).tolist() == [True, False]
    assert (odd.error > odd.error_limit).tolist() == [False, True]
