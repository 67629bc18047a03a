"""Embeddings in Parquet to a cluster for each ID, from start to exit, beside a pyarrow and faiss script."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Line, wanted

WIDTH, COMPONENTS, TOPICS = 384, 128, 3000
SIZES = {
    "embeddings, 200,000 × 384, k=1,024": (200_000, 1024),
    "embeddings, 2M × 384, k=4,096": (2_000_000, 4096),
}
SCRIPT = """
import os, sys
if os.path.exists("/proc/cpuinfo") and "avx512f" in open("/proc/cpuinfo").read():
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"  # faiss's OpenBLAS misreads these processors
import faiss, numpy as np, pyarrow as pa, pyarrow.parquet as pq
path, output, components, k = sys.argv[1:]
table = pq.read_table(path)
X = np.vstack([part.flatten().to_numpy().reshape(len(part), -1) for part in table["embedding"].chunks])
faiss.normalize_L2(X)
pca = faiss.PCAMatrix(X.shape[1], int(components))
pca.train(X)
X = pca.apply(X)
faiss.normalize_L2(X)
kmeans = faiss.Kmeans(X.shape[1], int(k), spherical=True)
kmeans.train(X)
cosines, labels = kmeans.index.search(X, 1)
pq.write_table(pa.table({"id": table["id"], "cluster": labels[:, 0], "distance": 1 - cosines[:, 0]}), output)
"""


def write_embeddings(path, n_rows, group_rows=100_000):
    """Topics of uneven size, in a space whose spectrum falls as those of text encoders do."""
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.normal(size=(WIDTH, WIDTH)))[0] * np.arange(1, WIDTH + 1)[:, None] ** -0.4
    topics, shares = random.standard_normal((TOPICS, WIDTH), np.float32), random.dirichlet(np.full(TOPICS, 2))
    schema = pa.schema({"id": pa.int64(), "embedding": pa.list_(pa.float32(), WIDTH)})
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for start in range(0, n_rows, group_rows):
            rows = topics[random.choice(TOPICS, group_rows, p=shares)]
            rows = (rows + random.standard_normal(rows.shape, np.float32)) @ axes.astype(np.float32)
            vectors = pa.FixedSizeListArray.from_arrays(rows.ravel(), WIDTH)
            writer.write_table(pa.table([np.arange(start, start + group_rows), vectors], schema=schema))


def measured(output, *arguments):
    """Seconds, peak resident gigabytes, and the mean cosine from each row to its centre."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(f"{arguments[:3]} failed")
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return seconds, gigabytes, 1 - pq.read_table(output)["distance"].to_numpy().mean(dtype=np.float64)


def run():
    for name, (n_rows, k) in SIZES.items():
        if not wanted(name):
            continue
        with tempfile.TemporaryDirectory() as folder:
            path, output = Path(folder, "vectors.parquet"), Path(folder, "clusters.parquet")
            options = ["--pca", COMPONENTS, "--metric", "cosine", "-k", k, "--effort", "fast", "--force"]
            command = [
                "-m",
                "fewer",
                "cluster",
                path,
                *options,
                "--save",
                Path(folder, "m.fewer"),
                "-o",
                output,
            ]
            write_embeddings(path, 100_000)
            measured(output, *command)  # compiles the kernels
            write_embeddings(path, n_rows)
            seconds, gigabytes, cosine = measured(output, *command)
            peer = measured(output, "-c", SCRIPT, path, output, COMPONENTS, k)
        quality = f"mean cosine {cosine:.4f} against {peer[2]:.4f}, {gigabytes:.1f} GB against {peer[1]:.1f}"
        yield Line(
            name, seconds, "pyarrow and faiss", peer[0], 2, quality, cosine >= peer[2] and gigabytes < 2
        )
