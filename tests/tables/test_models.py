import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler

import fewer
from fewer import InputError
from fewer.kmeans.result import KMeansResult

X = np.random.default_rng(0).normal(size=(80, 4)) * [1, 2, 3, 4] + 5
VERSION_1 = Path(__file__).with_name("version-1.fewer")


@pytest.mark.parametrize(
    "options",
    [
        ["pca", "-n", 2],
        ["cluster", "-k", 3],
        ["cluster", "-k", 3, "--pca", 2, "--log", "--categorical", "team"],
    ],
)
def test_a_new_process_gives_the_same_output_from_shuffled_columns(run, people, options):
    run(options[0], people, *options[1:], "--save", "m.fewer", "-o", "fitted.csv")
    given = pd.read_csv(people, dtype=str, keep_default_na=False)
    given[["pay", "team", "weight", "id", "height"]].to_csv("shuffled.csv", index=False)
    command = [sys.executable, "-m", "fewer", "apply", "m.fewer", "shuffled.csv", "-o", "applied.csv"]
    subprocess.run(command, check=True, capture_output=True)
    pd.testing.assert_frame_equal(
        pd.read_csv("applied.csv"), pd.read_csv("fitted.csv"), check_like=True, rtol=1e-12
    )


def test_apply_takes_one_row_and_names_every_missing_column(run, facts, people):
    run("cluster", people, "-k", 3, "--categorical", "team", "--save", "m.fewer")
    Path("one.csv").write_text("Team,PAY,Weight,height\nnew,9000,,190\n")
    found = facts("apply", "m.fewer", "one.csv")
    assert found["sizes"] == [0, 0, 1] and "New categories of team" in found["notes"][0]
    Path("lacking.csv").write_text("height,team\n150,a\n")
    assert "lacks: 'weight', 'pay'" in run("apply", "m.fewer", "lacking.csv", status=1).stderr


def test_numbered_columns_may_be_shuffled_too(run):
    pd.DataFrame(X).to_csv("numbered.csv", index=False)
    pd.DataFrame(X)[[0, 3, 1, 2]].to_csv("shuffled.csv", index=False)
    run("pca", "numbered.csv", "-n", 2, "--save", "m.fewer", "-o", "fitted.npy")
    run("apply", "m.fewer", "shuffled.csv", "-o", "applied.npy")
    np.testing.assert_allclose(np.load("applied.npy"), np.load("fitted.npy"))


def test_files_without_names_are_matched_by_position(run):
    np.savetxt("labelled.csv", np.column_stack([np.arange(80) % 2, X]), delimiter=",")
    np.save("bare.npy", X)
    np.save("narrow.npy", X[:, :3])
    run("pca", "labelled.csv", "--label", 0, "-n", 2, "--save", "m.fewer", "-o", "fitted.npy")
    for name in "labelled.csv", "bare.npy":
        run("apply", "m.fewer", name, "-o", "applied.npy", "--force")
        np.testing.assert_allclose(np.load("applied.npy"), np.load("fitted.npy"))
    assert "takes 4 columns" in run("apply", "m.fewer", "narrow.npy", status=1).stderr


@pytest.mark.parametrize(
    "build",
    [
        lambda: fewer.PCA(2, scale=True, whiten=True),
        lambda: fewer.KMeans(3, metric="cosine"),
        lambda: make_pipeline(
            SimpleImputer(), StandardScaler(), fewer.PCA(0.8), Normalizer(), fewer.KMeans(3)
        ),
    ],
)
def test_a_loaded_model_answers_as_its_estimator_did(build):
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted = build().fit(frame)
    fewer.save(fitted, "m.fewer")
    model = fewer.load("m.fewer")
    for rows in X, frame[list("dcba")].assign(note="x"), pl.DataFrame(X, list("abcd")):
        np.testing.assert_allclose(model.transform(rows), fitted.transform(frame), atol=1e-7)
    if hasattr(fitted, "predict"):
        assert (
            [model.predict(row)[0] for row in X]
            == model.predict(X).tolist()
            == fitted.predict(frame).tolist()
        )


@pytest.mark.parametrize(("metric", "offset"), [("cosine", 0), ("euclidean", 0), ("euclidean", 1e4)])
def test_one_row_among_many_centres_gets_the_label_of_a_direct_search(metric, offset):
    random = np.random.default_rng(0)
    centers = (random.normal(size=(600, 32)) + offset).astype(np.float32)
    centers /= np.linalg.norm(centers, axis=1, keepdims=True) if metric == "cosine" else 1
    centers[500:] = centers[:100]  # ties go to the lowest
    rows = (centers[:150] + centers[150:300]) / 2 + random.normal(size=(150, 32)).astype(np.float32) * 1e-3
    fewer.save(KMeansResult(centers, np.ones(600), np.ones(600), 1, True, metric), "m.fewer")
    model = fewer.load("m.fewer")
    assert [model.predict(row)[0] for row in rows] == cdist(rows, centers, metric).argmin(axis=1).tolist()


def test_what_cannot_be_saved_is_named():
    with pytest.raises(InputError, match="not fitted"):
        fewer.save(fewer.PCA(), "m.fewer")
    with pytest.raises(InputError, match="MinMaxScaler cannot be saved"):
        fewer.save(make_pipeline(MinMaxScaler(), fewer.PCA()).fit(X), "m.fewer")
    assert not list(Path().iterdir())


def test_any_damage_is_refused_or_harmless():
    fewer.save(fewer.PCA(2).fit(X), "m.fewer")
    whole, expected = Path("m.fewer").read_bytes(), fewer.load("m.fewer").transform(X)
    refused = 0
    for at in range(0, len(whole), 7):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 0x21]) + whole[at + 1 :]:
            Path("bad.fewer").write_bytes(damaged)
            try:
                np.testing.assert_array_equal(fewer.load("bad.fewer").transform(X), expected)
            except InputError:
                refused += 1
    assert refused > len(whole) / 7


def test_a_file_from_a_newer_version_says_so():
    with zipfile.ZipFile("new.fewer", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "fewer-model", "version": 2}))
    with pytest.raises(InputError, match="newer version"):
        fewer.load("new.fewer")


def test_a_file_of_version_1_always_opens():
    """Never write this file again. It holds every step of preparation, PCA and K-means."""
    model = fewer.load(VERSION_1)
    rows = pd.DataFrame(
        {"a": [1.0, 90, np.nan], "b": [80.0, 2, 40], "c": [5.0, 5, 5], "kind": ["x", "y", None]}
    )
    assert model.predict(rows).tolist() == [0, 1, 0]
    np.testing.assert_allclose(
        model.scores(rows), [[2.263075, -0.54805], [-2.072761, -0.177659], [0.646925, 0.607568]], atol=1e-6
    )
