"""Files larger than the memory that a fit may use. Needs Linux, and 11 GB free in the temporary folder."""

import multiprocessing
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import fewer
from benchmarks.harness import Line, wanted

COLUMNS, K, COMPONENTS = 64, 100, 10
PART_ROWS = 2**18
PEER_BATCH = 2**14  # rows: far quicker for the peers than their default batches
MEMORY_LIMIT = 1e9


def parts(gigabytes):
    """Overlapping blobs, with variances that fall across the columns."""
    random = np.random.default_rng(0)
    widths = np.arange(1, COLUMNS + 1, dtype=np.float32) ** -0.5
    centers = random.standard_normal((K, COLUMNS), np.float32)
    for _ in range(round(gigabytes * 1e9 / (4 * COLUMNS * PART_ROWS))):
        yield (
            centers[random.integers(K, size=PART_ROWS)]
            + random.standard_normal((PART_ROWS, COLUMNS), np.float32)
        ) * widths


def write_npy(path, gigabytes):
    shape = round(gigabytes * 1e9 / (4 * COLUMNS * PART_ROWS)) * PART_ROWS, COLUMNS
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        for part in parts(gigabytes):
            part.tofile(file)


def write_parquet(folder, gigabytes):
    folder.mkdir()
    for number, part in enumerate(parts(gigabytes)):
        table = pa.table({f"x{column}": values for column, values in enumerate(part.T)})
        pq.write_table(table, folder / f"{number:04}.parquet", use_dictionary=False)


def batches(path):
    if path.is_dir():
        wholes = (pq.read_table(file).to_pandas().to_numpy() for file in sorted(path.iterdir()))
    else:
        wholes = [np.load(path, mmap_mode="r")]
    return (
        whole[start : start + PEER_BATCH] for whole in wholes for start in range(0, len(whole), PEER_BATCH)
    )


def our_pca(path):
    return fewer.PCA(COMPONENTS).fit(path).explained_variance_


def our_kmeans(path):
    return fewer.KMeans(K).fit(path).cluster_centers_


def incremental_pca(path):
    from sklearn.decomposition import IncrementalPCA

    pca = IncrementalPCA(COMPONENTS)
    for batch in batches(path):
        pca.partial_fit(batch)
    return pca.explained_variance_


def mini_batch_kmeans(path):
    """Fed once through, then asked for labels. Its own `fit` takes minutes on so many rows."""
    from sklearn.cluster import MiniBatchKMeans

    kmeans = MiniBatchKMeans(K, random_state=0)
    for batch in batches(path):
        kmeans.partial_fit(batch)
    for batch in batches(path):
        kmeans.predict(batch)
    return kmeans.cluster_centers_


def _measured(job, path):
    peak = 0

    def watch():
        nonlocal peak
        while True:
            peak = max(
                peak, 1024 * int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0])
            )
            time.sleep(0.01)

    warm = np.random.default_rng(0).random((20_000, COLUMNS), np.float32)
    fewer.KMeans(K).fit(warm)
    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    return job(path), time.perf_counter() - start, peak


def measured(job, path):
    """The result, the seconds and the peak of private memory, in a process of its own."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measured, (job, path))


def compare(name, path):
    variances, pca_seconds, pca_peak = measured(our_pca, path)
    centers, seconds, peak = measured(our_kmeans, path)
    peer_centers, peer_seconds, _ = measured(mini_batch_kmeans, path)
    peer_pca_seconds = measured(incremental_pca, path)[1]

    X = np.concatenate(list(batches(path)))
    error = np.abs(variances / fewer.PCA(COMPONENTS).fit(X).explained_variance_ - 1).max()
    quality, holds = (
        f"{error:.0e} from in memory, {pca_peak / 1e6:.0f} MB",
        error < 1e-5 and pca_peak < MEMORY_LIMIT,
    )
    yield Line(f"PCA, {name}", pca_seconds, "IncrementalPCA", peer_pca_seconds, 5, quality, holds)
    in_memory = fewer.KMeans(K).fit(X)
    inertias = [in_memory.inertia_]
    for found in (centers, peer_centers):
        in_memory.cluster_centers_ = found
        inertias.append(-in_memory.score(X))
    over_memory, over_peer = inertias[1] / inertias[0] - 1, inertias[1] / inertias[2] - 1
    quality = f"inertia {over_peer:+.2%}, and {over_memory:+.2%} on in memory, {peak / 1e6:.0f} MB"
    holds = over_peer < 0 and over_memory < 0.001 and peak < MEMORY_LIMIT
    yield Line(f"K-means, {name}", seconds, "MiniBatchKMeans", peer_seconds, 2, quality, holds)


def growth(name, large, small):
    for title, job in (("PCA", our_pca), ("K-means", our_kmeans)):
        seconds = [min(measured(job, path)[1] for _ in range(2)) for path in (large, small)]
        yield Line(f"{title}, {name}", seconds[0], "a tenth of the rows, × 11", 11 * seconds[1], 1)


def run():
    with tempfile.TemporaryDirectory() as scratch:
        large, small, folder = (Path(scratch, name) for name in ("large.npy", "small.npy", "parts"))
        cases = {
            "8 GB .npy": (partial(compare, path=large), {large: 8}),
            "growth to 8 GB": (partial(growth, large=large, small=small), {large: 8, small: 0.8}),
            "2 GB Parquet folder": (partial(compare, path=folder), {folder: 2}),
        }
        for name, (case, files) in cases.items():
            if wanted(name):
                for path, gigabytes in files.items():
                    if not path.exists():
                        (write_npy if path.suffix else write_parquet)(path, gigabytes)
                yield from case(name)
