import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_iris

from fewer.cli import compare_summary
from fewer.cli.main import main

IRIS = "compare", "iris.csv", "--label", "kind", "--ignore", "plot"


def fewer(*words, status=0):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def flowers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris = load_iris()
    frame = pd.DataFrame(iris.data, columns=["sl", "sw", "pl", "pw"])
    frame = frame.assign(kind=iris.target_names[iris.target], plot=np.arange(150) // 5 * 37 % 101)
    frame.to_csv("iris.csv", index=False)
    return frame


def test_penguins(data):
    result = fewer(
        "compare", data / "tables/penguins.csv", "--label", "Species", "--set", "forest.n_estimators=10"
    )
    assert "on the raw columns" in result.stdout
    assert "inconclusive" in result.stdout and "Chinstrap" in result.stdout
    assert "svm on raw columns, standardised" in result.stderr


def test_json(flowers):
    result = fewer(
        *IRIS, "-c", "logistic", "--set", "logistic.C=100,1e-4", "-n", "2,50%", "--both-scalings", "--json"
    )
    document = json.loads(result.stdout)
    assert (document["rows"], document["columns"]) == (150, ["sl", "sw", "pl", "pw"])
    assert [
        (trial["scaled"], trial["parameters"]["C"], trial["n_components"]) for trial in document["results"]
    ] == [(scaled, C, count) for scaled in (False, True) for C in (100, 1e-4) for count in (None, 2, 1)]
    assert np.sum(document["recommended"]["confusion"]) == document["n_test"] == 30


def test_a_test_file_is_matched_by_name(flowers):
    flowers[::3][["kind", "pw", "sl", "plot", "pl", "sw"]].to_csv("test.csv", index=False)
    document = json.loads(fewer(*IRIS, "-c", "svm", "--test", "test.csv", "--json").stdout)
    assert (document["n_train"], document["n_test"]) == (150, 50)
    assert document["recommended"]["test_accuracy"] > 0.9


def test_groups_are_not_a_column(flowers):
    document = json.loads(fewer(*IRIS[:4], "-c", "svm", "--groups", "plot", "--json").stdout)
    assert "plot" not in document["columns"] and "groups kept whole" in document["protocol"]


@pytest.mark.parametrize("options", [("-c", "svm"), ("-c", "logistic", "-n", "3", "--margin", "20")])
def test_the_saved_choice_labels_new_rows(flowers, options):
    fewer(*IRIS, *options, "--save", "m.fewer")
    new = flowers[["pw", "pl", "sw", "sl", "kind"]].copy()
    new.loc[3, "sw"], new.loc[4, ["pw", "pl", "sw", "sl"]] = np.nan, np.nan
    new.to_csv("new.csv", index=False)
    fewer("apply", "m.fewer", "new.csv", "-o", "out.csv")
    predicted = pd.read_csv("out.csv")["predicted"]
    assert predicted[3] == "setosa" and pd.isna(predicted[4])
    assert np.mean(predicted == flowers["kind"]) > 0.93


def test_a_class_of_minus_one_is_not_written_as_a_blank(flowers):
    flowers.assign(kind=np.where(flowers["kind"] == "setosa", -1, 1)).to_csv("iris.csv", index=False)
    fewer(*IRIS, "-c", "svm", "--save", "m.fewer")
    fewer("apply", "m.fewer", "iris.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv")["predicted"].tolist() == [-1] * 50 + [1] * 100


def test_a_small_table_loads_no_compiler(flowers):
    words = [*IRIS, "--set", "forest.n_estimators=2", "-n", "2"]
    script = f"from fewer.cli.main import main; import sys; main({words}, standalone_mode=False)"
    subprocess.run(
        [sys.executable, "-c", f"{script}; assert 'numba' not in sys.modules"],
        check=True,
        capture_output=True,
    )


def test_ctrl_c_prints_what_is_finished(flowers, monkeypatch):
    def interrupt(trial):
        raise KeyboardInterrupt

    monkeypatch.setattr(compare_summary, "show_arrival", interrupt)
    assert "Ctrl-C ended the study after 1 of" in fewer(*IRIS, status=130).stdout


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (IRIS[:2], 1, "--label"),
        ((*IRIS[:2], "--label", "pl"), 1, "continuous"),
        ((*IRIS, "--set", "svm.C=-1"), 1, "C must be"),
        ((*IRIS, "--set", "C=1"), 2, "logistic.C=100"),
        ((*IRIS, "-c", "svm", "--set", "forest.max_depth=2"), 2, "not among"),
        ((*IRIS, "-c", "boost"), 2, "boost"),
        ((*IRIS, "--save", "iris.csv"), 1, "already exists"),
    ],
)
def test_refusals(flowers, words, status, message):
    assert message in fewer(*words, status=status).stderr
