"""What a new user waits for, and how soon Ctrl-C is heard, against the limits that are promised."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris

from benchmarks import inputs
from benchmarks.harness import Line, data_file

FEWER = [sys.executable, "-m", "fewer"]


def seconds(arguments, cache):
    start = time.perf_counter()
    subprocess.run(
        [*FEWER, *map(str, arguments)],
        env=os.environ | {"FEWER_CACHE": cache},
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - start


def seconds_to_stop(arguments, after):
    with subprocess.Popen(
        [*FEWER, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as job:
        time.sleep(after)
        job.send_signal(signal.SIGINT)
        start = time.perf_counter()
        status = job.wait()
        return time.perf_counter() - start if status == 130 else float("inf")


def run():
    with tempfile.TemporaryDirectory() as scratch:
        iris, long, square = (Path(scratch, name) for name in ("iris.csv", "long.npy", "square.npy"))
        np.savetxt(iris, load_iris().data, "%g", ",", header="a,b,c,d", comments="")
        for command in ("pca", "cluster"):
            yield Line(
                f"first run of fewer {command}, 150 rows", seconds([command, iris], scratch), "limit", 1, 1
            )
        job = ["cluster", data_file("mnist.npz"), "--pca", "0.8", "-k", "10"]
        first, second = seconds(job, scratch), seconds(job, scratch)
        yield Line("compiling for the main job", first - second, "limit", 10, 1)
        np.save(long, inputs.noise(10**6, 64))
        np.save(square, inputs.noise(6000, 5000))
        for title, job in (("cluster", ["cluster", long, "-k", 5000]), ("pca", ["pca", square, "-n", 5000])):
            worst = max(seconds_to_stop(job, after) for after in (0.7, 2, 3.5))
            yield Line(f"Ctrl-C in a long fewer {title}", worst, "limit", 1, 1)
