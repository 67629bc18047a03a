"""Every `fewer` line in the manual and in --help runs, on small stand-ins for the files that it names."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from PIL import Image
from sklearn.datasets import load_digits, load_sample_image

from fewer.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
# These have tests of their own: the demo for its length, and a scheduler for its cluster.
ELSEWHERE = ("fewer demo", "--scheduler")


def lines_of(page):
    shell = "\n".join(re.findall(r"^```sh\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))
    return re.findall(r"^(?:cat \S+ \| )?fewer .*", shell, re.M)


EXAMPLES = {page.name: lines_of(page) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES["--help"] = [f"fewer {name} {example}" for name, example in COMMANDS.items()]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("stand-ins"), np.random.default_rng(0)

    def numbers(n_rows, names):
        return pl.DataFrame(random.lognormal(3, 1, (n_rows, len(names))).round(2), names)

    X, y = (part[:400] for part in load_digits(return_X_y=True))
    for name in ("mnist.npz", "new.npz"):
        np.savez(folder / name, X=X.astype(np.uint8), y=y)
    for name, rows in (("train.csv", slice(300)), ("test.csv", slice(300, None))):
        np.savetxt(folder / name, np.c_[y, X][rows], "%d", ",")
    numbers(40, ["100m", "Long.jump", "Shot.put", "Rank", "Points"]).write_csv(folder / "decathlon.csv")
    species = pl.Series("Species", ["Adelie", "Gentoo", "Chinstrap"] * 20)
    numbers(60, ["bill", "flipper", "mass"]).with_columns(species).write_csv(folder / "penguins.csv")
    customers = numbers(80, ["food", "travel", "tech"])
    customers.write_excel(folder / "customers.xlsx")
    for name in ("customers.csv", "new.csv"):
        customers.write_csv(folder / name)
    samples = [f"sample_{letter}" for letter in "abcdef"]
    genes = numbers(600, samples).insert_column(0, pl.Series("gene", [f"G{n}" for n in range(600)]))
    genes.write_csv(folder / "counts.tsv", separator="\t")
    genes.write_csv(folder / "genes.csv")
    pl.DataFrame({"sample": samples, "treated": ["yes", "no"] * 3}).write_csv(folder / "samples.csv")
    vectors = pl.DataFrame(
        {"id": [f"v{n}" for n in range(4200)], "vector": random.random((4200, 130), np.float32)}
    )
    vectors.write_parquet(folder / "vectors.parquet")
    vectors.head(9).write_parquet(folder / "new.parquet")
    np.save(folder / "faces.npy", random.random((30, 62 * 47), np.float32))
    photo = Image.fromarray(load_sample_image("flower.jpg")[::8, ::8])
    for name in ("photo.jpg", "in.png", "screenshots/a.png", "tiles/a.png", "tiles/b.png"):
        (folder / name).parent.mkdir(exist_ok=True)
        photo.save(folder / name)
    return folder


@pytest.mark.parametrize("source", [source for source, lines in EXAMPLES.items() if lines])
def test_examples_run(source, stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "here"))
    for line in EXAMPLES[source]:
        if not any(mark in line for mark in ELSEWHERE):
            piped, command = re.match(r"(?:cat (\S+) \| )?fewer ([^>#]*)", line).groups()
            outcome = CliRunner().invoke(main, shlex.split(command), piped and Path(piped).read_bytes())
            assert outcome.exit_code == 0, (line, outcome.stderr, outcome.exception)
