import csv
import subprocess
import sys
from pathlib import Path

import fastexcel
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from fewer.io import blocks


@pytest.mark.parametrize("name", ["usarrests", "decathlon", "penguins", "wine"])
@pytest.mark.parametrize("command", ["pca", "cluster"])
def test_public_tables_need_no_options(run, data, name, command):
    path = data / "tables" / f"{name}.csv"
    assert "standardised" in run(command, path, "-o", "out.csv").stdout
    assert len(pd.read_csv("out.csv")) == len(path.read_text().splitlines()) - 1


def test_published_figures(facts, data):
    found = facts("pca", data / "tables/usarrests.csv", "-n", 4, "-o", "out.csv")
    np.testing.assert_allclose(
        np.sqrt(found["explained_variance"]), [1.5748783, 0.9948694, 0.5971291, 0.4164494], atol=1e-7
    )
    assert pd.read_csv("out.csv", index_col=0).loc["Alabama", "PC1"] == pytest.approx(0.9756604)
    found = facts("pca", data / "tables/decathlon.csv", "--supplementary", "rank,points")
    assert found["by_rule"]["kaiser"] == 4
    assert abs(found["associations"]["Points"]["values"][0]) == pytest.approx(0.9561543)
    found = facts("pca", data / "tables/penguins.csv")
    assert (found["rows"], found["rows_analysed"]) == (344, 342) and "Sample Number" in found["ignored"]


def test_cluster_output_lines_up_and_keeps_cells_as_typed(facts, people):
    found = facts("cluster", people, "--label", "team", "-o", "out.csv")
    assert (found["sizes"], found["adjusted_rand"], found["filled"]) == ([59, 40, 20], 1, {"weight": 1})
    given, written = (list(csv.reader(Path(path).read_text().splitlines())) for path in (people, "out.csv"))
    assert [row[:5] for row in written] == given
    assert written[0][5:] == ["cluster", "distance", "blanks_filled"]
    assert written[4][7] == "1" and written[8][5:7] == ["", ""]
    out = pd.read_csv("out.csv").dropna(subset="cluster")
    values = out[["height", "weight", "pay"]]
    np.testing.assert_allclose(found["centers"], values.fillna(values.mean()).groupby(out.cluster).mean())
    assert (out.distance**2).sum() == pytest.approx(found["inertia"])


@pytest.mark.parametrize("policy", ["mean", "median", "zero", "drop"])
def test_each_policy_for_blanks_matches_pandas(facts, people, policy):
    values = pd.read_csv(people)[["height", "weight", "pay"]].dropna(how="all")
    filled = (
        values.dropna() if policy == "drop" else values.fillna(0 if policy == "zero" else values.agg(policy))
    )
    found = facts("pca", people, "-n", 3, "--missing", policy, "--no-scale", "-o", "out.parquet")
    np.testing.assert_allclose(found["explained_variance"], PCA().fit(filled).explained_variance_)
    assert pd.read_parquet("out.parquet").dropna(subset="PC1").index.tolist() == filled.index.tolist()


def test_all_components_rebuild_the_file(run, people):
    run("pca", people, "-n", 3, "--log", "pay", "--whiten", "--reconstruct", "back.csv")
    given, back = (pd.read_csv(path).drop([3, 7]) for path in (people, "back.csv"))
    pd.testing.assert_frame_equal(back[given.columns], given)


@pytest.mark.parametrize(
    ("names", "rows", "scaled"), [("pixel{}", 80, False), ("{:c}", 80, True), ("{:c}", 20, False)]
)
def test_one_measurement_repeated_is_not_scaled(facts, names, rows, scaled):
    columns = [names.format(0x4E00 + at) for at in range(50)]
    pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 50)), columns=columns).to_csv(
        "t.csv", index=False
    )
    assert facts("pca", "t.csv", "-n", 2)["scaled"] is scaled


def test_array_files_write_only_label_cluster_and_distance(facts):
    y = np.arange(90) % 3
    X = np.random.default_rng(0).poisson(1 + 30 * np.eye(3, 40)[y]).astype(np.uint8)
    np.savez("dense.npz", X=X, y=y)
    sparse.save_npz("sparse.npz", sparse.csr_array(X))
    dense = facts("cluster", "dense.npz", "--pca", "80%", "-k", 3, "-o", "out.csv")
    assert not dense["scaled"] and pd.read_csv("out.csv").columns.tolist() == ["y", "cluster", "distance"]
    facts("cluster", "sparse.npz", "--normalize", "total", "--log", "--pca", 2, "-k", 3, "-o", "out.npy")
    assert dense["adjusted_rand"] == adjusted_rand_score(y, np.load("out.npy")) == 1


def test_a_continuum_is_called_one_and_still_split(run, facts):
    np.save("cloud.npy", np.random.default_rng(0).normal(size=(400, 3)))
    found = facts("cluster", "cloud.npy")
    assert found["continuum"] and found["n_clusters"] >= 2 and found["stability"] < 0.95
    assert "continuum" in run("cluster", "cloud.npy").stdout


def test_users_text_stays_text(run):
    names = ["=1+1", "@SUM(A1)", "-2+3", "{=1}", "\x1b[31m[bold]"]
    rows = [f"{name},00{at}1,1234567890123456789{at},-{at}.5,{at * at}" for at, name in enumerate(names)]
    Path("t.csv").write_text("\n".join(["name,zip,id,=a,\x1b]0;b", *rows]))
    assert "\x1b" not in run("cluster", "t.csv", "-k", 2, "-o", "out.csv", color=False).stdout
    written = list(csv.reader(Path("out.csv").read_text().splitlines()))
    assert [row[0] for row in written[1:4]] == ["'=1+1", "'@SUM(A1)", "'-2+3"]
    assert written[0][3] == "'=a" and written[1][1:4] == ["0001", "12345678901234567890", "-0.5"]
    run("cluster", "t.csv", "-k", 2, "-o", "out.xlsx")
    sheet = fastexcel.read_excel("out.xlsx").load_sheet(0).to_polars()
    assert sheet["name"].to_list()[:4] == names[:4]
    assert sheet.row(0)[1:4] == ("0001", "12345678901234567890", -0.5)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["pca", "absent.csv"], 1, "absent.csv: No such file"),
        (["pca", "absent.csv", "-o", "people.csv"], 1, "already exists"),
        (["pca", "absent.csv", "-o", "out.pdf"], 1, ".parquet"),
        (["pca", "absent.csv", "-o", "a.csv", "--save", "a.csv"], 1, "same name"),
        (["pca", "people.csv", "-o", "./people.csv", "--force"], 1, "same name"),
        (["pca", "people.csv", "--report", "page.pdf"], 2, ".html"),
        (["apply", "people.csv", "m.fewer"], 2, "model first"),
        (["pca", "people.csv", "--missing", "error"], 1, "column 'weight' on line 5 holds a blank"),
        (["pca", "people.csv", "-n", 9], 1, "between 1 and 3"),
        (["pca", "people.csv", "-n", "many"], 2, "kaiser"),
        (["pca", "people.csv", "--log", "pey"], 1, "Did you mean 'pay'"),
        (["cluster", "people.csv", "-k", 500], 1, "119"),
        (["cluster", "people.csv", "-k", 0], 2, "above 0"),
    ],
)
def test_faults_get_one_message_and_write_nothing(run, people, arguments, status, message):
    before = people.read_bytes()
    assert message in run(*arguments, status=status).stderr
    assert list(Path().iterdir()) == [Path("people.csv")] and people.read_bytes() == before


def test_standard_input_and_no_heavy_imports(people):
    script = """
import sys
from fewer.cli.main import main
main(["cluster", "-", "--pca", "2", "--save", "m.fewer"], standalone_mode=False)
main(["pca", "people.csv", "-o", "scores.csv"], standalone_mode=False)
main(["apply", "m.fewer", "people.csv", "-o", "out.csv"], standalone_mode=False)
assert not {"sklearn", "numba", "scipy", "matplotlib", "pandas", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], input=people.read_bytes(), check=True, capture_output=True)
    assert pl.read_csv("out.csv")["cluster"].count() == 119


def test_a_run_killed_while_writing_leaves_the_old_file(people):
    script = """
import os, signal, polars
from fewer.cli.main import main
def die_halfway(frame, path, **options):
    path.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
polars.LazyFrame.sink_csv = die_halfway
main(["pca", "people.csv", "-o", "out.csv", "--force"])
"""
    Path("out.csv").write_text("old")
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("name", ["long.npy", "long.parquet", "long.csv"])
def test_working_from_disk_gives_the_same_results(facts, monkeypatch, name):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 40_000)
    random = np.random.default_rng(0)
    X = 9 * random.normal(size=(3, 6))[np.sort(random.choice(3, 3000, p=[0.5, 0.3, 0.2]))] + random.normal(
        size=(3000, 6)
    )
    X[5, 2] = X[2900] = np.nan
    frame = pd.DataFrame(X).add_prefix("c").assign(id=[f"r{at}" for at in range(3000)])
    np.save("long.npy", X)
    frame.to_parquet("long.parquet", row_group_size=500)
    frame.to_csv("long.csv", index=False)
    for command, *options in ["pca", "-n", 2, "--diagnostics"], ["cluster", "-k", 3, "--pca", 2, "--scale"]:
        whole = facts(command, name, *options, "-o", "whole.csv", "--force")
        streamed = facts(command, name, *options, "-o", "streamed.csv", "--force", "--memory", "50kB")
        assert streamed["streamed"] and not whole["streamed"]
        key = "centers" if command == "cluster" else "explained_variance"
        np.testing.assert_allclose(streamed[key], whole[key])
        pd.testing.assert_frame_equal(pd.read_csv("streamed.csv"), pd.read_csv("whole.csv"), atol=1e-6)
