import numpy as np
import pytest
from scipy import sparse

import fewer
from fewer.rows.sparse import SparseRows


@pytest.mark.parametrize("density", [0.005, 0.1], ids=["SciPy", "kernel"])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("weights", [None, np.arange(1500) % 3], ids=["plain", "weighted"])
def test_iterating_among_the_rows_agrees_with_the_dense_fit(density, scale, weights):
    X = sparse.random_array((1500, 1600), density=density, rng=0).toarray() * np.arange(1, 1601) ** -0.5
    X[::2, :40] *= 9
    X[:, 7], X[:, 9] = 0, 1e6 + X[:, 10]
    ours = fewer.PCA(3, scale=scale).fit(sparse.csr_array(X), sample_weight=weights)
    weighted = np.cov(X.T, fweights=weights)
    if scale:
        deviations = np.sqrt(weighted.diagonal()).clip(1e-300)
        weighted = weighted / deviations / deviations[:, None]
    assert ours.result_.solver == "krylov"
    np.testing.assert_allclose(ours.explained_variance_, np.linalg.eigvalsh(weighted)[:-4:-1], rtol=1e-7)
    stretched = ours.components_ * ours.explained_variance_[:, None]
    np.testing.assert_allclose(
        ours.components_ @ weighted, stretched, atol=1e-5 * ours.explained_variance_[0]
    )
    np.testing.assert_allclose(ours.components_ @ ours.components_.T, np.eye(3), atol=1e-9)


@pytest.mark.parametrize("shape", [(3000, 300), (90, 2000)], ids=["tall", "wide"])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_share_of_the_variance_needs_no_dense_rows(shape, scale, weighted, monkeypatch):
    X = sparse.random_array(shape, density=0.01, rng=0).toarray()
    X[:, 7], X[:, 8], X[:, 9] = 0, 3.3, 1e6 + X[:, 10] + X[:, 11]
    weights = np.arange(len(X)) % 3 if weighted else None
    dense = fewer.PCA(0.6, scale=scale).fit(X, sample_weight=weights)
    monkeypatch.setattr(SparseRows, "block", None)
    ours = fewer.PCA(0.6, scale=scale).fit(sparse.csr_array(X), sample_weight=weights)
    np.testing.assert_allclose(ours.explained_variance_, dense.explained_variance_, rtol=1e-8)
    np.testing.assert_allclose(ours.components_, dense.components_, atol=1e-6)


def test_every_copy_of_a_repeated_eigenvalue_is_found():
    rows = np.arange(1200)
    X = sparse.csr_array(
        (np.r_[np.ones(1200), np.full(1200, 0.1)], (np.r_[rows, rows], np.r_[rows % 12, rows + 12]))
    )
    variances = fewer.PCA(11).fit(X).explained_variance_
    np.testing.assert_allclose(variances, (100 + 0.01) / 1199)
