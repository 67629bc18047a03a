import json

import numpy as np
import pytest
from click.testing import CliRunner

import fewer
from fewer.cli.main import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read_text(tmp_path):
    def read(text, **options):
        (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return fewer.read("table.csv", **options)

    return read


@pytest.fixture
def run():
    """Run a command that must end with `status`, and with no traceback."""

    def invoke(*arguments, status=0, **options):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def facts(run):
    return lambda *arguments: json.loads(run(*arguments, "--json").stdout)


@pytest.fixture
def people(tmp_path):
    """Three plain groups of 60, 40 and 20, with an ID, a category, and a few blanks."""
    random = np.random.default_rng(0)
    groups = random.permutation(np.repeat([0, 1, 2], [60, 40, 20]))
    X = np.array([[150, 50, 2000], [170, 90, 3000], [190, 60, 9000]])[groups] + random.normal(
        size=(120, 3)
    ) * [2, 2, 99]
    rows = [[f"{at:05}", *(f"{value:.2f}" for value in X[at]), "abc"[groups[at]]] for at in range(120)]
    rows[3][2], rows[7][1:4] = "", ["NA"] * 3
    path = tmp_path / "people.csv"
    path.write_text("id,height,weight,pay,team\n" + "".join(",".join(row) + "\n" for row in rows))
    return path
