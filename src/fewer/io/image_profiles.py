"""Converting the colours of an image to sRGB, through its ICC profile if it has one."""

import io
import warnings
from collections.abc import Callable
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import Image, ImageCms

# Pillow's mode for each kind of profile, with the modes of the images that it can describe.
_DESCRIBES = {
    "GRAY": ("L", {"L", "P"}),
    "RGB ": ("RGB", {"L", "P", "RGB"}),
    "CMYK": ("CMYK", {"CMYK"}),
}


def srgb_converter(image: Image.Image, mode: str, name: str) -> Callable[[Image.Image], Image.Image]:
    """A function from any 8-bit part of `image` to sRGB in `mode`, which is "RGB" or "RGBA"."""
    transform = None
    if profile := image.info.get("icc_profile"):
        try:
            transform = _transform(profile, "CMYK" if image.mode == "CMYK" else Image.getmodebase(image.mode))
        except (OSError, KeyError, ImageCms.PyCMSError):
            warnings.warn(
                f"{name} has a colour profile that is damaged or is for another kind of image. "
                "It was read as sRGB, as viewers show it.",
                stacklevel=2,
            )

    def convert(part: Image.Image) -> Image.Image:
        plain = part if part.mode == mode else part.convert(mode)
        if transform is None:
            return plain
        source = part if part.mode == transform.input_mode else plain.convert(transform.input_mode)
        managed = transform.apply(source)
        if mode == "RGBA":
            managed.putalpha(plain.getchannel("A"))
        return managed

    return convert


@lru_cache(maxsize=8)
def _transform(profile: bytes, image_mode: str) -> ImageCms.ImageCmsTransform | None:
    """The transform to sRGB, or None if the profile is sRGB in all but name."""
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    mode, described = _DESCRIBES[source.profile.xcolor_space]
    if image_mode not in described:
        raise KeyError(image_mode)
    transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    grid = np.array([list(product(range(0, 256, 17), repeat=3))], np.uint8)
    probe = Image.fromarray(grid).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 1 else None
