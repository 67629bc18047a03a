"""The one thread pool, and the guard that keeps BLAS threads from fighting it.

Callers cut their work into blocks that do not depend on the thread count and merge the
results in order, which is what makes a result repeat bit for bit on any machine size.
"""

import math
import operator
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, reduce
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from fewer.errors import InputError

_HELD_BYTES = 2**23  # of results waiting to be added up, for each thread
_REUSED_BYTES = 2**23
_requested: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def _available() -> int:
    """The cores that this process may use: its affinity, container quota and OMP_NUM_THREADS."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    quota_file = Path("/sys/fs/cgroup/cpu.max")
    if quota_file.exists():
        quota, period = quota_file.read_text().split()
        if quota != "max":
            limits.append(math.ceil(int(quota) / int(period)))
    # joblib and Dask set this in their workers, so that the workers share the cores.
    if (setting := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        limits.append(int(setting))
    return max(1, min(limits))


def thread_count() -> int:
    """How many threads a pass started here will use."""
    return _requested.get() or _available()


@contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use `count` threads inside the block. None means every core that the process may use.

    Examples
    --------
    >>> import fewer
    >>> with fewer.threads(1):
    ...     model = fewer.KMeans(2).fit([[0], [1], [9]])
    """
    if count is not None and count < 1:
        raise InputError(f"The number of threads must be at least 1, not {count}.")
    token = _requested.set(count)
    try:
        yield
    finally:
        _requested.reset(token)


@cache
def _workers() -> ThreadPoolExecutor:
    # Until glibc has freed a large block, it hands each job's temporaries back, to be faulted in again.
    bytes(_REUSED_BYTES)
    # Threads start only when needed, so the ceiling costs nothing.
    return ThreadPoolExecutor(256, thread_name_prefix="fewer")


def finish(seconds: float) -> None:
    """Before the process ends: wait, for at most so long, until the jobs that are under way are done."""
    waiter = threading.Thread(target=_workers().shutdown, daemon=True)
    waiter.start()
    waiter.join(seconds)


def spans(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into consecutive slices of `size`, the last perhaps shorter."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def run[Item, Result](job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Call `job` on each item, on all threads, and return the results in order.

    The calling thread takes its share, so it hears Ctrl-C between items. A `run` inside a job
    stays on that job's thread, since the other cores are already busy.
    """
    helpers = min(thread_count(), len(items)) - 1
    if helpers < 1:
        return [job(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = list(range(len(items)))[::-1]

    def work() -> None:
        token = _requested.set(1)
        try:
            while True:
                try:
                    position = waiting.pop()
                except IndexError:
                    return
                results[position] = job(items[position])
        finally:
            waiting.clear()  # after a failure, the other threads stop too
            _requested.reset(token)

    futures = [_workers().submit(work) for _ in range(helpers)]
    work()
    for future in futures:
        if not future.cancel():
            future.result()
    return results


def results[Item, Result](
    job: Callable[[Item], Result], items: Sequence[Item], result_bytes: int
) -> Iterator[Result]:
    """What `run` gives, with only a few large results held at a time."""
    waves = spans(len(items), thread_count() * max(1, _HELD_BYTES // result_bytes))
    return (result for wave in waves for result in run(job, items[wave]))


def fold[Item](
    job: Callable[[Item], Any],
    items: Sequence[Item],
    result_bytes: int,
    add: Callable[..., Any] = operator.iadd,
) -> Any:
    """The sum, in order, of the `results`."""
    return reduce(add, results(job, items, result_bytes))


def interruptible[Result](long_call: Callable[[], Result]) -> Result:
    """Make one long BLAS or LAPACK call on a thread of its own, so that Ctrl-C is heard meanwhile."""
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(long_call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future.result()


@cache
def _blas(scipy_is_loaded: bool) -> ThreadpoolController:
    """The BLAS libraries in the process. SciPy brings its own, so they are found again after it loads."""
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """Holds BLAS to one thread for as long as any thread is inside the block.

    Idle OpenBLAS threads spin after a call and take cores from the pool. Inside the guard, call
    BLAS from pool jobs to use every core.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._restore: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._depth == 0:
                libraries = _blas("scipy.linalg" in sys.modules).lib_controllers
                self._restore = [(library, library.get_num_threads()) for library in libraries]
                for library in libraries:
                    library.set_num_threads(1)
            self._depth += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                for library, count in self._restore:
                    library.set_num_threads(count)


serial_blas = _SerialBlas()


def _forget_parent() -> None:
    """A forked child has none of its parent's threads, and may have been given other cores."""
    _workers.cache_clear()
    _available.cache_clear()
    serial_blas.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
