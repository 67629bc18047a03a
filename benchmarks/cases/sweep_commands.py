"""`fewer.read` and every command, on tiny, usual and large files that nothing was tuned on.

Reading is set against pandas, and a command, from start to exit, against a peer's or else a fixed limit.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas
import polars
from PIL import Image
from sklearn.datasets import load_sample_image

import fewer
from benchmarks.harness import race, wanted
from benchmarks.sweeping import COMMAND_SECONDS, limited, line, table, timed, title

DEMO_SECONDS = 15.0
NUMBERS = [("float64", 500, 6), ("heavy tails", 300_000, 12), ("float32", 60, 100_000)]
# Format: its extension, how pandas writes it, and how it reads it soonest.
FORMATS = {
    "CSV": ("csv", "to_csv", pandas.read_csv),
    "Parquet": ("parquet", "to_parquet", pandas.read_parquet),
    "Excel": ("xlsx", "to_excel", partial(pandas.read_excel, engine="calamine")),
}
MIXED = [(kind, n) for kind in FORMATS for n in (200, 5000, 200_000) if kind != "Excel" or n <= 5000]
PHOTOGRAPHS = [(64, 43), (1280, 854), (4000, 2669)]


def customers(n):
    """Six columns of numbers, some with blanks, beside an ID, names, dates and a category."""
    random, X = np.random.default_rng(n), table("float64", n, 6)
    frame = pandas.DataFrame(
        {
            "id": np.arange(n) + 1,
            "name": [f"customer {at}" for at in random.permutation(n)],
            "joined": (np.datetime64("2020-01-01") + random.integers(1500, size=n)).astype(str),
            "plan": np.array(["basic", "plus", "family"])[np.digitize(X[:, 0] + X[:, 1], [-1, 1])],
            "age": (45 + 5 * X[:, 0]).astype(int),
            "visits": (20 + 3 * X[:, 1]).astype(int),
        }
    )
    for name, values in zip(("spend", "basket", "distance", "rating"), X.T[2:], strict=True):
        frame[name] = np.where(random.random(n) < 0.03, np.nan, np.exp(3 + values).round(2))
    return frame


def command(*words):
    words = [sys.executable, "-m", "fewer", *map(str, words), "--force"]
    return partial(subprocess.run, words, check=True, capture_output=True)


def command_line(name, words, limit=COMMAND_SECONDS):
    """Only a run that misses is repeated, since it may have been the one to compile."""
    found = limited(name, command(*words), limit, warm=False)
    return found if found.passes else limited(name, command(*words), limit, warm=False)


def read_line(name, file, peer):
    return line(
        f"{name}: fewer.read", timed({"fewer": lambda _: fewer.read(file), "pandas": lambda _: peer(file)})
    )


def table_lines(name, file):
    model, out = file.with_suffix(".fewer"), file.with_name("out.csv")
    for words in (["pca"], ["cluster", "--save", model], ["apply", model]):
        yield command_line(f"{name}: {words[0]}", [*words, file, "-o", out])


def number_lines(folder):
    for spec in NUMBERS:
        if wanted(name := title("command, CSV", *spec)):
            file = folder / "numbers.csv"
            polars.DataFrame(table(*spec), orient="row").write_csv(file, float_precision=4)
            yield read_line(name, file, pandas.read_csv)
            yield from table_lines(name, file)


def mixed_lines(folder):
    for kind, n in MIXED:
        if wanted(name := title(f"command, {kind}", "mixed", n, 10)):
            extension, write, peer = FORMATS[kind]
            file = folder / f"mixed.{extension}"
            getattr(customers(n), write)(file, index=False)
            yield read_line(name, file, peer)
            if kind == "CSV":
                yield from table_lines(name, file)
                cap = ["--max-rows", "5000"] * (n > 5000)  # an SVM's fit grows faster than its rows
                words = ["compare", file, "--label", "plan", *cap]
                yield command_line(" ".join([f"{name}: compare", *cap]), words)


def color_lines(folder):
    for size in PHOTOGRAPHS:
        if wanted(name := f"command, PNG, {size[0]:,} × {size[1]:,}: colors"):
            file, out = folder / "photograph.png", folder / "out.png"
            Image.fromarray(load_sample_image("flower.jpg")).resize(size).save(file, compress_level=1)
            if not shutil.which("pngquant"):
                yield command_line(name, ["colors", file, "-o", out])
                continue
            ours = command("colors", file, "-o", out)
            theirs = partial(subprocess.run, ["pngquant", "--nofs", "--force", "-o", out, file], check=True)
            ours()
            jobs = {"fewer": lambda _, job=ours: job(), "pngquant": lambda _, job=theirs: job()}
            yield line(name, race(jobs, [0], warm=False))


def run():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        yield from number_lines(folder)
        yield from mixed_lines(folder)
        yield from color_lines(folder)
        if wanted(name := "command, demo"):
            yield command_line(name, ["demo", "-o", folder / "tour"], DEMO_SECONDS)
