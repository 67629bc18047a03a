import re
import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_tutorial_runs_and_makes_each_of_its_pictures(tmp_path):
    runpy.run_path(str(DOCS / "make_pictures.py"))["make_pictures"](tmp_path)
    shown = set(re.findall(r"\(pictures/(.+?)\)", (DOCS / "tutorial.md").read_text("utf-8")))
    assert shown == {file.name for file in tmp_path.iterdir()}
    assert shown and all((DOCS / "pictures" / name).exists() for name in shown)
