"""A plot as a picture on a page: SVG whose text the browser sets, in whatever script it is."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine

from fewer.arrays import Array
from fewer.pages.parts import Dots, Frame, Picture
from fewer.plot.data import Data
from fewer.plot.dots import ROWS_DRAWN, as_texts
from fewer.plot.style import WIDTH, OwnFigure, short

SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "fewer", "font.family": "DejaVu Sans"}
RASTER_DPI = 170
LONGEST_HINT = 60
ToPage = Callable[[Array], list[list[float]]]
Framer = Callable[[Array, ToPage], list[Frame]]
"""Makes frames from the rows that were drawn, and a function from data to places on the page."""


class _Gap(Artist):
    """Leaves an empty group in the SVG, at the depth of the dots that it stands for."""

    def draw(self, renderer: Any) -> None:
        renderer.open_group("dots", gid="dots")
        renderer.close_group("dots")


def picture(
    draw: Callable[..., Axes],
    caption: str,
    data: Data | None = None,
    frames: Framer | None = None,
    *,
    hints: Callable[[Array], list[str]] | None = None,
    is_sequence: bool = False,
) -> Picture:
    """Run `draw(ax=...)`. Given `data`, dots name their rows and add `hints`; `frames` may recolour them."""
    with style.context(["default", SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|.*does not support .* natively")
        figure = OwnFigure((WIDTH, 4), dpi=72)
        ax = draw(ax=figure.add_subplot())
        title, note = ax.get_title("left"), ax.get_title("right")
        ax.set_title("", loc="left")
        ax.set_title("", loc="right")
        ConstrainedLayoutEngine(w_pad=0.03, h_pad=0.05).execute(figure)
        scatter: Any = next((drawn for drawn in ax.collections if data and drawn in ROWS_DRAWN), None)
        if scatter:
            scatter.set_visible(False)
            ax.add_artist(_Gap()).set_zorder(scatter.get_zorder())
        file = io.StringIO()
        figure.savefig(file, format="svg", dpi=RASTER_DPI)
    svg, size = file.getvalue(), (72 * figure.get_figwidth(), round(72 * figure.get_figheight(), 1))
    under, _, over = svg[svg.index("</metadata>") + 11 : svg.rindex("</svg>")].partition('<g id="dots"/>')
    # Each picture numbers its groups from 1, and a page may use an id only once.
    under, over = (re.sub(r'<g id="[^"]*"', "<g", part) for part in (under, over))

    def to_page(xy: Array) -> list[list[float]]:
        return (ax.transData.transform(xy) * [1, -1] + [0, size[1]]).round(1).tolist()

    dots = None
    if scatter and data:
        rows = ROWS_DRAWN[scatter]
        if frames:
            made = frames(rows, to_page)
        else:
            made = [Frame("", _colors(scatter, len(rows)), hints(rows) if hints else label_hints(data, rows))]
        names = [short(data.name_of(row), LONGEST_HINT) for row in rows]
        radius = round(float(np.sqrt(scatter.get_sizes()[0])) / 2, 2)
        dots = Dots(to_page(scatter.get_offsets()), names, radius, scatter.get_alpha(), made, is_sequence)
    return Picture(title, f"{caption} Shown: {note}." if note else caption, size, under, over, dots)


def _colors(scatter: Any, count: int) -> list[str]:
    shades, which = np.unique(scatter.get_facecolors(), axis=0, return_inverse=True)
    return np.broadcast_to(np.array([mpl.colors.to_hex(shade) for shade in shades])[which], count).tolist()


def label_hints(data: Data, rows: Array) -> list[str]:
    """What the first known column says of each row."""
    for name, values in data.known.items():
        return [short(f"{name}: {text}", LONGEST_HINT) if text else "" for text in as_texts(values[rows])]
    return [""] * len(rows)
