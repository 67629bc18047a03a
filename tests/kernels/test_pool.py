import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fewer
from fewer.kernels import pool


def test_results_come_in_order_from_several_threads():
    everyone = threading.Barrier(3, timeout=20)

    def job(item):
        everyone.wait()
        return item, threading.get_ident()

    with fewer.threads(3):
        items, threads = zip(*pool.run(job, range(9)), strict=True)
    assert (items, len(set(threads))) == (tuple(range(9)), 3)


def test_a_failure_on_any_thread_reaches_the_caller():
    for bad in range(4):
        with fewer.threads(4), pytest.raises(ZeroDivisionError):
            pool.run(lambda item, bad=bad: 1 / (item - bad), range(4))


def test_a_run_inside_a_job_stays_on_its_thread():
    with fewer.threads(2):
        inner = pool.run(lambda _: {*pool.run(lambda _: threading.get_ident(), range(50))}, range(4))
    assert [len(threads) for threads in inner] == [1] * 4


def test_fold_adds_in_order_whatever_the_waves():
    with fewer.threads(3):
        assert pool.fold(str, range(10), 2**30) == pool.fold(str, range(10), 1) == "0123456789"


def test_blas_threads_come_back_after_nested_guards():
    def counts():
        return {library["num_threads"] for library in threadpool_info() if "numpy" in library["filepath"]}

    with threadpool_limits(2, "blas"):
        before = counts()
        with pool.serial_blas:
            with pool.serial_blas:
                pass
            assert counts() <= {1}
        assert counts() == before
