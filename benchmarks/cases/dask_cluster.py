"""One-thread workers on this machine: two against one, against dask-ml, and the bytes that move."""

from contextlib import contextmanager
from importlib.util import find_spec

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, wait

import fewer
from benchmarks import peers
from benchmarks.harness import Line, race, wanted

COLUMNS, K, CHUNKS, CHUNK_ROWS = 64, 100, 8, 500_000
MESSAGE_BYTES = 10_000  # for each task


def chunk(number, rows):
    centers = np.random.default_rng(0).standard_normal((K, COLUMNS), np.float32)
    random = np.random.default_rng([1, number])
    return centers[random.integers(K, size=rows)] + random.standard_normal((rows, COLUMNS), np.float32)


@contextmanager
def cluster(workers, rows):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, **options) as local, Client(local) as client:
        names = list(client.nthreads())
        made = [
            client.submit(chunk, number, rows, workers=names[number % workers]) for number in range(CHUNKS)
        ]
        wait(made)
        yield client, da.concatenate([da.from_delayed(part, (rows, COLUMNS), np.float32) for part in made])


def passes(workers):
    """The seconds that passes over all rows take, and the bytes that workers send in one of K-means."""
    start = chunk(0, K)
    with cluster(workers, CHUNK_ROWS) as (_, X):
        jobs = {
            "PCA": lambda _: fewer.PCA(10).fit(X),
            "K-means": lambda _: fewer.KMeans(K, init=start, max_iter=2, tol=0).fit(X),
        }
        timings = race(jobs, range(5))
        before = sent()
        jobs["K-means"](0)
        return timings, (sent() - before) / 3


def sent():
    """All traffic on loopback. Dask's own count is an estimate from the objects' sizes."""
    return sum(
        card.bytes_sent for name, card in psutil.net_io_counters(True).items() if name.startswith("lo")
    )


def run():
    if wanted(name := "two workers"):
        (one, _), (two, moved) = passes(1), passes(2)
        bound = 8 * K * (COLUMNS + 2) * (CHUNKS + 2 + 3) + MESSAGE_BYTES * CHUNKS  # docs/large-data.md
        for job in two:
            quality = f"{moved / 1e3:.0f} kB a pass, of at most {bound / 1e3:.0f}" if job == "K-means" else ""
            seconds = two[job].seconds, "one worker", one[job].seconds
            yield Line(f"{job} passes, 4M × 64, {name}", *seconds, 1.6, quality, moved <= bound)
    if wanted(name := "K-means on Dask, 400,000 × 64") and find_spec("dask_ml"):
        from dask_ml.cluster import KMeans

        with cluster(2, 50_000) as (_, X):
            fits = {
                "fewer": lambda seed: fewer.KMeans(K, random_state=seed).fit(X).cluster_centers_,
                "dask-ml": lambda seed: (
                    KMeans(K, random_state=seed, oversampling_factor=K, init_max_iter=5)
                    .fit(X)
                    .cluster_centers_
                ),
            }
            fits["fewer"](0)
            yield peers.inertia_line(name, X.compute(), race(fits, range(1), warm=False), 5)
