"""`fewer pca` and `fewer cluster` from start to exit, beside the script that a user would write."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Line, data_file, race, wanted

PCA_SCRIPT = """
import json, sys
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
path, count, how = sys.argv[1:]
X = pd.read_csv(path, header=None).to_numpy()
X = StandardScaler(copy=False).fit_transform(X) if how == "scaled" else X
print(json.dumps({"explained_variance_ratio": PCA(int(count)).fit(X).explained_variance_ratio_.tolist()}))
"""
CLUSTER_SCRIPT = """
import json, sys
import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
path, output, seed = sys.argv[1:]
scores = PCA(0.8).fit_transform(np.load(path)["X"].astype(np.float32))
kmeans = KMeans(10, random_state=int(seed)).fit(scores)
np.savetxt(output, kmeans.labels_, fmt="%d")
print(json.dumps({"inertia": kmeans.inertia_}))
"""


def output_of(*arguments):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout


def low_rank(n_rows, n_columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 8)) * np.arange(8, 0, -1) @ random.normal(size=(8, n_columns))
    return (X + random.normal(size=X.shape)).round(4)


def digits():
    archive = np.load(data_file("mnist.npz"))
    return np.column_stack([archive["y"][:20_000], archive["X"][:20_000]])


# name: (the table, components, how the command will treat it, the target)
TABLES = {
    "pca command, 20,000 × 785 CSV": (digits, 43, "raw", 2),
    "pca command, 2M × 16 CSV": (lambda: low_rank(2_000_000, 16), 4, "scaled", 2),
    "pca command, 100 × 50,000 CSV": (lambda: low_rank(100, 50_000), 4, "raw", 1),
    "pca command, 150 × 4 CSV": (lambda: low_rank(150, 4), 2, "scaled", 2),
}


def pca_line(name, folder):
    make, count, how, target = TABLES[name]
    path = folder / "table.csv"
    pl.DataFrame(make(), orient="row").write_csv(path, include_header=False)
    timings = race(
        {
            "fewer": lambda seed: output_of("-m", "fewer", "pca", path, "-n", count, "--json"),
            "script": lambda seed: output_of("-c", PCA_SCRIPT, path, count, how),
        }
    )
    ours, theirs = (
        sum(json.loads(timing.results[0])["explained_variance_ratio"]) for timing in timings.values()
    )
    quality = f"variance kept {ours:.5f} against {theirs:.5f}"
    seconds = [timing.seconds for timing in timings.values()]
    return Line(
        name, seconds[0], "pandas and scikit-learn", seconds[1], target, quality, ours > theirs - 1e-6
    )


def cluster_line(name, folder):
    path, output = data_file("mnist.npz"), folder / "labels.csv"

    def command(seed):
        output_of(
            "-m", "fewer", "cluster", path, "--pca", 0.8, "-k", 10, "-o", output, "--force", "--seed", seed
        )
        return output.rename(folder / f"labels-{seed}.csv")

    script = lambda seed: output_of("-c", CLUSTER_SCRIPT, path, folder / "theirs.csv", seed)  # noqa: E731
    ours, theirs = race({"fewer": command, "script": script}, seeds=range(5)).values()
    inertia = np.mean([(pl.read_csv(labels)["distance"] ** 2).sum() for labels in ours.results])
    ratio = inertia / np.mean([json.loads(printed)["inertia"] for printed in theirs.results])
    return Line(
        name, ours.seconds, "scikit-learn", theirs.seconds, 1.5, f"inertia {ratio - 1:+.2%}", ratio <= 1.001
    )


def run():
    lines = dict.fromkeys(TABLES, pca_line) | {"cluster command, MNIST through PCA": cluster_line}
    for name, line in lines.items():
        if wanted(name):
            with tempfile.TemporaryDirectory() as folder:
                yield line(name, Path(folder))
