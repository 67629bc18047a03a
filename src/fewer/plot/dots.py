"""Rows as dots: which to draw, and in what colours."""

import math
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from fewer.arrays import Array
from fewer.plot.data import Data
from fewer.plot.naming import name_points, tag_points
from fewer.plot.style import BLUE, COLORS, PALE, key, legend, short

MOST_DOTS = 5000
MOST_NAMED = 60
MOST_GROUPS = 30
LONGEST_TAG = 8
GRID = 24
SHADES = [mpl.colors.to_hex(color) for color in mpl.colormaps["viridis"](np.linspace(0, 0.92, 33))]
BLANK = "(blank)"

ROWS_DRAWN: WeakKeyDictionary[Any, Array] = WeakKeyDictionary()
"""For each collection of dots, the row behind each dot, so that a page can name it."""


def thinned(xy: Array, most: int = MOST_DOTS) -> Array:
    """The rows to draw, shuffled so that no group hides another.

    Of many rows, these are a random sample, and one row from each part of the plane that the sample
    missed, so that outliers and small groups still show.
    """
    chosen = np.random.default_rng(0).choice(len(xy), min(most, len(xy)), replace=False)
    if len(xy) <= most:
        return chosen
    cells = np.zeros(len(xy), np.int32)
    for values in (xy[:, 0], xy[:, 1]):
        values = np.ascontiguousarray(values, np.float32)
        cells = cells * (GRID + 1) + ((values - values.min()) * (GRID / (np.ptp(values) or 1))).astype(
            np.int32
        )
    missed = np.ones((GRID + 1) ** 2, bool)
    missed[cells[chosen]] = False
    strays = np.flatnonzero(missed[cells])
    return np.concatenate([chosen, strays[np.unique(cells[strays], return_index=True)[1]]])


def sample_note(drawn: int, data: Data) -> str:
    return f"{drawn:,} of {data.n_rows:,} rows" if drawn < data.n_rows else ""


@dataclass(frozen=True)
class Coloring:
    """A colour and a text for each row, and the legend that explains them."""

    colors: list[str]
    texts: list[str]
    legend: list[tuple[str, str]]
    """Pairs of colour and name."""
    is_scale: bool = False


def is_quantity(values: Array, most_groups: int = MOST_GROUPS) -> bool:
    """Whether the values measure something, rather than name groups."""
    if values.dtype.kind not in "fiu":
        return False
    levels = np.unique(values[np.isfinite(values)])
    return len(levels) > most_groups or (len(levels) > 3 and bool((levels % 1).any()))


def as_texts(values: Array) -> list[str]:
    """With "" for each library's kind of blank."""
    if values.dtype.kind == "f":
        return [
            f"{value:z{'.5g' if value % 1 else '.0f'}}" if math.isfinite(value) else ""
            for value in values.tolist()
        ]
    return ["" if text in ("None", "nan", "<NA>") else text for text in map(str, values)]


def coloring(values: Array, most_groups: int = MOST_GROUPS) -> Coloring:
    """Shades for a quantity, and distinct colours for groups. Of too many groups, the largest get them."""
    texts = [text or BLANK for text in as_texts(values)]
    if is_quantity(values, most_groups):
        known = np.isfinite(values)
        low, high = float(values[known].min()), float(values[known].max())
        steps = np.where(known, (values - low) / (high - low) * (len(SHADES) - 1), 0).round().astype(int)
        colors = [SHADES[step] if has else PALE for step, has in zip(steps, known, strict=True)]
        marks = zip(SHADES[::8], np.linspace(low, high, 5), strict=True)
        entries = [(shade, f"{value:,.0f}" if high - low > 100 else f"{value:.3g}") for shade, value in marks]
        return Coloring(colors, texts, entries + [(PALE, BLANK)] * (not known.all()), is_scale=True)
    groups = np.unique_counts([text for text in texts if text != BLANK])
    names = groups.values
    if crowded := len(names) > most_groups:
        names = names[np.argsort(-groups.counts, kind="stable")[: len(COLORS) - 1]]
    ordered = sorted(names.tolist(), key=float if values.dtype.kind in "fiu" else None)
    by_name = {name: COLORS[position % len(COLORS)] for position, name in enumerate(ordered)}
    rest = [(PALE, "others" if crowded else BLANK)] * (crowded or BLANK in texts)
    entries = [(color, short(name, 60)) for name, color in by_name.items()] + rest
    return Coloring([by_name.get(text, PALE) for text in texts], texts, entries)


def dots(ax: Axes, xy: Array, colors: Any = BLUE, rows: Array | None = None, size: float = 1.0) -> None:
    """Draw points, smaller and fainter the more there are."""
    area = size * float(np.clip(330 / np.sqrt(len(xy)), 5, 34))
    alpha = 0.9 if len(xy) < 400 else 0.7
    drawn = ax.scatter(xy[:, 0], xy[:, 1], s=area, c=colors, alpha=alpha, linewidths=0, zorder=2)
    if rows is not None:
        ROWS_DRAWN[drawn] = rows


def keep_shape(ax: Axes, xy: Array) -> None:
    """Give both axes one scale, so that distances look true, unless that would flatten the cloud."""
    spans = np.ptp(xy, axis=0)
    if spans.max() < 5 * spans.min():
        ax.set_aspect("equal", adjustable="datalim")


def draw_rows(ax: Axes, xy: Array, data: Data, most_named: int = MOST_NAMED) -> str:
    """Draw the rows, coloured by their label and named if they are few. Returns a note on sampling."""
    rows = thinned(xy)
    xy, colors = xy[rows], [BLUE]
    for label, values in list(data.known.items())[:1]:
        painted = coloring(values[rows])
        if max(len(name) for _, name in painted.legend) > LONGEST_TAG:
            painted = coloring(values[rows], len(COLORS))
        elif not painted.is_scale and len(painted.legend) > 6:
            _tag_groups(ax, xy, painted)
        if len(painted.legend) <= len(COLORS) + 1:
            color_legend(ax, painted, label)
        colors = painted.colors
    dots(ax, xy, colors, rows)
    name_rows(ax, xy, rows, data, most_named)
    return sample_note(len(rows), data)


def color_legend(ax: Axes, painted: Coloring, label: str, **placing: float) -> None:
    legend(ax, [(key(color), short(name, 24)) for color, name in painted.legend], short(label), **placing)


def name_rows(ax: Axes, xy: Array, rows: Array, data: Data, most: int = MOST_NAMED) -> None:
    """Write the names of a small table's rows, the farthest out first."""
    if data.has_names and len(rows) <= MOST_NAMED:
        far_first = np.argsort(-np.hypot(*(xy - xy.mean(axis=0)).T))[:most]
        ax.margins(0.1)
        name_points(ax, xy[far_first], [data.name_of(row) for row in rows[far_first]])


def _tag_groups(ax: Axes, xy: Array, painted: Coloring) -> None:
    """Name each group at its middle."""
    texts = np.array(painted.texts)
    colors = {text: color for text, color in zip(painted.texts, painted.colors, strict=True) if color != PALE}
    middles = np.array([np.median(xy[texts == name], axis=0) for name in colors])
    tag_points(ax, middles, list(colors), list(colors.values()))
