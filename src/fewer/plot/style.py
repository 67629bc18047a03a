"""The look that every plot shares. It is set on each Axes, so no global style changes."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter
from matplotlib.transforms import offset_copy
lazy from matplotlib import pyplot

INK, MUTED, PALE, FAINT = "#1f2933", "#5f6b7a", "#c3cad3", "#eceff3"
# M. Petroff's sequence, which stays distinct under each kind of colour blindness.
COLORS = [mpl.colors.to_hex(color) for color in mpl.color_sequences["petroff10"]]
BLUE, AMBER, RED = COLORS[:3]
MARKERS = "osD^vP*Xph"
SMALL = 9
WIDTH = 5.0
"""Inches. At this width the text can still be read when a phone shows the whole picture."""
LONGEST_NAME = 26
# Matplotlib's own font lacks East Asian scripts. These come with Linux, Windows and macOS.
WIDE_FONTS = [
    *(f"Noto Sans CJK {region}" for region in ("JP", "KR", "SC")),
    *("Malgun Gothic", "Microsoft YaHei", "Arial Unicode MS"),
]


class OwnFigure(Figure):
    """A figure made for one plot, which may therefore choose its height."""


def canvas(ax: Axes | None, height: float = 3.9) -> Axes:
    """The Axes to draw on, in the house style: the one given, or one on a new pyplot figure."""
    if ax is None:
        ax = pyplot.figure(figsize=(1.2 * WIDTH, 1), layout="constrained", FigureClass=OwnFigure).subplots()
    if isinstance(ax.figure, OwnFigure):
        ax.figure.set_figheight(height * ax.figure.get_figwidth() / WIDTH)
    return _dress(ax)


def _dress(ax: Axes) -> Axes:
    if ax.name != "3d":
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(PALE)
    ax.tick_params(color=PALE, labelcolor=MUTED, labelsize=SMALL, length=3)
    ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
    ax.ticklabel_format(useOffset=False, scilimits=(-4, 7))
    ax.set_axisbelow(True)
    return ax


def canvas_3d(ax: Axes | None) -> Any:
    """The same in three dimensions. A flat Axes is hidden, and a 3-D one put in its place."""
    solid: Any = canvas(ax, 4.4)
    if solid.name != "3d":
        solid.set_axis_off()
        solid = _dress(solid.inset_axes((0, 0, 1, 1), projection="3d"))
    solid.set_box_aspect((1, 1, 0.9), zoom=0.88)
    solid.computed_zorder = False
    for axis in (solid.xaxis, solid.yaxis, solid.zaxis):
        axis.set_pane_color("#f7f8fa")
        axis.line.set_color(PALE)
        axis.set_major_locator(MaxNLocator(4, prune="both"))
        axis.set_tick_params(pad=0)
    solid.grid(False)
    return solid


def panels(ax: Axes, titles: Sequence[str], across: int, ticks: bool = False) -> list[Axes]:
    """Small titled Axes in a grid that fills `ax`."""
    ax.set_axis_off()
    down, gap, made = -(-len(titles) // across), 0.025, []
    width, height = (1 + gap) / across, 1 / down
    left, below = (0.09, 0.07) if ticks else (0, 0)
    for position, title in enumerate(titles):
        row, column = divmod(position, across)
        corner = (column * width + left, 1 - (row + 1) * height + below)
        panel = ax.inset_axes((*corner, width - gap - left, height - 0.075 - below))
        if ticks:
            _dress(panel)
        else:
            panel.set(xticks=[], yticks=[])
            panel.spines[:].set_color(PALE)
        panel.set_title(title, fontsize=SMALL, color=MUTED, loc="left", pad=4, y=1)
        made.append(panel)
    return made


def finish(ax: Axes, title: str, x: str = "", y: str = "", *, note: str = "") -> Axes:
    """Name the plot and its axes, and make all its text literal: a column may be called `$x_$`."""
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold")
    ax.set_title(note, loc="right", fontsize=SMALL - 1, color=MUTED, pad=9)
    ax.set_xlabel(x, color=MUTED, fontsize=10)
    ax.set_ylabel(y, color=MUTED, fontsize=10)
    for text in ax.findobj(Text):
        text.set(parse_math=False, usetex=False)
        if max(text.get_text(), default="") >= "\u1100":
            text.set_fontfamily([*text.get_fontfamily(), *_wide_fonts()])
    return ax


@cache
def _wide_fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return [name for name in WIDE_FONTS if name in installed]


def short(name: object, most: int = LONGEST_NAME) -> str:
    """A name on one line. A long one loses its middle, since names often differ only at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    most = most if max(text, default="") < "\u2e80" else 2 * most // 3  # these scripts are wider
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def key(color: str, marker: str = "o", line: Any = "none", **more: Any) -> Line2D:
    """A mark for a legend."""
    return Line2D([], [], color=color, marker=marker, linestyle=line, **{"markersize": 6, **more})


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], title: str = "", drop: float = 32) -> None:
    """A legend `drop` points below the plot, where it can hide nothing."""
    handles, names = zip(*entries, strict=True)
    fitting = max(1, 60 // (max(map(len, names)) * (1 + (max("".join(names)) >= "\u2e80")) + 5))
    lines = math.ceil(len(names) / fitting)
    if isinstance(ax.figure, OwnFigure):
        ax.figure.set_figheight(ax.figure.get_figheight() + 0.17 * (lines - 1))
    ax.legend(
        handles,
        names,
        title=title or None,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.get_figure(root=True), y=-drop, units="points"),
        ncols=math.ceil(len(names) / lines),
        frameon=False,
        labelcolor=MUTED,
        fontsize=SMALL,
        title_fontsize=SMALL,
        borderpad=0,
        handlelength=1.4,
        handletextpad=0.3,
        columnspacing=0.9,
    )


def count_axis(ax: Axes, logarithmic: bool) -> None:
    """Whole numbers along x."""
    if logarithmic:
        log_axis(ax)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def log_axis(ax: Axes) -> None:
    """A logarithmic x with plain numbers. Call it after drawing."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 2000 * low else (1,), numticks=12))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))


def percent(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:z.6g}%")


def zero_lines(ax: Axes) -> None:
    ax.axhline(0, color=FAINT, linewidth=1, zorder=0)
    ax.axvline(0, color=FAINT, linewidth=1, zorder=0)


def arrow(ax: Axes, start: Any, tip: Any, color: str, width: float = 1.2) -> None:
    head = {"arrowstyle": "-|>", "mutation_scale": 6 + 3 * width, "shrinkA": 0, "shrinkB": 0}
    ax.add_patch(FancyArrowPatch(start, tip, color=color, linewidth=width, zorder=4, **head))  # type: ignore[arg-type]
    ax.update_datalim([start, tip])
