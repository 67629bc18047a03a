"""The places where an array can live. Each test that asks for `place` runs in all that are here.

FEWER_GPU names what must not be skipped: "interpreter" for torch and Triton, "cuda" for a GPU too.
"""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

from fewer.rows import choose, foreign
from fewer.rows.device import to_host

REQUIRED = os.environ.get("FEWER_GPU", "")
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"


@dataclass
class Place:
    name: str
    put: Callable

    def get(self, result):
        """The result on the host, once it is seen to be where the input was."""
        example = self.put(np.zeros((1, 1)))
        assert type(result) is type(example)
        assert result.device == example.device
        return to_host(result)


def library(name):
    return importlib.import_module(name) if REQUIRED else pytest.importorskip(name)


def gpu():
    if not library("torch").cuda.is_available():
        (pytest.fail if REQUIRED == "cuda" else pytest.skip)("PyTorch finds no GPU")


def refuse_conversion(*arguments, **options):
    raise TypeError("NumPy cannot read a tensor on a GPU.")


def make_place(name, monkeypatch):
    if name.startswith("strict"):
        xp = importlib.import_module("array_api_strict")
        device = xp.Device("device1" if name == "strict-device" else "CPU_DEVICE")
        return Place(name, lambda X: xp.asarray(X, device=device, copy=True))
    if name == "cupy":
        gpu()
        return Place(name, pytest.importorskip("cupy").asarray)
    torch = library("torch")
    if name == "cuda":
        gpu()
        return Place(name, lambda X: torch.tensor(X, device="cuda"))
    if name != "torch":  # a tensor on the CPU takes the path of one on a GPU
        monkeypatch.setattr(foreign, "_is_in_host_memory", lambda tensor: False)
        monkeypatch.setattr(torch.Tensor, "__array__", refuse_conversion)
    if name == "interpreter":
        library("triton")
        if not INTERPRETED:
            (pytest.fail if REQUIRED == "interpreter" else pytest.skip)("needs TRITON_INTERPRET=1")
        monkeypatch.setattr(choose, "has_kernel", torch.is_tensor)
    return Place(name, torch.tensor)


@pytest.fixture(params=["strict", "strict-device", "torch", "torch-array-api", "interpreter", "cuda", "cupy"])
def place(request, monkeypatch):
    return make_place(request.param, monkeypatch)


@pytest.fixture(params=["strict-device", "torch-array-api", "interpreter", "cuda"])
def off_host(request, monkeypatch):
    """The places whose arrays the passes take and give as they are."""
    return make_place(request.param, monkeypatch)


@pytest.fixture(params=["torch", "torch-array-api", "interpreter", "cuda"])
def tensors(request, monkeypatch):
    return make_place(request.param, monkeypatch)


@pytest.fixture(params=["interpreter", "cuda"])
def fused(request, monkeypatch):
    """The places where the Triton kernel runs."""
    return make_place(request.param, monkeypatch)


@pytest.fixture
def torch():
    return library("torch")


@pytest.fixture
def triton():
    library("torch")
    return library("triton")


@pytest.fixture(scope="session")
def blobs():
    def make(n_rows, n_columns, count, dtype=np.float64, gap=8):
        random = np.random.default_rng(0)
        truth = random.integers(count, size=n_rows)
        centers = gap * random.standard_normal((count, n_columns))
        return (centers[truth] + random.standard_normal((n_rows, n_columns))).astype(dtype), truth

    return make


@pytest.fixture(scope="session")
def true_labels():
    def nearest(X, centers):
        X = X.astype(np.float64)
        return np.argmin([np.square(X - center).sum(axis=1) for center in centers.astype(np.float64)], axis=0)

    return nearest
