"""Names beside points, moved about so that no two overlap."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Text

from fewer.arrays import Array
from fewer.plot.style import INK, MUTED, SMALL, short

TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 120, -120, 150, -150, 180])
REACHES = np.array([3.5, 13, 24, 37, 52, 70, 90])  # points between a name and what it names


class _Name(NamedTuple):
    text: Any
    reaches: Array
    is_tag: bool = False
    """A tag sits on its point if it can."""


class _Placer(Artist):
    """Places the names when the figure is drawn, which is when its size is known."""

    def __init__(self) -> None:
        super().__init__()
        self.names: list[_Name] = []
        self.spots = np.empty((0, 2))
        self.set(zorder=-10, in_layout=False)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        point, frame, spots = (
            renderer.points_to_pixels(1.0),
            ax.bbox.extents,
            ax.transData.transform(self.spots),
        )
        taken = np.hstack([spots - 1.5 * point, spots + 1.5 * point])
        for text, reaches, is_tag in self.names:
            text.set_visible(True)
            anchor, size = ax.transData.transform(text.xy), Text.get_window_extent(text, renderer).size
            half = np.maximum(size, size[1]) / 2 + point * (1.5 if is_tag else 0.5)
            outward = anchor - (frame[:2] + frame[2:]) / 2
            offsets = _offsets(np.arctan2(outward[1], outward[0]), half, point * reaches)
            offsets = np.vstack([(0, 0), offsets]) if is_tag else offsets
            boxes = np.hstack([anchor + offsets - half, anchor + offsets + half])
            inside = (boxes[:, :2] >= frame[:2]).all(axis=1) & (boxes[:, 2:] <= frame[2:]).all(axis=1)
            others = taken[len(spots) :] if is_tag else taken
            clash = (boxes[:, None, :2] < others[:, 2:]) & (boxes[:, None, 2:] > others[:, :2])
            free = np.flatnonzero(inside & ~np.any(clash.all(axis=2), axis=1))
            text.set_visible(len(free) > 0)
            if len(free):
                text.xyann = tuple(offsets[free[0]] / point)
                text.arrow_patch.set_visible(free[0] >= (1 if is_tag else len(TURNS)))
                taken = np.vstack([taken, boxes[free[0]]])


def _offsets(heading: float, half: Array, reaches: Array) -> Array:
    """Where a name's middle could go: near before far, and outward before inward."""
    directions = np.column_stack([np.cos(heading + TURNS), np.sin(heading + TURNS)])
    clear = half * np.clip(2 * directions, -1, 1)
    return (clear + reaches[:, None, None] * directions).reshape(-1, 2)


def _placer(ax: Axes) -> _Placer:
    placer = next((artist for artist in ax.artists if isinstance(artist, _Placer)), None)
    if placer is None:
        ax.add_artist(placer := _Placer())
    return placer


def _text(ax: Axes, xy: Array, name: str, color: str, size: float, box: dict[str, Any] | None) -> Any:
    return ax.annotate(
        short(name, 22),
        (xy[0], xy[1]),
        xytext=(0, 0),
        textcoords="offset points",
        ha="center",
        va="center",
        color=color,
        fontsize=size,
        bbox=box,
        arrowprops={"arrowstyle": "-", "color": color, "lw": 0.5, "shrinkA": 0, "shrinkB": 1},
        in_layout=False,
        zorder=6,
    )


def keep_clear(ax: Axes, xy: Array) -> None:
    """Let no name cover these points."""
    placer = _placer(ax)
    placer.spots = np.vstack([placer.spots, xy])


def name_points(
    ax: Axes, xy: Array, names: Sequence[str], color: str = MUTED, *, needed: bool = False, gap: float = 0
) -> None:
    """Name the points, earlier ones first. A name with no room is left out; `needed` ones look farther."""
    keep_clear(ax, xy)
    halo = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5}
    size, box, reaches = (SMALL, halo, REACHES) if needed else (SMALL - 1.5, None, REACHES[:2])
    texts = [_text(ax, place, name, color, size, box) for place, name in zip(xy, names, strict=True)]
    _placer(ax).names += [_Name(text, reaches + gap) for text in texts]


def tag_points(ax: Axes, xy: Array, names: Sequence[str], colors: Any) -> None:
    """Write each name on its point, ringed in its colour, so that colour is never the only clue."""
    shape = "circle,pad=0.2" if max(map(len, names)) <= 2 else "round,pad=0.2"
    # The point shows only if its tag must move.
    ax.scatter(xy[:, 0], xy[:, 1], s=16, c=colors, edgecolors=INK, linewidths=0.7, zorder=5)
    for place, name, color in zip(xy, names, colors, strict=True):
        ring = {"boxstyle": shape, "facecolor": "white", "edgecolor": color, "linewidth": 1.5}
        text = _text(ax, place, name, INK, SMALL if len(names) <= 15 else SMALL - 2, ring)
        _placer(ax).names.append(_Name(text, REACHES + 3, is_tag=True))
