"""Fair timing, and the line of the table that a comparison makes."""

import os
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("FEWER_DATA", Path(__file__).parents[2] / "shared" / "data"))
SETTLE_SECONDS = 0.15  # the last contender's idle BLAS threads spin for about a tenth of a second


class Skip(Exception):
    """The case cannot run here. The message says why."""


def data_file(name):
    if not (DATA / name).exists():
        raise Skip(f"{DATA / name} is absent: set FEWER_DATA")
    return DATA / name


def wanted(name):
    """Whether the line called `name` was asked for with --only."""
    return os.environ.get("FEWER_BENCH_ONLY", "") in name


@dataclass
class Line:
    name: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float
    """The least ratio of the peer's time to ours that passes."""
    quality: str = ""
    quality_holds: bool = True

    @property
    def passes(self):
        return self.quality_holds and self.peer_seconds >= self.target * self.seconds


@dataclass
class Timing:
    seconds: float
    """The median over the seeds."""
    results: list


def race(contenders, seeds=range(3), warm=True):
    """Time each `contenders[name](seed)`, interleaved, after one call that is not timed."""
    times, results = {name: [] for name in contenders}, {name: [] for name in contenders}
    if warm:
        for job in contenders.values():
            job(0)
    for seed in seeds:
        for name, job in contenders.items():
            time.sleep(SETTLE_SECONDS)
            start = time.perf_counter()
            results[name].append(job(seed))
            times[name].append(time.perf_counter() - start)
    return {name: Timing(statistics.median(times[name]), results[name]) for name in contenders}


def fastest_peer(timings):
    return min((name for name in timings if name != "fewer"), key=lambda name: timings[name].seconds)
