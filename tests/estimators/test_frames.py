"""Plain frames skip scikit-learn's checks, and must behave as if they had not."""

import numpy as np
import pandas
import polars
import pytest

import fewer

RANDOM = np.random.default_rng(0)
COLUMNS = {"a": RANDOM.random(60), "b": RANDOM.integers(0, 9, 60), "c": RANDOM.random(60, np.float32)}
X, y = np.column_stack(list(COLUMNS.values())), COLUMNS["b"] % 2
FRAMES = pytest.mark.parametrize("frame", [pandas.DataFrame, polars.DataFrame])


@FRAMES
@pytest.mark.parametrize(
    ("name", "method"), [("PCA", "transform"), ("KMeans", "transform"), ("SVC", "predict")]
)
def test_columns_are_kept_and_checked_by_name(frame, name, method):
    model = getattr(fewer, name)().fit(frame(COLUMNS), frame({"y": y})["y"])
    call, expected = getattr(model, method), getattr(getattr(fewer, name)().fit(X, y), method)(X)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    np.testing.assert_allclose(call(frame(COLUMNS)), expected, atol=1e-6)
    with pytest.raises(ValueError, match="same order"):
        call(frame(COLUMNS)[["b", "a", "c"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        call(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")
    with pytest.warns(UserWarning, match="fitted without feature names"):
        call(frame(COLUMNS))


@FRAMES
@pytest.mark.parametrize("name", ["PCA", "SVC"])
def test_a_blank_is_refused(frame, name):
    with pytest.raises(ValueError, match="NaN"):
        getattr(fewer, name)().fit(frame(COLUMNS | {"d": [None, *range(59)]}), y)
