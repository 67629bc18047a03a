import json
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse

from fewer.cli.main import main
from fewer.errors import InputError
from fewer.rows import upload

COMMANDS = [["pca", "-n", "2"], ["cluster", "-k", "3"], ["cluster", "--pca", "2", "--metric", "cosine"]]


@pytest.fixture
def table(blobs, tmp_path):
    np.save(tmp_path / "table.npy", blobs(300, 4, 3, np.float32)[0])
    return tmp_path / "table.npy"


@pytest.fixture
def uploads(fused, monkeypatch):
    """Records each use of the GPU, for which the CPU stands in under the interpreter."""
    asked, find = [], (lambda name: "cpu") if fused.name == "interpreter" else upload._gpu
    monkeypatch.setattr(upload, "_gpu", lambda name: asked.append(name) or find(name))
    return asked


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.mark.parametrize("memory", [[], ["--memory", "1KB"]], ids=["in memory", "streamed"])
@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_same_answer_as_on_the_cpu(uploads, table, tmp_path, command, memory):
    facts = [
        json.loads(run(*command, table, "--json", "-o", tmp_path / f"{name}.npy", *more).stdout)
        for name, more in [("cpu", []), ("gpu", ["--device", "cuda", *memory])]
    ]
    assert len(uploads) > 1
    key = "explained_variance" if command[0] == "pca" else "inertia"
    assert facts[1][key] == pytest.approx(facts[0][key], rel=1e-4)
    np.testing.assert_allclose(np.load(tmp_path / "gpu.npy"), np.load(tmp_path / "cpu.npy"), atol=1e-3)


def test_a_continuum_is_resampled(uploads, tmp_path):
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).standard_normal((100, 2)))
    facts = json.loads(run("cluster", tmp_path / "noise.npy", "--device", "cuda", "--json").stdout)
    assert facts["continuum"]
    assert 0 < facts["stability"] <= 1


def test_a_full_gpu(uploads, table, torch, monkeypatch):
    def refuse(*arguments, **options):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(torch, "empty", refuse)
    outcome = run("pca", table, "--device", "cuda")
    assert (outcome.exit_code, "too little free memory" in outcome.stderr) == (1, True)


@pytest.mark.parametrize("command", ["pca", "cluster"])
def test_without_torch(table, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "torch", None)
    outcome = run(command, table, "--device", "cuda")
    assert (outcome.exit_code, "needs PyTorch" in outcome.stderr) == (1, True)


@pytest.mark.parametrize(("count", "message"), [(0, "needs a GPU"), (2, "The last one here is cuda:1")])
def test_without_that_gpu(table, torch, monkeypatch, count, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    outcome = run("cluster", table, "--device", "cuda:2")
    assert (outcome.exit_code, message in outcome.stderr) == (1, True)


def test_not_with_a_scheduler(table, monkeypatch):
    monkeypatch.setattr(upload, "workers_are_in_use", lambda: True)
    outcome = run("pca", table, "--device", "cuda")
    assert (outcome.exit_code, "only one of them" in outcome.stderr) == (1, True)


def test_an_unknown_device(table):
    outcome = run("pca", table, "--device", "tpu")
    assert (outcome.exit_code, "give cpu, cuda" in outcome.stderr) == (2, True)


def test_sparse_data_stays_on_the_cpu():
    with pytest.raises(InputError, match="Sparse"):
        upload.uploaded(sparse.eye_array(3).tocsr(), "cuda")
