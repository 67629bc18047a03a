"""Install the committed project in the ways that users do, and run every command there.

Run by `make test-install`, and not by pytest, since it downloads the dependencies twice.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1].resolve()
MAKE_INPUTS = """
import numpy as np
from PIL import Image
from sklearn.datasets import load_digits, load_sample_image
X, y = load_digits(return_X_y=True)
np.savez("digits.npz", X=np.tile(X, (10, 1)).astype(np.uint8), y=np.tile(y, 10))
np.savetxt("digits.csv", np.c_[y, X], "%d", ",")
Image.fromarray(load_sample_image("china.jpg")).save("photo.jpg")
"""
MAIN_JOB = "cluster digits.npz --pca 0.8 -k 10 -o labels.csv --save model.fewer --json --force"
OTHER_JOBS = [
    "apply model.fewer digits.npz -o again.parquet",
    "pca digits.csv --label 0 -o scores.xlsx --report pca.html",
    "pca scores.xlsx --label 0 -n 2 -o scores.parquet",
    "cluster scores.parquet --memory 1kB --report cluster.html",
    "colors photo.jpg -k 16 --dither 1 --report colors.html",
    "compare digits.csv --label 0 --report compare.html",
    "demo",
]


class Environment:
    def __init__(self, folder):
        self.folder, self.work = folder / "environment", folder / "work"
        venv.create(self.folder, with_pip=True)
        self.work.mkdir()

    def run(self, program, *arguments):
        print(program, *arguments[:8], flush=True)
        settings = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        settings["FEWER_CACHE"] = str(self.work / "cache")
        command = [self.folder / "bin" / program, *arguments]
        return subprocess.run(command, cwd=self.work, env=settings, check=True, stdout=subprocess.PIPE).stdout

    def main_job(self):
        found = json.loads(self.run("fewer", *MAIN_JOB.split()))
        assert (found["n_components"], sum(found["sizes"])) == (13, 17_970)

    def every_command(self):
        self.run("python", "-c", MAKE_INPUTS)
        self.main_job()
        for job in OTHER_JOBS:
            self.run("fewer", *job.split())

    def main_job_read_only(self):
        """Root may write anywhere, so it is also checked that nothing was written."""
        package = next(self.folder.glob("lib/*/site-packages/fewer"))
        before = {path: path.stat().st_mtime_ns for path in package.rglob("*")}
        subprocess.run(["rm", "-r", self.work / "cache"], check=True)
        subprocess.run(["chmod", "-R", "a-w", package], check=True)
        self.main_job()
        assert before == {path: path.stat().st_mtime_ns for path in package.rglob("*")}
        subprocess.run(["chmod", "-R", "u+w", package], check=True)


def main():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, ROOT], check=True
        )
        wheel = next(Path(scratch).glob("*.whl"))

        newest = Environment(Path(scratch, "newest"))
        newest.run("pip", "install", "-q", wheel)
        newest.every_command()
        newest.run("pip", "uninstall", "-qy", "fewer")
        newest.run("pip", "install", "-q", f"git+{ROOT.as_uri()}")
        newest.main_job_read_only()

        lowest = Environment(Path(scratch, "lowest"))
        lowest.run("pip", "install", "-q", wheel, *(need.replace(">=", "==") for need in declared))
        lowest.every_command()


if __name__ == "__main__":
    main()
