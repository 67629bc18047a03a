"""Turning a palette and its indices into an image file."""

import io
import struct

import deflate
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import putchunk

from fewer.arrays import Array
from fewer.errors import InputError

# The formats that keep every pixel, with the longest side that each can hold.
LONGEST_SIDE = {".png": 2**31 - 1, ".gif": 65535, ".webp": 16383}
PNG_SIGNATURE, PNG_INDEXED = b"\x89PNG\r\n\x1a\n", 3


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
    """The contents of the file."""
    check_extension(extension)
    extension = extension.lower()
    if max(indices.shape) > LONGEST_SIDE[extension]:
        raise InputError(f"A side of a {extension} is at most {LONGEST_SIDE[extension]:,} pixels. Use .png.")
    image, file = indexed_image(indices, palette), io.BytesIO()
    if extension == ".png":
        _write_png(image, palette, file)
    elif extension == ".gif":
        _write_gif(image, palette, file)
    else:
        image.save(file, "webp", lossless=True, exact=True)
    return file.getvalue()


def _write_png(image: Image.Image, palette: Array, file: io.BytesIO) -> None:
    """Pillow's writer filters rows of under 8 bits, which makes an indexed image a tenth larger or more."""
    depth = next(bits for bits in (1, 2, 4, 8) if len(palette) <= 2**bits)
    packed = np.frombuffer(image.tobytes("raw", "P" if depth == 8 else f"P;{depth}"), np.uint8)
    rows = np.pad(packed.reshape(image.height, -1), ((0, 0), (1, 0)))  # each starts with 0: no filter
    file.write(PNG_SIGNATURE)
    putchunk(file, b"IHDR", struct.pack(">IIBBBBB", *image.size, depth, PNG_INDEXED, 0, 0, 0))
    putchunk(file, b"PLTE", palette[:, :3].tobytes())
    if "transparency" in image.info:
        putchunk(file, b"tRNS", image.info["transparency"])
    # Packed rows are short and repetitive, and repay the slower level.
    putchunk(file, b"IDAT", bytes(deflate.zlib_compress(rows.data, 7 if depth == 8 else 8)))
    putchunk(file, b"IEND")


def _write_gif(image: Image.Image, palette: Array, file: io.BytesIO) -> None:
    if "transparency" in image.info:
        see_through = np.flatnonzero(palette[:, 3] < 255)
        if len(see_through) > 1 or palette[see_through[0], 3] > 0:
            raise InputError("A GIF cannot hold this image's partly transparent pixels. Use .png or .webp.")
        image.info["transparency"] = int(see_through[0])
    image.save(file, "gif")
