"""The manual's examples run, its links lead somewhere, and the commands explain themselves."""

import doctest
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner

import fewer
from fewer.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


# The tutorial's examples run where its pictures are checked.
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") and p.stem != "tutorial"], ids=lambda p: p.name
)
def test_python_examples(page):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("name", [name for name in fewer.__all__ if name not in ("plot", "InputError")])
def test_docstring_examples(name):
    public = getattr(fewer, name)
    (test, *_) = doctest.DocTestFinder(recurse=False).find(
        public, globs=vars(sys.modules[public.__module__]).copy()
    )
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name):
    assert re.search(rf"^\s+fewer {name}\b", CliRunner().invoke(main, [name, "--help"]).output, re.M)


def test_shell_completion():
    def offered(words, start):
        return [item.value for item in ShellComplete(main, {}, "fewer", "_").get_completions(words, start)]

    assert offered([], "c") == ["cluster", "colors", "compare"]
    assert offered(["cluster", "x.csv"], "--eff") == ["--effort"]
    assert offered(["cluster", "x.csv", "--effort"], "b") == ["best"]
