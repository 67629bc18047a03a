"""What --report adds to a command, in time and bytes, and how long the demo takes. The limits are fixed."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import make_blobs

from benchmarks.harness import Line, data_file, race, wanted

MOST_SECONDS, MOST_BYTES, DEMO_SECONDS = 3.0, 3e6, 30.0
JOBS = {
    "pca, MNIST": ("mnist", "pca -n 43"),
    "cluster, MNIST": ("mnist", "cluster --pca 0.8 -k 10"),
    "cluster, MNIST's pixels": ("mnist", "cluster -k 10"),
    "pca, 1M × 8": ("blobs", "pca"),
    "cluster, 1M × 8": ("blobs", "cluster -k 100"),
}


def fewer(*words):
    subprocess.run([sys.executable, "-m", "fewer", *words], check=True, capture_output=True)


def added(name, words, page):
    contenders = {
        "with": lambda _: fewer(*words, "--report", page, "--force"),
        "without": lambda _: fewer(*words),
    }
    timings = race(contenders)
    plain, size = timings["without"].seconds, page.stat().st_size
    quality = f"{size / 1e6:.2f} MB; the command alone takes {plain:.2f} s"
    return Line(
        name, timings["with"].seconds - plain, "the limit", MOST_SECONDS, 1, quality, size <= MOST_BYTES
    )


def run():
    with tempfile.TemporaryDirectory() as folder:
        blobs = Path(folder, "blobs.npy")
        np.save(blobs, make_blobs(10**6, 8, centers=100, random_state=0)[0])
        for job, (data, words) in JOBS.items():
            if wanted(name := f"added by --report: {job}"):
                file = blobs if data == "blobs" else data_file("mnist.npz")
                yield added(name, [*words.split(), file], Path(folder, "page.html"))
        if wanted(name := "fewer demo, warm"):
            timings = race({"demo": lambda _: fewer("demo", "-o", Path(folder, "demo"))}, range(1))
            yield Line(name, timings["demo"].seconds, "the limit", DEMO_SECONDS, 1)
