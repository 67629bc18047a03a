"""A full disk, a closed pipe and Ctrl-C each end in one clear line, and leave the old files whole."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from fewer import progress
from fewer.cli.main import main

FEWER = [sys.executable, "-m", "fewer"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    np.savetxt("rows.csv", random.random((300, 40)), "%.4f", ",")
    Image.fromarray(random.integers(256, size=(200, 200, 3), dtype=np.uint8)).save("photo.png")


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    "command",
    [
        "pca rows.csv -n 30 -o old.csv",
        "pca rows.csv -n 30 -o old.parquet",
        "pca rows.csv -n 30 -o old.xlsx",
        "pca rows.csv -n 30 -o old.npy",
        "pca rows.csv -n 30 --save old.fewer",
        "pca rows.csv -n 2 --report old.html",
        "colors photo.png -o old.png",
    ],
)
def test_a_full_disk(command):
    old = Path(command.split()[-1])
    old.write_text("yesterday's work")
    before = names()
    done = subprocess.run(
        [*FEWER, *command.split(), "--force"],
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # Python would keep bytecode that was cut short
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "Traceback" not in done.stderr and old.name in done.stderr.splitlines()[-1], done.stderr
    assert (old.read_text(), names()) == ("yesterday's work", before)


@pytest.mark.parametrize("command", ["pca rows.csv -o out.csv", "cluster rows.csv -k 2 --json -o out.csv"])
def test_a_closed_pipe_ends_quietly_with_the_output_written(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*FEWER, *command.split()], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.stderr == ""
    assert len(Path("out.csv").read_text().splitlines()) == 301


def test_ctrl_c_at_each_stage(monkeypatch):
    command = ["cluster", "rows.csv", "--pca", "3", "-o", "old.csv", "--save", "old.fewer", "--force"]
    assert CliRunner().invoke(main, command).exit_code == 0
    whole, stages = {name: Path(name).read_bytes() for name in names()}, []

    class Interrupter:
        """Stands in for the listener's variable, and raises at the first stage of a kind not met before."""

        set = reset = staticmethod(lambda *_: None)

        @staticmethod
        def get():
            return Interrupter.hear

        @staticmethod
        def hear(stage):
            if stage.split()[0] not in stages:
                stages.append(stage.split()[0])
                raise KeyboardInterrupt

    monkeypatch.setattr(progress, "_listener", Interrupter)
    while (outcome := CliRunner().invoke(main, command)).exit_code:
        assert (outcome.exit_code, outcome.stderr.strip()) == (130, "Interrupted.")
        assert {name: Path(name).read_bytes() for name in names()} == whole
    assert {"Reading", "Finding", "Seeding", "Step", "Labelling", "Writing"} <= set(stages)


def test_the_process_leaves_on_ctrl_c():
    os.mkfifo("slow.csv")
    reading = subprocess.Popen([*FEWER, "pca", "slow.csv"], stderr=subprocess.PIPE, text=True)
    with Path("slow.csv").open("w"):  # opens once the command is reading
        reading.send_signal(signal.SIGINT)
        complaints = reading.communicate(timeout=30)[1]
    assert (reading.returncode, complaints.strip()) == (130, "Interrupted.")
