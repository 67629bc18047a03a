"""The sweep of colours, plots and reports. `--only` takes a group: quantize, image, plot."""

import inspect
import tempfile
import warnings
from functools import partial
from pathlib import Path

import matplotlib.figure
import numpy as np
from PIL import Image, ImageDraw

import fewer
from benchmarks.cases import colors
from benchmarks.harness import data_file, wanted
from benchmarks.photographs import photographs, ten_megapixels
from benchmarks.sweeping import (
    COMMAND_SECONDS,
    PAGE_SECONDS,
    PLOT_SECONDS,
    limited,
    line,
    slowest,
    table,
    timed,
    title,
)

# Each table, with the shape that its rows have as images.
PLOTTED = {
    ("float64", 10**6, 10): (2, 5),
    ("float32", 100, 100_000): (250, 400),
    ("sparse", 20_000, 30_000): (150, 200),
}


def photograph(name):
    return Image.open(data_file(f"photos/{name}.png")).convert("RGB")


def text():
    """Lines of smoothed type in five colours."""
    image = Image.new("RGB", (1600, 900), "#23272e")
    for row, color in enumerate(8 * ["white", "orange", "skyblue", "violet", "lightgreen"]):
        ImageDraw.Draw(image).text((20, 22 * row), f"{7 ** (2 * row + 9):,}", color, font_size=16)
    return image


IMAGES = {
    "an icon": lambda: photograph("flowers").resize((48, 48)),
    "a thumbnail": lambda: photograph("city").resize((200, 150)),
    "grey": lambda: photograph("baby").convert("L").convert("RGB"),
    "near grey": lambda: Image.blend(
        photograph("city").convert("L").convert("RGB"), photograph("city"), 0.05
    ),
    "haze": partial(photograph, "haze"),
    "a screenshot": partial(photograph, "screenshot"),
    "text": text,
    "noise": lambda: Image.fromarray(np.random.default_rng(0).integers(256, size=(400, 400, 3), dtype="u1")),
}


def color_lines():
    for what, make in IMAGES.items():
        for count, dither in ((8, 0.0), (200, 0.0), (32, 1.0), (200, 1.0)):
            if wanted(name := f"quantize({count}, dither={dither:g}), {what}"):
                timings = timed(colors.contenders(image := make(), count, dither))
                results = (timings[who].results[0] for who in ("fewer", colors.PEER))
                ratio = colors.error_ratio(image, *results, 4 if dither else 1)
                yield line(name, timings, f"error {ratio:.2f} of the peer's", ratio <= 1.05)


def image_lines(folder):
    if not wanted(name := "image of 10 megapixels"):
        return
    pixels = np.asarray(ten_megapixels(photographs()))
    result, tiles = fewer.quantize(pixels, 64), np.split(pixels, 100)
    fewer.save(result, folder / "palette.fewer")
    calls = {
        "quantize(psnr=30)": partial(fewer.quantize, pixels, psnr=30),
        "quantize(keep=)": partial(fewer.quantize, pixels, keep="white red"),
        "quantize(space='oklab')": partial(fewer.quantize, pixels, space="oklab"),
        "quantize(palette=)": partial(fewer.quantize, pixels, palette=result.palette),
        "shared_palette of 100 strips": partial(fewer.shared_palette, tiles),
        "a loaded palette": partial(fewer.load(folder / "palette.fewer").transform, pixels),
        "to_array": result.to_array,
        "to_image": result.to_image,
    }
    yield slowest(name, calls, PLOT_SECONDS)
    saves = {
        f"save as {kind}": partial(result.save, folder / f"image.{kind}") for kind in ("png", "gif", "webp")
    }
    yield slowest(name, saves, COMMAND_SECONDS)
    yield slowest(f"{name}, plots", plots(quantized=result), PLOT_SECONDS)
    yield limited(f"{name}: report", partial(fewer.report, result, folder / "page.html"), PAGE_SECONDS, False)


def drawn(plot, **arguments):
    figure, is_solid = matplotlib.figure.Figure(), plot.__name__ in ("scores_3d", "color_cloud")
    plot(**arguments, ax=figure.add_subplot(projection="3d" if is_solid else None))
    figure.draw_without_rendering()


def plots(**given):
    """A call of every public plot whose first parameter is among those given."""
    calls = {}
    for name in fewer.plot.__all__:
        parameters = list(inspect.signature(plot := getattr(fewer.plot, name)).parameters)
        if parameters[0] in given:
            calls[name] = partial(drawn, plot, **{key: given[key] for key in parameters if key in given})
    return calls


def model_lines(folder):
    for spec, shape in PLOTTED.items():
        if not wanted(name := title("plot", *spec)):
            continue
        X, labels = table(*spec), np.arange(spec[1]) % 7
        pca, kmeans = fewer.PCA(5).fit(X), fewer.KMeans(20, history=True, max_iter=10).fit(X)
        known = {"X": X, "labels": labels, "meta": {"group": labels}, "shape": shape}
        yield slowest(
            name, plots(pca=pca, kmeans=kmeans, choice=fewer.choose_k(X[:100]), **known), PLOT_SECONDS
        )
        for model in (pca, kmeans):
            write = partial(fewer.report, model, folder / "page.html", X)
            yield limited(f"{name}: report of {type(model).__name__}", write, PAGE_SECONDS)


def study_lines(folder):
    if wanted(name := "plot, a comparison of 60 classes"):
        X = table("float64", 1200, 20)
        study = fewer.compare(X, X[:, 0].argsort().argsort() // 20)
        yield slowest(name, plots(study=study), PLOT_SECONDS)
        yield limited(f"{name}: report", partial(fewer.report, study, folder / "page.html"), PAGE_SECONDS)


def run():
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        yield from color_lines()
        for lines in (image_lines, model_lines, study_lines):
            yield from lines(Path(folder))
    table.cache_clear()
