"""One-thread workers on this machine: two against one, against dask-ml, and the bytes that move."""

import tracemalloc
from contextlib import contextmanager
from importlib.util import find_spec

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, wait

import fewer
from benchmarks import peers
from benchmarks.harness import Line, race, wanted
from fewer.rows.choose import as_rows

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
    """The seconds that passes over all rows take."""
    start = chunk(0, K)
    with cluster(workers, CHUNK_ROWS) as (_, X):
        jobs = {
            "PCA": lambda _: fewer.PCA(10).fit(X),
            "K-means": lambda _: fewer.KMeans(K, init=start, max_iter=2, tol=0).fit(X),
        }
        return race(jobs, range(5))


def sent():
    """All traffic on loopback. Dask's own count is an estimate from the objects' sizes."""
    return sum(
        card.bytes_sent for name, card in psutil.net_io_counters(True).items() if name.startswith("lo")
    )


def costs():
    """Each formula of docs/large-data.md against one pass on two workers."""
    start, square, centers = chunk(0, K), COLUMNS**2, K * COLUMNS
    with cluster(2, CHUNK_ROWS) as (client, X):
        rows, messages = as_rows(X), MESSAGE_BYTES * CHUNKS
        formulas = {
            "PCA": (rows.scatter, 8 * square * (CHUNKS + 2) + messages, 16e6 + 24 * square),
            "K-means": (
                lambda: rows.tracker(K).update(start.astype(float)),
                8 * K * (COLUMNS + 2) * (CHUNKS + 2 + 3) + messages,
                16 * CHUNK_ROWS + 48 * centers,
            ),
        }
        for job, (one_pass, most_moved, most_memory) in formulas.items():
            one_pass()
            before = sent()
            one_pass()
            yield Line(
                f"kB moved, {job} pass, two workers", (sent() - before) / 1e3, "formula", most_moved / 1e3, 1
            )
            client.run(lambda: tracemalloc.start())
            one_pass()
            peak = max(client.run(lambda: tracemalloc.get_traced_memory()[1]).values())
            client.run(lambda: tracemalloc.stop())
            yield Line(f"MB a thread, {job} pass, two workers", peak / 1e6, "formula", most_memory / 1e6, 1)


def run():
    if wanted("formulas"):
        yield from costs()
    if wanted(name := "two workers"):
        one, two = passes(1), passes(2)
        for job in two:
            yield Line(
                f"{job} passes, 4M × 64, {name}", two[job].seconds, "one worker", one[job].seconds, 1.6
            )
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
