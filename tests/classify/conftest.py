import pytest
from sklearn.datasets import make_classification


@pytest.fixture(scope="session")
def problem():
    """Makes overlapping classes: training rows and labels, then 2,000 test rows and labels."""

    def make(n_rows, n_columns, n_classes):
        informative = min(n_columns, 8)
        X, y = make_classification(
            n_rows + 2000, n_columns, n_informative=informative, n_redundant=(n_columns - informative) // 2,
            n_classes=n_classes, flip_y=0.05, random_state=0,
        )  # fmt: skip
        return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]

    return make
