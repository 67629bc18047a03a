"""What a page is made of. Every string here is plain text, which the templates escape."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fewer.io.units import number


def cell(value: object) -> str:
    """A value as a table shows it."""
    if isinstance(value, float | np.floating):
        return number(float(value))
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


@dataclass(frozen=True)
class Grid:
    """A table."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    left: Sequence[int] = (0,)
    """The columns that are set to the left."""
    marked: int | None = None
    """The row to stress."""


@dataclass(frozen=True)
class Swatches:
    colors: list[tuple[str, float]]
    """Each colour's hex code, and its share of the image."""


@dataclass(frozen=True)
class Section:
    title: str
    items: list[str | Grid | Swatches] = field(default_factory=list)


@dataclass(frozen=True)
class Frame:
    """One of the ways to colour a picture's dots: by a column, or by a step of K-means."""

    name: str
    colors: list[str]
    texts: list[str]
    """What each dot is in this frame, for hovering."""
    about: str = ""
    """What the texts are, if they do not say."""
    legend: list[tuple[str, str]] = field(default_factory=list)
    centers: list[tuple[float, float, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Dots:
    """Rows, which the page draws itself so that they can be pointed at and recoloured."""

    places: list[list[float]]
    names: list[str]
    radius: float
    opacity: float
    frames: list[Frame]
    is_sequence: bool = False
    """Whether the frames follow each other, so that a slider picks one and the last is shown first."""

    def for_script(self) -> dict[str, Any]:
        """What page.js needs beyond the circles themselves."""
        frames: list[dict[str, Any]] = []
        for frame in self.frames:
            frames.append({"name": frame.name, "about": frame.about, "texts": _packed(frame.texts)})
            if len(self.frames) > 1:
                frames[-1] |= {
                    "colors": _packed(frame.colors),
                    "legend": frame.legend,
                    "centers": frame.centers,
                }
        return {"names": self.names, "frames": frames}


def _packed(texts: list[str]) -> dict[str, list[Any]]:
    """Each distinct text once, and each dot's place among them."""
    distinct = np.unique_inverse(texts)
    return {"distinct": distinct.values.tolist(), "places": distinct.inverse_indices.tolist()}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    size: tuple[float, float]
    under: str
    """Matplotlib's SVG, up to where the dots go. This and `over` are markup."""
    over: str = ""
    dots: Dots | None = None


@dataclass(frozen=True)
class Wipe:
    """Two images, one over the other, as data URIs."""

    before: str
    after: str
    size: tuple[int, int]
    caption: str


@dataclass
class Page:
    kind: str
    """Such as "Principal components"."""
    headline: str
    lead: list[str]
    """The finding, in sentences."""
    figures: list[tuple[str, str]]
    """The few numbers that matter most, each with what it is."""
    pictures: list[Picture]
    sections: list[Section]
    wipe: Wipe | None = None
    source: str = ""
    cautions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was read, left out and filled."""
    command: str = ""
    seed: object = None
