"""An image in few colours, and how far it is from the original."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from fewer.arrays import Array
from fewer.colors.saved import Palette
from fewer.display import Displayed
from fewer.io.atomic import replacing
from fewer.io.image_writer import encode, indexed_image
from fewer.io.palettes import hex_codes

MAX_COLORS = 256
SPACES = ("balanced", "rgb", "oklab")


@dataclass(frozen=True, eq=False)
class Quantized(Displayed):
    """What `fewer.quantize` made of an image."""

    palette: Array
    """Colours × 3 as sRGB uint8, or colours × 4 if the image has an alpha channel."""
    indices: Array = field(repr=False)
    """Height × width, uint8: each pixel's place in the palette."""
    counts: Array = field(repr=False)
    """How many pixels have each colour."""
    mse: float
    """The mean squared error of a channel, on the 0 to 255 scale. Transparent images are
    compared as they look over black and over white."""
    space: str
    dither: float
    original: Array = field(repr=False)
    """The pixels that were quantised: height × width × 3 or 4, upright sRGB uint8."""

    @property
    def n_colors(self) -> int:
        return len(self.palette)

    @property
    def psnr(self) -> float:
        """The peak signal-to-noise ratio in decibels: infinite if nothing was lost."""
        return 10 * math.log10(255**2 / self.mse) if self.mse else math.inf

    @property
    def shares(self) -> Array:
        """The part of the image that each colour covers. They sum to 1."""
        return self.counts / self.indices.size

    @property
    def hex(self) -> list[str]:
        """The palette as "#rrggbb", or "#rrggbbaa" where a colour is not opaque."""
        return hex_codes(self.palette)

    @property
    def model(self) -> Palette:
        """What `fewer.save` keeps, and what maps another image in the same way."""
        return Palette(self.palette, self.space, self.dither)

    def to_array(self) -> Array:
        """The new image as height × width × 3 or 4, uint8."""
        return self.palette[self.indices]

    def to_image(self) -> Image.Image:
        """The new image as a Pillow image of mode "P"."""
        return indexed_image(self.indices, self.palette)

    def to_bytes(self, extension: str = ".png") -> bytes:
        """The contents of a ".png", ".gif" or lossless ".webp" file."""
        return encode(self.indices, self.palette, extension)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an indexed PNG, a GIF or a lossless WebP, by the extension. It replaces `path` whole."""
        contents = self.to_bytes(Path(path).suffix)
        with replacing(path) as draft:
            draft.write_bytes(contents)
