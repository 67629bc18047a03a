"""Columns and cells that are easily mistaken for others, or lost on the way out."""

import pickle
from pathlib import Path

import fastexcel
import numpy as np
import pytest
from click.testing import CliRunner

import fewer
from fewer.cli.main import main
from fewer.io import workbook

X = np.random.default_rng(0).random((60, 4)).round(4)


def save(header, rows):
    Path("t.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def test_an_error_shows_a_files_escapes_as_text():
    save("a\x1b[2J,b,c,d", X)
    complaint = CliRunner().invoke(main, ["pca", "t.csv", "--label", "zzzzz"], color=True).stderr
    assert "a\\x1b[2J, b, c, d" in complaint and "\x1b" not in complaint


def test_a_label_in_several_units_keeps_its_groups_apart():
    for times, expected in (["2 h", "2 days", "6 h"],) * 2, (["2 h", "4 h", "6 h"], [2, 4, 6]):
        save("a,b,c,d,time", ([*row, times[at % 3]] for at, row in enumerate(X)))
        assert fewer.read("t.csv", label="time").y[:3].tolist() == expected


def test_positions_count_an_empty_margin_in_every_option(facts):
    save(",a,b,c,d", (["", *row] for row in X))
    assert fewer.read("t.csv", label=2).label == "b"
    for wanted, names in ("2", ["b"]), ("0:2", ["a", "b"]):
        found = facts("pca", "t.csv", "--supplementary", wanted)
        assert list(found["associations"]) == list(found["ignored"]) == names
        assert not set(names) & set(found["columns"])
    np.testing.assert_array_equal(fewer.read("t.csv").variable(2), X[:, 1])


def test_a_row_with_no_name_goes_by_its_place():
    save("name,a,b,c,d", ([f"n{at}" if at else "", *row] for at, row in enumerate(X)))
    assert fewer.read("t.csv").names_of([0, 1]) == ["line 2", "n1"]


def test_an_array_has_no_columns_to_join_or_group_by(run):
    save("name,a,b,c,d", ([f"n{at}", *row] for at, row in enumerate(X)))
    np.save("m.npy", X)
    np.savez("z.npz", X=X, y=np.arange(60) % 4)
    assert "--meta takes a table" in run("pca", "t.csv", "--meta", "m.npy", status=1).stderr
    assert "is an array" in run("compare", "z.npz", "--groups", 0, status=1).stderr


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--seed 99999999999", 0, "Recommendation"),
        ("--set forest.random_state=99999999999", 0, "Recommendation"),
        ("--set forest.bootstrap=0", 0, "Recommendation"),
        ("--set forest.class_weight=even", 1, "class_weight must be"),
        ("--set forest.random_state=x", 1, "random_state must be"),
    ],
)
def test_odd_settings_of_a_classifier(run, options, status, words):
    np.savez("z.npz", X=X, y=np.arange(60) % 2)
    quick = "compare z.npz -c forest -n 2 --set forest.n_estimators=3"
    assert words in run(*quick.split(), *options.split(), status=status).output


def test_tables_too_large_for_a_sheet_go_on_in_others(run, facts, monkeypatch):
    monkeypatch.setattr(workbook, "EXCEL_ROWS", 5)
    monkeypatch.setattr(workbook, "EXCEL_COLUMNS", 5)
    save("a,b,c,d", X)
    centers = facts("cluster", "t.csv", "-k", 2, "--tables", "t.xlsx")["centers"]
    book = fastexcel.read_excel("t.xlsx")
    sheets = {name: book.load_sheet(name).to_polars() for name in book.sheet_names}
    assert {name: sheet.shape for name, sheet in sheets.items()} == {
        "Centres": (2, 5),
        "Centres 2": (2, 2),
        "Profiles": (5, 5),
        "Profiles 2": (3, 5),
    }
    np.testing.assert_allclose(sheets["Centres 2"]["d"], np.array(centers)[:, 3])


def test_text_too_long_for_a_cell_is_not_cut_short(run):
    save("note,a,b,c,d", ([f"n{at}" if at else "x" * 40_000, *row] for at, row in enumerate(X)))
    assert "32,767 characters" in run("pca", "t.csv", "-o", "out.xlsx", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_a_loaded_model_pickles_after_use():
    fewer.save(fewer.KMeans(2).fit(X), "m.fewer")
    model = fewer.load("m.fewer")
    labels = model.predict(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), labels)


def test_a_column_that_never_varies_is_pointed_out(run):
    save("a,b,c,d,year", ([*row, 2024] for row in X))
    summary = run("pca", "t.csv").stdout
    assert "pass --ignore year" in summary and "Nothing was written" in summary
