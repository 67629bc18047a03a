"""A palette as a model file holds it. Loading one imports neither Pillow nor Numba."""

from dataclasses import dataclass
from typing import Any

from fewer.arrays import Array
lazy from fewer.colors.quantize import quantize


@dataclass(frozen=True, eq=False)
class Palette:
    """Colours, and how pixels are mapped onto them."""

    colors: Array
    space: str
    dither: float

    def apply(self, image: Any) -> Any:
        """What `fewer.quantize` makes of `image` with this palette."""
        return quantize(image, palette=self.colors, space=self.space, dither=self.dither)
