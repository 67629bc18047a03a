"""Three jobs from the raw file to the answer, on generated data with a planted truth."""

from pathlib import Path

import fastexcel
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import adjusted_rand_score

import fewer
from fewer.io import blocks


@pytest.fixture
def customers():
    random, count = np.random.default_rng(0), 800
    segment = random.choice(4, count, p=[0.4, 0.3, 0.2, 0.1])
    typical = np.array([[20, 30, 10], [900, 30, 400], [25, 1500, 300], [8000, 12000, 15]])
    frame = pd.DataFrame(
        typical[segment] * random.lognormal(0, 0.7, (count, 3)), columns=["food", "travel", "tech"]
    ).round(2)
    frame = frame.mask(random.random(frame.shape) < 0.005)
    frame.insert(0, "Customer ID", random.permutation(count) + 10_000)
    frame["Postcode"] = random.choice([10115, 20095, 80331], count)
    frame["channel"] = np.where((segment == 1) | (random.random(count) < 0.1), "web", "shop")
    frame.to_excel("customers.xlsx", index=False)
    return segment


def test_customers_need_the_logarithm_and_are_told_so(run, facts, customers):
    plain = facts("cluster", "customers.xlsx", "-k", 4, "-o", "plain.npy")
    assert adjusted_rand_score(customers, np.load("plain.npy")) < 0.5
    assert any("--log food,travel,tech" in sentence for sentence in plain["advice"])
    logged = facts("cluster", "customers.xlsx", "--log", "-o", "logged.npy", "--tables", "tables.xlsx")
    assert adjusted_rand_score(customers, np.load("logged.npy")) > 0.9
    assert set(logged["ignored"]) == {"Customer ID", "Postcode", "channel"}
    assert logged["categories"]["channel"]["counts"][1][0] < 5
    centers = fastexcel.read_excel("tables.xlsx").load_sheet("Centres").to_polars()
    assert centers["food"][3] == pytest.approx(8000, rel=0.2)


def test_codes_and_outliers_get_a_word(run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 2)), columns=["a", "b"])
    frame.loc[:1, ["a", "b"]] = 40
    frame.assign(area=random.choice([10115, 20095, 80331, 50667], 400)).to_csv("t.csv", index=False)
    summary = run("cluster", "t.csv", "-k", 3).stdout
    assert "--categorical area" in summary and summary.count("only a few outliers") == 1


def test_categories_weigh_as_in_factor_analysis_of_mixed_data(facts):
    """There, a component's variance is the sum of its r² with numbers and its eta² with categories."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=90), "y": random.normal(size=90)})
    frame["kind"] = pd.cut(frame.x + random.normal(size=90), [-9, -1, 1, 9], labels=["low", "mid", "high"])
    frame.to_csv("t.csv", index=False)
    found = facts("pca", "t.csv", "--categorical", "kind", "-n", 4, "-o", "scores.npy")
    assert sum(found["explained_variance"]) == pytest.approx(2 + (3 - 1))
    for variance, scores in zip(
        found["explained_variance"], map(pd.Series, np.load("scores.npy").T), strict=True
    ):
        eta2 = scores.groupby(frame.kind, observed=True).transform("mean").var() / scores.var()
        assert variance == pytest.approx(frame.x.corr(scores) ** 2 + frame.y.corr(scores) ** 2 + eta2)


def test_genes_show_the_treatment_once_depth_is_equalised(run, facts):
    random, samples = np.random.default_rng(0), [f"S-{at}" for at in range(12)]
    treated, depth = np.arange(12) % 2, np.repeat(np.geomspace(0.3, 4, 6), 2)
    effect = np.where(random.random(3000) < 0.08, random.normal(0, 1.5, 3000), 0)
    counts = random.poisson(random.lognormal(4, 1.5, (3000, 1)) * np.exp(effect[:, None] * treated) * depth)
    pd.DataFrame(counts, [f"G{at}" for at in range(3000)], samples).to_csv("counts.tsv", sep="\t")
    described = pd.DataFrame(
        {"sample": samples, "treatment": np.where(treated, "drug", "control"), "depth": depth}
    )
    described.replace("S-11", "S-99")[::-1].to_csv("samples.csv", index=False)

    assert "--normalize total" in run("pca", "counts.tsv", "--transpose", "--log").stdout
    usual = ["--transpose", "--normalize", "total", "--log", "--top-variable", 500]
    found = facts(
        "pca", "counts.tsv", *usual, "--meta", "samples.csv", "-o", "scores.csv", "--save", "m.fewer"
    )
    scores = pd.read_csv("scores.csv")
    assert scores["sample"].tolist() == samples and abs(np.corrcoef(scores.PC1, treated)[0, 1]) > 0.9
    assert (
        found["associations"]["treatment"]["values"][0]
        > 0.9
        > abs(found["associations"]["depth"]["values"][0])
    )
    assert {"Not in samples.csv: S-11.", "Only in samples.csv: S-99."} <= set(found["notes"])
    assert len(found["columns"]) == 500 and not found["advice"]
    run("apply", "m.fewer", "counts.tsv", "--transpose", "-o", "again.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), scores)


def test_meta_joins_a_table_of_words_by_loosely_spelt_names(facts, run):
    Path("t.csv").write_text("name,a,b\nS-01,1,2\nS-02,2,1\nS-03,8,9\nS-04,9,9.5\n")
    Path("meta.csv").write_text("group,id\nlow,s.02\nhigh,s.03\nlow,s.01\nhigh,s.04\n")
    crossed = facts("cluster", "t.csv", "-k", 2, "--meta", "meta.csv")["categories"]["group"]
    assert sorted(crossed["counts"]) == [[0, 2], [2, 0]]
    Path("meta.csv").write_text("id,group\nS-01,low\nS-01,high\n")
    assert "more than one row for S-01" in run("pca", "t.csv", "--meta", "meta.csv", status=1).stderr


def write_vectors(path, vectors):
    column = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float16).ravel(), vectors.shape[1])
    pq.write_table(pa.table({"id": 2**60 + np.arange(len(vectors)), "embedding": column}), path)


@pytest.mark.parametrize("memory", ["1GB", "100kB"])
def test_embeddings_fall_into_their_topics_and_strangers_are_noticed(run, monkeypatch, memory):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100_000)
    random = np.random.default_rng(0)
    topics = random.integers(8, size=2400)
    vectors = (random.normal(size=(8, 64))[topics] + 0.6 * random.normal(size=(2400, 64))) * random.lognormal(
        size=(2400, 1)
    )
    write_vectors("old.parquet", vectors[:2000])
    write_vectors("new.parquet", vectors[2000:])
    write_vectors("strange.parquet", random.normal(size=(400, 64)))
    options = ["--pca", 16, "--metric", "cosine", "-k", 8, "--effort", "fast", "--memory", memory]
    run("cluster", "old.parquet", *options, "--save", "m.fewer", "-o", "old-out.parquet")
    assert not run("apply", "m.fewer", "new.parquet", "-o", "new-out.parquet", "--memory", memory).stderr
    assert "much farther" in run("apply", "m.fewer", "strange.parquet").stderr

    written = pd.concat(map(pd.read_parquet, ["old-out.parquet", "new-out.parquet"]))
    assert written.columns.tolist() == ["id", "cluster", "distance"] and written.id.iloc[1] == 2**60 + 1
    assert adjusted_rand_score(topics, written.cluster) > 0.99
    model = fewer.load("m.fewer")
    assert [model.predict(vector)[0] for vector in vectors[:50]] == written.cluster[:50].tolist()
