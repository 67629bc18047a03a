"""What the sweeps share: kinds of table, quick timing, and the limits for calls that have no peer."""

import time
from functools import cache

import numpy as np
import pandas
import polars
from scipy import sparse

from benchmarks.harness import Line, fastest_peer, race

REFERENCE = "scikit-learn"
PLOT_SECONDS, PAGE_SECONDS, COMMAND_SECONDS = 1.0, 3.0, 3.0


def groups(n, d, random):
    """Thirty overlapping groups of unequal sizes, in columns of falling spread."""
    centers = 2 * random.standard_normal((30, d))
    rows = centers[(30 * random.random(n) ** 2).astype(int)] + random.standard_normal((n, d))
    return rows * np.arange(1, d + 1) ** -0.5


def scattered(n, d, random, each=20):
    columns = (d * random.random(n * each) ** 3).astype(np.int32)
    rows = np.arange(n, dtype=np.int32).repeat(each)
    return sparse.csr_matrix((random.random(n * each), (rows, columns)), (n, d))


KINDS = {
    "float64": groups,
    "weighted": groups,
    "float32": lambda *shape: groups(*shape).astype(np.float32),
    "float16": lambda *shape: groups(*shape).astype(np.float16),
    "int64": lambda *shape: (100 * groups(*shape)).astype(np.int64),
    "uint8": lambda *shape: (128 + 30 * groups(*shape)).clip(0, 255).astype(np.uint8),
    "bool": lambda *shape: groups(*shape) > 0,
    "Fortran": lambda *shape: np.asfortranarray(groups(*shape)),
    "pandas": lambda *shape: pandas.DataFrame(groups(*shape)).add_prefix("x"),
    "Polars": lambda *shape: polars.DataFrame(groups(*shape), orient="row"),
    "sorted": lambda *shape: (rows := groups(*shape))[rows[:, 0].argsort()],
    "duplicates": lambda n, d, random: groups(200, d, random)[random.zipf(1.3, n) % 200],
    "heavy tails": lambda n, d, random: random.standard_t(1.5, (n, d)),
    "uniform": lambda n, d, random: random.random((n, d)),
    "sparse": scattered,
}


@cache
def table(kind, n, d):
    return KINDS[kind](n, d, np.random.default_rng(n + d))


def plain(X):
    return X if sparse.issparse(X) else np.asarray(X, np.float64)


def classes_of(X):
    """Three, which the first two columns tell apart but for some noise."""
    score = plain(X)[:, :2].sum(axis=1) + 0.3 * np.random.default_rng(0).standard_normal(len(X))
    return np.digitize(score, np.quantile(score, [0.3, 0.7]))


def title(call, kind, n, d):
    return f"{call}, {kind} {n:,} × {d:,}"


def timed(jobs, least_seeds=1):
    """Race with as many seeds as are quick. Short calls are repeated, so that the clock can tell."""
    start = time.perf_counter()
    for job in jobs.values():
        job(0)
    spent = time.perf_counter() - start
    repeats = int(np.clip(0.08 / spent, 1, 20))
    batches = {
        who: lambda seed, job=job: [job(seed * repeats + more) for more in range(repeats)]
        for who, job in jobs.items()
    }
    timings = race(batches, range(3 if spent < 0.5 else least_seeds), warm=False)
    for timing in timings.values():
        timing.seconds, timing.results = timing.seconds / repeats, sum(timing.results, [])
    return timings


def line(name, timings, *quality):
    peer = fastest_peer(timings)
    return Line(name, timings["fewer"].seconds, peer, timings[peer].seconds, 1, *quality)


def limited(name, job, limit, warm=True):
    return Line(name, race({"fewer": lambda _: job()}, [0], warm)["fewer"].seconds, "the limit", limit, 1)


def slowest(name, calls, limit):
    """The line of the slowest call. It is timed again, in case it was slow only for being first."""

    def seconds(call):
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    times, warm = {what: seconds(call) for what, call in calls.items()}, set()
    while (worst := max(times, key=times.get)) not in warm:
        times[worst] = seconds(calls[worst])
        warm.add(worst)
    return Line(f"{name}: {worst}, the slowest of {len(calls)}", times[worst], "the limit", limit, 1)
