"""Turning a palette and its indices into an image file."""

import io
from typing import Any

import numpy as np
from PIL import Image

from fewer.arrays import Array
from fewer.errors import InputError

# The formats that keep every pixel, with the longest side that each can hold.
LONGEST_SIDE = {".png": 2**31 - 1, ".gif": 65535, ".webp": 16383}


def check_extension(extension: str) -> None:
    if extension.lower() not in LONGEST_SIDE:
        raise InputError(
            f"An image in few colours is saved as .png, .gif or .webp, not as {extension or 'a bare name'}."
        )


def indexed_image(indices: Array, palette: Array) -> Image.Image:
    """A Pillow image of mode "P", with its transparency where Pillow's PNG reader puts it."""
    image = Image.fromarray(indices)
    image.putpalette(palette[:, :3].tobytes())
    if alphas := palette[:, 3:].tobytes().rstrip(b"\xff"):
        image.info["transparency"] = alphas
    return image


def encode(indices: Array, palette: Array, extension: str) -> bytes:
    """The contents of the file. Pillow picks a PNG's bit depth from the length of the palette."""
    check_extension(extension)
    extension = extension.lower()
    if max(indices.shape) > LONGEST_SIDE[extension]:
        raise InputError(f"A side of a {extension} is at most {LONGEST_SIDE[extension]:,} pixels. Use .png.")
    image = indexed_image(indices, palette)
    options: dict[str, Any] = {}
    if extension == ".webp":
        options = {"lossless": True, "exact": True}
    elif extension == ".gif" and "transparency" in image.info:
        see_through = np.flatnonzero(palette[:, 3] < 255)
        if len(see_through) > 1 or palette[see_through[0], 3] > 0:
            raise InputError("A GIF cannot hold this image's partly transparent pixels. Use .png or .webp.")
        image.info["transparency"] = int(see_through[0])
    file = io.BytesIO()
    image.save(file, extension[1:], **options)
    return file.getvalue()
