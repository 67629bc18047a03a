import json
import re
import subprocess
import sys
from html import escape, unescape

import numpy as np
import pytest
import scipy.sparse

import fewer

RANDOM = np.random.default_rng(0)
ODD_DATA = {
    "one column": RANDOM.normal(size=(30, 1)),
    "two rows": RANDOM.normal(size=(2, 3)),
    "constant": np.ones((9, 2)),
    "sparse": scipy.sparse.random_array((60, 40), density=0.2, format="csr", rng=0),
}


def text_of(path):
    return unescape(re.sub(r"<(script|style).*?</\1>|<[^>]*>", "", path.read_text("utf-8"), flags=re.DOTALL))


@pytest.mark.filterwarnings("ignore:Only 1 distinct")
@pytest.mark.parametrize("name", ODD_DATA)
@pytest.mark.parametrize("model", [fewer.PCA(1), fewer.KMeans(2)], ids=["pca", "kmeans"])
def test_odd_data_gets_a_page_with_every_row(model, name, tmp_path):
    X = ODD_DATA[name]
    html = fewer.report(model.fit(X), tmp_path / "page.html", X).read_text("utf-8")
    assert len(json.loads(re.search(r'application/json">(.*?)</script>', html)[1])["names"]) == X.shape[0]
    assert not re.search(r"\b(nan|inf)\b", re.sub(r'"data:[^"]*"', "", html))


def test_a_model_alone_gets_a_page_that_says_how_to_repeat_it(wine, tmp_path):
    X = wine[0]
    text = text_of(fewer.report(fewer.PCA(2, scale=True, random_state=7).fit(X), tmp_path / "page.html"))
    share = np.linalg.eigvalsh(np.corrcoef(X.T))[-2:].sum() / 6
    assert f"2 components hold {share:.1%} of the variance in 6 columns" in text
    assert "fewer.PCA(n_components=2, random_state=7, scale=True).fit(X)" in text
    assert "The seed was 7." in text


def test_what_cannot_be_reported_leaves_the_old_page(wine, tmp_path):
    (path := tmp_path / "page.html").write_text("old")
    for model, X in [(fewer.PCA(), None), ("text", None), (fewer.PCA(2).fit(wine[0]), np.ones((3, 2)))]:
        with pytest.raises(fewer.InputError):
            fewer.report(model, path, X)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_commands_page_accounts_for_the_file(run, tmp_path):
    lines = ["town,a,b,c", "Ayr,1,2,4", "Gap,,,", "Ely,2,,1", "Rye,9,7,3", "Wick,8,9,1"]
    (table := tmp_path / "my towns.csv").write_text("\n".join(lines))
    page = tmp_path / "page.html"
    printed = run("cluster", table, "-k", 2, "--seed", 5, "--json", "--report", page)
    assert json.loads(printed)["n_clusters"] == 2
    text = text_of(page)
    for said in [
        "4 rows fall into 2 clusters",
        "b (1)",
        "line 3",
        f"fewer cluster '{table}' -k 2",
        "seed was 5",
    ]:
        assert said in text
    names = json.loads(re.search(r'application/json">(.*?)</script>', page.read_text("utf-8"))[1])["names"]
    assert sorted(names) == ["Ayr", "Ely", "Rye", "Wick"]
    assert "already exists" in run("pca", table, "--report", page, status=1)


def test_shape_names_images_that_are_not_square(digits, run, tmp_path):
    np.save(rows := tmp_path / "rows.npy", digits[0][:200, :48])
    page = tmp_path / "page.html"
    assert "does not fit" in run("pca", rows, "--shape", "5x8", "--report", page, status=1)
    assert not page.exists()
    run("cluster", rows, "--pca", 5, "-k", 3, "--shape", "6x8", "--report", page)
    assert "Centres as images" in text_of(page)


def test_a_page_of_many_rows_or_pixels_stays_light(tmp_path):
    X = RANDOM.normal(size=(40_000, 3))
    meta = {f"measure {number}": RANDOM.normal(size=len(X)) for number in range(20)}
    names = [f"customer {row:012}" for row in range(len(X))]
    assert (
        fewer.report(fewer.PCA(2).fit(X), tmp_path / "rows.html", X, meta=meta, names=names).stat().st_size
        < 3e6
    )
    noise = fewer.quantize(RANDOM.integers(0, 256, (1000, 1300, 3), np.uint8), 256)
    assert fewer.report(noise, tmp_path / "pixels.html").stat().st_size < 3e6


def test_results_show_as_tables_in_a_notebook(wine, photograph, study):
    X = wine[0]
    pca, kmeans = fewer.PCA("auto", scale=True).fit(X), fewer.KMeans(3).fit(X)
    for model in (pca, kmeans):
        html = model._repr_mimebundle_()["text/html"]
        assert all(f">{escape(name)}<" in html for name in X.columns[:4])
    for result in (pca.result_, pca.result_.choice, kmeans.result_, fewer.choose_k(X, range(1, 4)), study):
        assert "<table>" in result._repr_html_()
    quantized = fewer.quantize(photograph, 5)
    assert all(code in quantized._repr_html_() for code in quantized.hex)
    assert "Loadings" not in fewer.PCA()._repr_mimebundle_()["text/html"]


def test_a_command_without_a_report_loads_nothing_that_draws(wine, tmp_path):
    wine[0].to_csv(table := tmp_path / "wine.csv")
    script = (
        "import sys; from fewer.cli.main import main; main(sys.argv[1:], standalone_mode=False);"
        "sys.exit(bool({'matplotlib', 'jinja2'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script, "pca", table], check=True, capture_output=True)
