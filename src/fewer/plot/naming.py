"""Names beside points, moved about so that no two overlap."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Annotation, Text

from fewer.arrays import Array
from fewer.plot.style import MUTED, SMALL, short

TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 120, -120, 150, -150, 180])
CLEARANCE = 3.5
REACHES = np.array([0, 10, 21, 34, 49, 66, 85])  # how many points a name may stray from what it names


class _Placer(Artist):
    """Places the names when the figure is drawn, which is when its size is known."""

    def __init__(self, clearance: float) -> None:
        super().__init__()
        self.reaches = clearance + REACHES
        self.names: list[tuple[Annotation, bool]] = []
        self.obstacles = np.empty((0, 2))
        self.set(zorder=-10, in_layout=False)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        if not self.names:
            return
        point, frame = renderer.points_to_pixels(1.0), ax.bbox.extents
        anchors = ax.transData.transform([name.xy for name, _ in self.names])
        spots = np.vstack([anchors, ax.transData.transform(self.obstacles)])
        taken = np.hstack([spots - 1.5 * point, spots + 1.5 * point])
        for (name, needed), anchor in zip(self.names, anchors, strict=True):
            name.set_visible(True)
            half = Text.get_window_extent(name, renderer).size / 2 + 0.5 * point
            outward = anchor - (frame[:2] + frame[2:]) / 2
            centers = anchor + _offsets(
                np.arctan2(*outward[::-1]), half, point * self.reaches[: None if needed else 2]
            )
            boxes = np.hstack([centers - half, centers + half])
            inside = (boxes[:, :2] >= frame[:2]).all(axis=1) & (boxes[:, 2:] <= frame[2:]).all(axis=1)
            clash = (boxes[:, None, :2] < taken[:, 2:]) & (boxes[:, None, 2:] > taken[:, :2])
            free = np.flatnonzero(inside & ~clash.all(axis=2).any(axis=1))
            name.set_visible(len(free) > 0)
            if len(free):
                name.xyann = tuple((centers[free[0]] - anchor) / point)
                name.arrow_patch.set_visible(free[0] >= len(TURNS))  # type: ignore[union-attr]
                taken = np.vstack([taken, boxes[free[0]]])


def _offsets(heading: float, half: Array, reaches: Array) -> Array:
    """Where a name's middle could go: near before far, and outward before inward."""
    directions = np.column_stack([np.cos(heading + TURNS), np.sin(heading + TURNS)])
    clear = half * np.clip(2 * directions, -1, 1)
    return (clear + reaches[:, None, None] * directions).reshape(-1, 2)


def _placer(ax: Axes, clearance: float = CLEARANCE) -> _Placer:
    placer = next((artist for artist in ax.artists if isinstance(artist, _Placer)), None)
    if placer is None:
        ax.add_artist(placer := _Placer(clearance))
    return placer


def keep_clear(ax: Axes, xy: Array) -> None:
    """Let no name cover these points."""
    _placer(ax).obstacles = xy


def name_points(
    ax: Axes,
    xy: Array,
    names: Sequence[str],
    color: str = MUTED,
    needed: bool = False,
    clearance: float = CLEARANCE,
) -> None:
    """Name the points, earlier ones first. A name with no room is left out; `needed` ones look farther."""
    if not len(names):
        return
    placer = _placer(ax, clearance)
    for (x, y), name in zip(xy, names, strict=True):
        text = ax.annotate(
            short(name, 22),
            (x, y),
            xytext=(0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            color=color,
            fontsize=SMALL if needed else SMALL - 1.5,
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5} if needed else None,
            arrowprops={"arrowstyle": "-", "color": color, "lw": 0.4, "shrinkA": 0, "shrinkB": 1},
            in_layout=False,
            zorder=6,
        )
        placer.names.append((text, needed))
