"""A table of numbers as coloured cells."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from fewer.arrays import Array
from fewer.plot.style import INK, MUTED, SMALL, canvas, short

DIVERGING = LinearSegmentedColormap.from_list(
    "diverging", ["#1b5fa6", "#8fbde6", "#f6f7f9", "#f5b183", "#b5370b"]
)
RISING = LinearSegmentedColormap.from_list("rising", ["#f6f7f9", "#8fbde6", "#174f8a"])
MOST_NAMED = 40
LETTERS_ACROSS = 62  # how many letters of small type fit beside the colour bar


def heatmap(
    ax: Axes | None,
    values: Array,
    down: Sequence[object],
    across: Sequence[object],
    meaning: str,
    *,
    limits: tuple[float, float],
    texts: Sequence[Sequence[str]],
) -> Axes:
    """Cells coloured by `values`, with `texts` in them where there is room."""
    down, across = [short(name, 22) for name in down], [short(name, 16) for name in across]
    room = (LETTERS_ACROSS - max(map(len, down))) / len(across)
    slanted = max(map(len, across)) + 0.5 > room
    height = 0.7 + max(
        min(len(down), MOST_NAMED) * (0.24 if len(down) <= 24 else 0.16), min(0.5 * len(down), 3), 1.4
    )
    ax = canvas(ax, height + 0.06 * max(map(len, across)) * slanted)
    colors = DIVERGING if limits[0] < 0 else RISING
    image = ax.imshow(values, colors, vmin=limits[0], vmax=limits[1], aspect="auto", interpolation="none")
    step = -(-len(down) // MOST_NAMED)
    ax.set_yticks(range(0, len(down), step), down[::step], color=INK)
    step = -(-len(across) // 22)
    slant = {"rotation": 90} if slanted else {}
    ax.set_xticks(range(0, len(across), step), across[::step], color=INK, **slant)  # type: ignore[arg-type]
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if max(values.shape) <= MOST_NAMED:
        ax.hlines(np.arange(len(down) + 1) - 0.5, -0.5, len(across) - 0.5, "white", linewidth=1.5)
        ax.vlines(np.arange(len(across) + 1) - 0.5, -0.5, len(down) - 0.5, "white", linewidth=1.5)
    if len(down) <= 24 and (longest := max(len(text) for row in texts for text in row)) <= 1.15 * room:
        size = SMALL - 0.5 if longest + 1 <= room else SMALL - 2
        for (row, column), value in np.ndenumerate(values):
            color = "white" if abs(value) > 0.72 * limits[1] else INK
            text = texts[row][column]
            ax.text(
                column, row, text, ha="center", va="center_baseline", size=size, color=color, in_layout=False
            )
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.025, 0, 0.03, 1)), ticks=MaxNLocator(4))
    bar.set_label(meaning, color=MUTED, fontsize=SMALL)
    bar.ax.tick_params(length=0, labelcolor=MUTED, labelsize=SMALL - 1)
    bar.ax.spines[:].set_visible(False)
    return ax


def strongest(strengths: Array, most: int) -> Array:
    """The positions of the `most` greatest, in their own order."""
    return np.sort(np.argsort(-strengths, kind="stable")[:most])


def part(shown: int, count: int, what: str) -> str:
    """The note for a picture that has room only for the `strongest`."""
    return f"top {shown} of {count:,} {what}" if shown < count else ""
