"""A palette as a model file holds it. Loading one imports neither Pillow nor Numba."""

from dataclasses import dataclass
from typing import Any

from fewer.arrays import Array


@dataclass(frozen=True, eq=False)
class Palette:
    """Colours, and how pixels are mapped onto them."""

    colors: Array
    space: str
    dither: float

    def apply(self, image: Any) -> Any:
        """What `fewer.quantize` makes of `image` with this palette."""
        from fewer.colors.quantize import quantize

        return quantize(image, palette=self.colors, space=self.space, dither=self.dither)
