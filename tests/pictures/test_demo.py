import re

from fewer.cli.demo import TOUR


def test_the_demo_runs_the_main_job_and_writes_the_tour(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed, folder = run("demo"), tmp_path / "fewer-demo"
    assert "PCA kept 13 components" in printed  # as scikit-learn's PCA(0.8) does on the digits
    assert str(folder.resolve() / "index.html") in printed
    assert len((folder / "digit-clusters.csv").read_text().splitlines()) == 1 + 1797
    links = re.findall(r'<a class="stop" href="([^"]+)"', (folder / "index.html").read_text("utf-8"))
    assert len(links) == len(TOUR) and all((folder / link).exists() for link in links)
    assert "Components as images" in (folder / "digit-components.html").read_text("utf-8")

    monkeypatch.setattr("fewer.cli.demo.TOUR", TOUR[:1])  # enough to show that it replaces its own files
    assert "The tour is ready" in run("demo")


def test_the_demo_leaves_another_folder_alone(run, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert "holds other files" in run("demo", "-o", tmp_path, status=1)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
