"""Any image, as upright 8-bit sRGB pixels."""

import io
import os
import struct
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, UnidentifiedImageError

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.image_profiles import srgb_converter
from fewer.kernels import pool

type ImageSource = str | os.PathLike[str] | bytes | Image.Image | ArrayLike

MAX_PIXELS = 250_000_000
# Naming the formats keeps Pillow from handing a file to another program, as it does with PostScript.
FORMATS = {
    "PNG": [".png"],
    "JPEG": [".jpg", ".jpeg", ".jpe", ".jfif"],
    "GIF": [".gif"],
    "BMP": [".bmp"],
    "PPM": [".ppm", ".pgm", ".pbm", ".pnm"],
    "WEBP": [".webp"],
    "TIFF": [".tif", ".tiff"],
    "AVIF": [".avif"],
}
IMAGE_EXTENSIONS = tuple(extension for extensions in FORMATS.values() for extension in extensions)
STRIP_PIXELS = 1 << 19  # converted at a time, so that a large image is never copied whole

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_DAMAGE = (OSError, SyntaxError, ValueError, TypeError, EOFError, IndexError, RuntimeError, struct.error)


def read_image(source: ImageSource, name: str = "The image") -> Array:
    """Height × width × 3 pixels, or × 4 with alpha: contiguous, read-only uint8.

    `name` is what messages call a source that is not a path. An array that is already in this
    form is not copied.
    """
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            pixels = _decode(file, os.fspath(source))
    elif isinstance(source, bytes):
        pixels = _decode(io.BytesIO(source), name)
    elif isinstance(source, Image.Image):
        pixels = _pixels(_upright(source, name), name)
    else:
        pixels = _from_array(np.asarray(source)).view()
    pixels.flags.writeable = False
    return pixels


def _decode(file: IO[bytes], name: str) -> Array:
    try:
        return _pixels(_upright(Image.open(file, formats=list(FORMATS)), name), name)
    except InputError:
        raise
    except UnidentifiedImageError:
        raise InputError(f"{name} is damaged, or is not an image in one of {', '.join(FORMATS)}.") from None
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} has too many pixels. Scale it down first. {error}") from None
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged: {error}. Save or download it again.") from error


def _check_size(height: int, width: int, name: str) -> None:
    if not 0 < height * width <= MAX_PIXELS:
        raise InputError(f"{name} is {width:,} × {height:,} pixels. It must have from 1 to {MAX_PIXELS:,}.")


def _upright(image: Image.Image, name: str) -> Image.Image:
    """Check the header, decode, and turn the image as its camera says."""
    _check_size(image.height, image.width, name)
    # The later frames of an MPO, which many cameras save as .jpg, are previews and depth maps.
    if getattr(image, "is_animated", False) and image.format != "MPO":
        kind = "has several pages" if image.format == "TIFF" else "is an animation"
        raise InputError(f"{name} {kind}. Save each frame as an image of its own first.")
    _scale_color_key(image)
    image.load()
    turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


def _scale_color_key(image: Any) -> None:
    """Pillow cuts a PNG's 16-bit colours to 8 bits, but not the one that it marks as transparent."""
    is_deep_png = image.format == "PNG" and image.tile and image.tile[0].args == "RGB;16B"
    if is_deep_png and "transparency" in image.info:
        image.info["transparency"] = tuple(sample >> 8 for sample in image.info["transparency"])


def _pixels(image: Image.Image, name: str) -> Array:
    mode = "RGBA" if image.has_transparency_data else "RGB"
    pixels = np.empty((image.height, image.width, len(mode)), np.uint8)
    to_srgb, white = srgb_converter(image, mode, name), _white(image)
    strips = pool.spans(image.height, max(1, STRIP_PIXELS // image.width))

    def convert(rows: slice) -> None:
        strip = image.crop((0, rows.start, image.width, rows.stop)) if len(strips) > 1 else image
        pixels[rows] = np.asarray(to_srgb(_eight_bit_grey(strip, white, name)))

    pool.run(convert, strips)
    return pixels


def _white(image: Image.Image) -> int:
    """The value of white in deep grey. Pillow's mode "I" is used for both 8 and 16 bits."""
    if image.mode == "I" and image.format != "PPM" and image.getextrema()[1] <= 255:  # type: ignore[operator]
        return 255
    return 1 if image.mode == "F" else 65535


def _eight_bit_grey(image: Image.Image, white: int, name: str) -> Image.Image:
    """Scale deep grey, which Pillow's own conversion clips. Other modes pass through."""
    if not image.mode.startswith(("I", "F")):
        return image
    samples = np.asarray(image)
    grey = _to_bytes(samples, white, name)
    if "transparency" in image.info:
        grey = np.dstack([grey, (samples != image.info["transparency"]) * np.uint8(255)])
    return Image.fromarray(grey)


def _to_bytes(samples: Array, white: int, name: str) -> Array:
    """Samples that run from 0 to `white`, as uint8."""
    if samples.dtype == np.uint8:
        return samples
    low, high = float(samples.min()), float(samples.max())
    if not -0.5 < low * 255 / white <= high * 255 / white < 255.5:
        raise InputError(
            f"{name} holds {samples.dtype} values from {low:g} to {high:g}, not from 0 to {white}. "
            "Scale them to that range, or convert them to uint8."
        )
    return np.rint(samples * np.float32(255 / white)).astype(np.uint8)


def _from_array(array: Array) -> Array:
    planes = array[..., None] if array.ndim == 2 else array
    if planes.ndim != 3 or not 1 <= planes.shape[2] <= 4 or array.dtype.kind not in "biuf":
        raise InputError(
            "An image is a path, a Pillow image, or an array of numbers that is height × width with up "
            f"to 4 channels last. This is an array of {array.dtype} with the shape {array.shape}."
        )
    height, width, channels = planes.shape
    _check_size(height, width, "The array")
    if array.dtype == np.uint8 and channels >= 3:
        return np.ascontiguousarray(array)
    white = 1 if array.dtype.kind in "bf" else 65535 if array.dtype.str[1:] == "u2" else 255
    order = [0, 0, 0, 1][: channels + 2] if channels < 3 else range(channels)
    pixels = np.empty((height, width, len(order)), np.uint8)
    for rows in pool.spans(height, max(1, STRIP_PIXELS // width)):
        strip = _to_bytes(planes[rows], white, "The array")
        for target, channel in enumerate(order):
            pixels[rows, :, target] = strip[..., channel]
    return pixels
