"""`fewer colors` beside `pngquant --nofs`, from start to exit, on the same cores."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.harness import Line, Skip, race, wanted
from benchmarks.photographs import photographs
from fewer.kernels import pool

TURNS = [None, *Image.Transpose]


def compare(name, files, count, target):
    def ours(seed):
        command = [sys.executable, "-m", "fewer", "colors", "--force", "-k", str(count), *files]
        subprocess.run(command, check=True, capture_output=True)

    def theirs(seed):
        # One process a core, each with its share of the files, whether or not pngquant has OpenMP.
        command = ["pngquant", "--nofs", "--force", "--ext", "-peer.png", str(count)]
        cores, environment = min(pool.thread_count(), len(files)), os.environ | {"OMP_NUM_THREADS": "1"}
        shares = [files[first::cores] for first in range(cores)]
        pool.run(lambda share: subprocess.run([*command, *share], check=True, env=environment), shares)

    ours(0)
    timings = race({"fewer": ours, "pngquant": theirs}, range(3), warm=False)
    sizes = [
        sum(file.with_stem(file.stem + mark).stat().st_size for file in files) for mark in ("-fewer", "-peer")
    ]
    seconds, ratio = timings["fewer"].seconds, sizes[0] / sizes[1]
    holds = ratio <= 1.05 if target else seconds < 1.2
    return Line(
        name, seconds, "pngquant", timings["pngquant"].seconds, target, f"{ratio:.3f} of its bytes", holds
    )


def run():
    if not shutil.which("pngquant"):
        raise Skip("pngquant is not installed")
    images = photographs()
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.png") for number in range(50)]
        for number, file in enumerate(files):
            image, turn = images[number % len(images)], TURNS[number // len(images)]
            (image if turn is None else image.transpose(turn)).save(file)
        for count in (256, 16, 5):
            if wanted(name := f"50 photographs, {count} colours"):
                yield compare(name, files, count, 2)
        if wanted(name := "one photograph, under 1.2 s"):
            yield compare(name, files[1:2], 256, 0)
