"""Faults that need a process of their own: other CPUs, the cache, threads, forks and Ctrl-C."""

import os
import pty
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features

import fewer

TESTS = Path(__file__).parents[1]
# The smallest job that needs a kernel. It prints the inertia.
COMPILED_FIT = """
import numpy as np
from fewer.kmeans.fit import fit_kmeans
from fewer.rows.choose import as_rows
print(fit_kmeans(as_rows(np.arange(200_000.0).reshape(-1, 1) % 4), 4).inertia)
"""


def start(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output(process):
    printed, complaints = process.communicate(timeout=120)
    assert (process.returncode, complaints) == (0, "")
    return printed.strip()


def said_on_a_terminal(cache):
    reader, terminal = pty.openpty()
    environment = os.environ | {"FEWER_CACHE": str(cache)}
    done = subprocess.run(
        [sys.executable, "-c", COMPILED_FIT], env=environment, stdout=subprocess.PIPE, stderr=terminal
    )
    assert done.stdout == b"0.0\n"
    os.write(terminal, b".")
    said = os.read(reader, 1000).decode()
    os.close(reader), os.close(terminal)
    return said


def test_two_first_runs_then_a_warm_one_then_a_half_written_cache(tmp_path):
    racers = [start(COMPILED_FIT, FEWER_CACHE=str(tmp_path)) for _ in range(2)]
    assert [output(racer) for racer in racers] == ["0.0", "0.0"]
    assert said_on_a_terminal(tmp_path) == "."
    for file in tmp_path.glob("*/*"):
        file.write_bytes(file.read_bytes()[:500])
    assert said_on_a_terminal(tmp_path).count("compiling") == 1
    assert all(file.stat().st_size > 500 for file in tmp_path.glob("*/*"))


def test_no_writable_home():
    nowhere = os.devnull + "/home"
    assert output(start(COMPILED_FIT, FEWER_CACHE="", HOME=nowhere, XDG_CACHE_HOME=nowhere)) == "0.0"


def test_small_fits_never_load_the_compiler():
    code = """
import sys, fewer
assert "numpy" not in sys.modules
from sklearn.datasets import load_digits
X = load_digits().data
fewer.KMeans(10).fit(fewer.PCA(0.8).fit_transform(X)), fewer.KMeans("auto").fit(X[:300])
print("numba" in sys.modules)
"""
    assert output(start(code)) == "False"


@pytest.mark.parametrize("target", ["generic", "avx2"])
def test_the_kernels_on_other_cpus(target):
    if target == "avx2" and not any(map(get_host_cpu_features().get, ("avx512f", "avxvnni"))):
        pytest.skip("this CPU cannot run AVX2, or runs the same kernels in every other test")
    features = {"generic": "", "avx2": "+avx,+avx2,+fma,+bmi,+bmi2"}[target]
    environment = {"NUMBA_CPU_NAME": "haswell" if features else "generic", "NUMBA_CPU_FEATURES": features}
    chosen = "not ArrayRows and not int32 and not few_rows and not False"
    command = [sys.executable, "-m", "pytest", "-q", str(TESTS / "rows/test_kernels.py"), "-k", chosen]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no way to limit the cores")
def test_a_process_limited_to_one_core_starts_no_threads():
    code = "import os, threading; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert output(start(f"{code}\n{COMPILED_FIT}\nprint(threading.active_count())")).split() == ["0.0", "1"]


def fit_both(seed):
    X = np.random.default_rng(seed).standard_normal((60_000, 40), np.float32)
    with fewer.threads(2):
        return fewer.KMeans(9).fit(fewer.PCA(12).fit_transform(X)).cluster_centers_.tobytes()


def test_eight_threads_fitting_at_once():
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(fit_both, range(8))) == [fit_both(seed) for seed in range(8)]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_after_a_fit():
    expected = fit_both(0)
    with get_context("fork").Pool(1) as child:
        assert child.apply_async(fit_both, (0,)).get(timeout=60) == expected


def test_joblib_workers_with_their_memory_maps():
    from joblib import Parallel, delayed

    X = np.random.default_rng(0).standard_normal((100_000, 8), np.float32)
    found = Parallel(2)(delayed(fewer.KMeans(5).fit_predict)(X) for _ in range(2))
    np.testing.assert_array_equal(found, [fewer.KMeans(5).fit_predict(X)] * 2)


@pytest.mark.parametrize(
    ("shape", "call"),
    [("(400_000, 64)", "KMeans(4000, init=X[:4000], tol=0)"), ("(6001, 6000)", "PCA()")],
    ids=["kmeans", "pca"],
)
def test_ctrl_c_ends_a_fit_that_would_take_much_longer(shape, call):
    fitting = start(f"""
import os, numpy as np, fewer
from fewer.progress import listening
X = np.random.default_rng(0).random({shape}, np.float32)
model = fewer.{call}
try:
    with listening(lambda stage: print(stage, flush=True)):
        model.fit(X)
except KeyboardInterrupt:
    os._exit(7 if not hasattr(model, "result_") else 1)
""")
    fitting.stdout.readline()
    time.sleep(0.5)
    fitting.send_signal(signal.SIGINT)
    fitting.communicate(timeout=60)
    assert fitting.returncode == 7
