"""Converting the colours of an image to sRGB, through its ICC profile if it has one."""

import io
import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product

import numpy as np
from PIL import Image, ImageCms

Converter = Callable[[Image.Image], Image.Image]
# Pillow's mode for each kind of profile, with the modes of the images that it can describe.
_DESCRIBES = {
    "GRAY": ("L", {"L", "P"}),
    "RGB ": ("RGB", {"L", "P", "RGB"}),
    "CMYK": ("CMYK", {"CMYK"}),
}


def srgb_converter(image: Image.Image, mode: str, name: str) -> Converter:
    """A function from any 8-bit part of `image` to sRGB in `mode`, which is "RGB" or "RGBA"."""
    transform = None
    if profile := image.info.get("icc_profile"):
        try:
            transform = _transform(profile, "CMYK" if image.mode == "CMYK" else Image.getmodebase(image.mode))
        except OSError, KeyError, ImageCms.PyCMSError:
            warnings.warn(
                f"{name} has a colour profile that is damaged or is for another kind of image. "
                "It was read as sRGB, as viewers show it.",
                stacklevel=2,
            )

    def convert(part: Image.Image) -> Image.Image:
        plain = part if part.mode == mode else part.convert(mode)
        if transform is None:
            return plain
        source_mode, apply = transform
        managed = apply(part if part.mode == source_mode else plain.convert(source_mode))
        if mode == "RGBA":
            managed.putalpha(plain.getchannel("A"))
        return managed

    return convert


@lru_cache(maxsize=8)
def _transform(profile: bytes, image_mode: str) -> tuple[str, Converter] | None:
    """A mode and the transform from it to sRGB, or None if the profile is sRGB in all but name."""
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    mode, described = _DESCRIBES[source.profile.xcolor_space]
    if image_mode not in described:
        raise KeyError(image_mode)
    # LittleCMS's own shortcut for grey is up to ten levels out in the shadows. A table of all 256 is exact.
    flags = ImageCms.Flags.NOOPTIMIZE if mode == "L" else ImageCms.Flags.NONE
    apply: Converter = ImageCms.buildTransform(
        source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags
    ).apply
    if mode == "L":
        levels = apply(Image.frombytes("L", (256, 1), bytes(range(256))))
        apply = partial(_through_table, np.asarray(levels)[0].T.ravel().tolist())
    grid = np.array([list(product(range(0, 256, 17), repeat=3))], np.uint8)
    probe = Image.fromarray(grid).convert(mode)
    change = np.asarray(apply(probe), int) - np.asarray(probe.convert("RGB"))
    return (mode, apply) if np.abs(change).max() > 1 else None


def _through_table(table: list[int], grey: Image.Image) -> Image.Image:
    return grey.convert("RGB").point(table)
