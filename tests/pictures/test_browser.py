"""Each kind of report in a real browser. FEWER_BROWSER names one, and then its absence is a failure."""

import os
import shutil
from contextlib import chdir

import numpy as np
import pytest
from PIL import Image

import fewer

COMMANDS = {
    "pca": "pca wine.csv --label kind --meta meta.csv -n 2 --save pca.fewer",
    "cluster": "cluster wine.csv -k 3 --save cluster.fewer",
    "compare": "compare wine.csv --label kind -c logistic -n 2 --save compare.fewer",
    "colors": "colors photo.png -k 5 --save colors.fewer",
    "apply-pca": "apply pca.fewer wine.csv",
    "apply-cluster": "apply cluster.fewer wine.csv",
    "apply-compare": "apply compare.fewer wine.csv",
    "apply-colors": "apply colors.fewer photo.png -o again.png",
}
# Text that is cut off by its picture, or that lies on other text. Boxes are trimmed to the letters' height.
MISPLACED_TEXT = """() => [...document.querySelectorAll("svg.plot")].flatMap((svg) => {
    const frame = svg.getBoundingClientRect();
    const upright = (text) => Math.abs(text.getCTM().a * text.getCTM().b) < 1e-6;
    const boxes = [...svg.querySelectorAll("text")].filter(upright).map((text) => {
        const { left, right, top, bottom, height, width } = text.getBoundingClientRect();
        const trim = 0.2 * Math.min(height, width), name = `${svg.ariaLabel}: ${text.textContent}`;
        return { name, l: left + trim, r: right - trim, t: top + trim, b: bottom - trim };
    });
    const cut = (a) => a.l < frame.left || a.r > frame.right || a.t < frame.top || a.b > frame.bottom;
    const meet = (a, b) => a !== b && a.l < b.r && b.l < a.r && a.t < b.b && b.t < a.b;
    return boxes.filter((a) => cut(a) || boxes.some((b) => meet(a, b))).map((a) => a.name);
})"""


@pytest.fixture(scope="module")
def browser():
    names = [os.environ["FEWER_BROWSER"]] if "FEWER_BROWSER" in os.environ else ["chromium", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if "FEWER_BROWSER" in os.environ else pytest.skip)(f"no {' or '.join(names)} on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def folder(browser, wine, photograph, run, tmp_path_factory):
    X, y = wine
    with chdir(folder := tmp_path_factory.mktemp("reports")):
        X.assign(kind=y).to_csv("wine.csv", index_label="name")
        meta = X[[]].assign(**{"<b>batch": np.where(np.arange(len(X)) % 2, "<u>odd", "even")})
        meta.to_csv("meta.csv", index_label="name")
        Image.fromarray(photograph).save("photo.png")
        for name, words in COMMANDS.items():
            run(*words.split(), "--report", f"{name}.html")
    return folder


@pytest.fixture
def visit(browser, folder):
    """Opens a report. The test fails if it then logs anything, opens a dialog or asks for another file."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: events.append(str(happening)))

    def visit(name):
        page.goto((folder / f"{name}.html").as_uri())
        return page

    yield visit
    page.close()
    assert not events


def figure(page, title):
    return page.locator("figure", has=page.get_by_role("heading", name=title))


def fills(picture):
    return picture.locator(".dots circle").evaluate_all("dots => dots.map(dot => dot.getAttribute('fill'))")


def hover_over_rightmost(page, picture):
    dots = picture.locator(".dots circle")
    places = dots.evaluate_all("dots => dots.map(dot => +dot.getAttribute('cx'))")
    picture.locator("svg").scroll_into_view_if_needed()
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    dots.nth(int(np.argmax(places))).hover(force=True)
    return page.locator("#hint:visible").inner_text(timeout=5000).splitlines()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_report_fits_a_desktop_and_a_phone(name, visit):
    page = visit(name)
    assert page.locator("h1").inner_text()
    assert page.locator("pre").inner_text().startswith(f"fewer {COMMANDS[name]}")
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(MISPLACED_TEXT) == []


def test_the_search_for_misplaced_text_finds_it(visit):
    page = visit("pca")
    page.add_style_tag(content="svg text { font-size: 40px !important }")
    assert page.evaluate(MISPLACED_TEXT)


@pytest.mark.parametrize(("name", "title"), [("pca", "Loadings"), ("cluster", "Cluster profiles")])
def test_names_appear_as_typed(name, title, visit, awkward_names):
    page = visit(name)
    assert set(awkward_names) <= set(figure(page, title).locator("svg text").all_text_contents())
    assert set(awkward_names) <= set(page.locator("td").all_text_contents())
    assert page.locator("img, i, u, figure b").count() == 0


@pytest.mark.parametrize("name", ["pca", "cluster", "apply-pca", "apply-cluster"])
def test_hovering_names_the_row(name, visit, wine):
    X, page = wine[0], visit(name)
    rightmost = X.index[fewer.PCA(1, scale=True).fit_transform(X).argmax()]
    assert hover_over_rightmost(page, page.locator("figure").first)[0] == rightmost
    page.mouse.move(0, 0)
    assert page.locator("#hint").is_hidden()


def test_the_menu_colours_by_any_column_of_meta(visit):
    page = visit("pca")
    scores = figure(page, "Rows on two components")
    assert len(set(fills(scores))) == 3
    scores.locator("select").select_option(label="<b>batch")
    assert len(set(fills(scores))) == 2
    assert scores.locator(".legend li").all_inner_texts() == ["<u>odd", "even"]
    name, batch = hover_over_rightmost(page, scores)
    assert batch == f"<b>batch: {'<u>odd' if int(name.split()[-1]) % 2 else 'even'}"


def test_the_slider_walks_through_the_steps(visit):
    steps = figure(visit("cluster"), "step by step")

    def state():
        inertia = float(steps.locator("output").inner_text().split()[-1].replace(",", ""))
        return inertia, fills(steps), steps.locator(".center").first.get_attribute("style")

    last = state()
    steps.locator("input").press("Home")
    first = state()
    assert steps.locator("output").inner_text().startswith("Start")
    assert first[0] > last[0] and first[1] != last[1] and first[2] != last[2]
    steps.locator("input").press("End")
    assert state()[:2] == last[:2]


@pytest.mark.parametrize("name", ["colors", "apply-colors"])
def test_the_slider_wipes_between_before_and_after(name, visit, tmp_path):
    wipe, counts = visit(name).locator(".wipe"), []
    for key in ("Home", "End"):
        wipe.locator("input").press(key)
        wipe.locator("div").screenshot(path=tmp_path / "seen.png")
        counts.append(len(Image.open(tmp_path / "seen.png").crop((20, 20, 300, 300)).getcolors(2**24)))
    assert counts[0] <= 5 and counts[1] > 500
