import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib import pyplot
from sklearn.datasets import load_digits, load_sample_image, load_wine

import fewer
from fewer.cli.main import main

mpl.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def awkward_names():
    return ["<script>", "$x_$", "매출액", "</svg>&amp;", "_under", '"><img src=x>']


@pytest.fixture(scope="session")
def wine(awkward_names):
    """Six columns of the wines, under names that markup, mathtext or a font could spoil."""
    found = load_wine()
    names = [f"</script><b>wine {row}" for row in range(len(found.data))]
    frame = pd.DataFrame(found.data[:, [0, 1, 6, 9, 11, 12]], names, awkward_names)
    return frame, np.array(["$a_$", "_b", "<i>한국</i>"])[found.target]


@pytest.fixture(scope="session")
def digits():
    return load_digits(return_X_y=True)


@pytest.fixture(scope="session")
def photograph():
    return load_sample_image("china.jpg")[::4, ::4]


@pytest.fixture(scope="session")
def study(wine):
    return fewer.compare(*wine, classifiers=["logistic"], components=[1, 3], scale="both")


@pytest.fixture(scope="session")
def run():
    def run(*words, status=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
