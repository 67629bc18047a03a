"""`fewer demo`: the other commands, run on data that scikit-learn ships."""

import contextlib
import csv
import io
import sys
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
lazy from sklearn.datasets import load_digits, load_wine

from fewer.cli import options, terminal
from fewer.cli.main import main
from fewer.errors import InputError
from fewer.pages.parts import Page
lazy from fewer.pages import render


class Stop(NamedTuple):
    title: str
    words: str
    """The command."""
    report: str
    cover: int = 0
    """Which of the report's pictures stands for it in the index."""


MAIN_JOB = Stop(
    "Reduce handwritten digits, then cluster them",
    "cluster digits.npz --pca 0.8 -k 10 -o digit-clusters.csv",
    "digit-clusters.html",
)
TOUR = [
    MAIN_JOB,
    Stop("Rebuild the digits from their components", "pca digits.npz -n 0.9", "digit-components.html", 1),
    Stop("See what makes wines differ", "pca wine.csv --label cultivar", "wine-components.html", 1),
    Stop("Find the kinds of wine", "cluster wine.csv --label cultivar", "wine-clusters.html", 1),
    Stop("Paint a photograph in five colours", "colors china.jpg -k 5 -o china-5.png", "photograph.html"),
    Stop("Ask whether PCA hurts a classifier", "compare digits.npz -n 10,20,30", "classifiers.html"),
]
MARK = ".fewer-demo"  # says that a folder holds an earlier tour, which may be replaced


@click.command("demo", short_help="Take a tour, on data that needs no download.")
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(path_type=Path),
    default="fewer-demo",
    metavar="FOLDER",
    help="Where to write the tour. Default: fewer-demo.",
)
@options.force
@options.threads
def command(folder: Path, force: bool) -> None:
    """Reduce and cluster 1,797 handwritten digits, then write a report of each command, with an index."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder.")
    if not (folder.is_dir() and any(folder.iterdir())):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARK).touch()
    elif not (force or (folder / MARK).exists()):
        raise InputError(
            f"{folder} holds other files. Choose another folder, or pass --force to write there."
        )
    with contextlib.chdir(folder):
        _write_data()
        pages = [_visit(stop) for stop in TOUR]
        render.write("index.html", "index.html", tour=list(zip(TOUR, pages, strict=True)))
    terminal.heading("The tour is ready")
    terminal.say(f"Open {(folder / 'index.html').resolve()} in a browser.")


def _write_data() -> None:
    digits, wine = load_digits(), load_wine()
    np.savez_compressed("digits.npz", X=digits.data.astype(np.uint8), y=digits.target)
    with Path("wine.csv").open("w", newline="") as file:
        rows = ([*values, "ABC"[kind]] for values, kind in zip(wine.data.tolist(), wine.target, strict=True))
        csv.writer(file).writerows([[*wine.feature_names, "cultivar"], *rows])
    Path("china.jpg").write_bytes(files("sklearn.datasets.images").joinpath("china.jpg").read_bytes())


def _visit(stop: Stop) -> Page:
    """Run a command just as a user would. Only the main job prints its whole summary."""
    terminal.heading(stop.title)
    terminal.say(f"$ fewer {stop.words} --report {stop.report}")
    words, pages = [*stop.words.split(), "--report", stop.report, "--force"], list[Page]()
    with contextlib.redirect_stdout(sys.stdout if stop is MAIN_JOB else io.StringIO()):
        if status := main.main(words, "fewer", standalone_mode=False, obj=pages):
            click.get_current_context().exit(status)
    if stop is not MAIN_JOB:
        terminal.say(f"{pages[0].headline}.", 2)
    return pages[0]
