"""Palettes as people type them, and as JSON, CSS and GIMP files."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor

from fewer.arrays import Array
from fewer.errors import InputError
from fewer.io.image_reader import IMAGE_EXTENSIONS, read_image

type Colors = str | os.PathLike[str] | Iterable[Any]

EXTENSIONS = (".json", ".css", ".gpl")
MAX_FILE_BYTES = 1_000_000
_CSS_HEX = re.compile(r"#(?:[0-9a-f]{8}|[0-9a-f]{6}|[0-9a-f]{3,4})\b", re.IGNORECASE)
_ONE_COLOR = re.compile(r"\w{3,4}\([^()]{0,60}\)|[^\s,;]{1,60}")


def hex_codes(palette: Array) -> list[str]:
    """Each colour as "#rrggbb", or as "#rrggbbaa" if it is not opaque."""
    return ["#" + (color[:3] if color[3:].tolist() == [255] else color).tobytes().hex() for color in palette]


def as_colors(colors: Colors) -> Array:
    """Colours × 4 as uint8, from a palette file or an image, from text such as "white, #f80", or from a list
    of such names or of 3 or 4 numbers."""
    if isinstance(colors, str | os.PathLike) and os.fspath(colors).lower().endswith(IMAGE_EXTENSIONS):
        return _from_image(colors)
    if isinstance(colors, os.PathLike) or isinstance(colors, str) and colors.lower().endswith(EXTENSIONS):
        return _read(Path(colors))
    listed = _ONE_COLOR.findall(colors) if isinstance(colors, str) else colors
    return np.array([_as_color(color) for color in listed], np.uint8).reshape(-1, 4)


def _as_color(color: Any) -> list[int]:
    channels = color
    try:
        if isinstance(color, str):
            channels = ImageColor.getrgb(
                f"#{color}" if _CSS_HEX.fullmatch(f"#{color}") and len(color) > 4 else color
            )
        if len(channels) in (3, 4) and all(value == int(value) and 0 <= value <= 255 for value in channels):
            return [*map(int, channels), 255][:4]
    except ValueError, TypeError, OverflowError:
        pass
    raise InputError(
        f"{color!r} is not a colour. Write each as a name, as #rrggbb or #rrggbbaa, or as rgb(255, 128, 0). "
        "In Python, each may also be a list of 3 or 4 whole numbers from 0 to 255."
    )


def check_palette_extension(path: Path) -> None:
    if path.suffix.lower() not in EXTENSIONS:
        raise InputError(f"{path} is not a palette file. Its name must end in .json, .css or .gpl.")


def _read(path: Path) -> Array:
    check_palette_extension(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is too large to be a palette: the limit is {MAX_FILE_BYTES:,} bytes.")
    text = path.read_text("utf-8-sig", errors="replace")
    try:
        return as_colors(
            {".json": _from_json, ".css": _from_css, ".gpl": _from_gpl}[path.suffix.lower()](text)
        )
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} could not be read as a palette: {error}") from error


def _from_image(path: str | os.PathLike[str]) -> Array:
    counted = Image.fromarray(read_image(path)).getcolors(256)
    if counted is None:
        raise InputError(f"{path} has more than 256 colours, so it is not a palette. Reduce it first.")
    return as_colors([color for _, color in sorted(counted, reverse=True)])


def _from_json(text: str) -> list[Any]:
    """A list of colours or of objects with "hex", or an object of named colours."""
    document = json.loads(text)
    entries = document.values() if isinstance(document, dict) else document
    return [entry["hex"] if isinstance(entry, dict) else entry for entry in entries]


def _from_css(text: str) -> list[str]:
    """The values of the custom properties, as in `--name: value;`."""
    return [value.strip() for value in re.findall(r"--[\w-]{1,200}\s{0,20}:([^;}]{1,200})", text)]


def _from_gpl(text: str) -> list[list[int]]:
    lines = text.splitlines()
    channels = 4 if "Channels: RGBA" in lines else 3  # Aseprite's extension of the format
    rows = [line.split() for line in lines]
    return [[int(value) for value in row[:channels]] for row in rows if row and row[0].isdigit()]


def palette_text(palette: Array, shares: Array, path: Path) -> str:
    """The contents of the palette file `path`, with each colour's share of the pixels."""
    check_palette_extension(path)
    entries = list(zip(palette.tolist(), hex_codes(palette), shares.tolist(), strict=True))
    if path.suffix.lower() == ".json":
        objects = [json.dumps({"hex": code, "rgb": color, "share": share}) for color, code, share in entries]
        lines = ["[", "  " + ",\n  ".join(objects), "]"]
    elif path.suffix.lower() == ".css":
        rules = [f"  --color-{n}: {code}; /* {share:.2%} */" for n, (_, code, share) in enumerate(entries, 1)]
        lines = [":root {", *rules, "}"]
    else:
        channels = 4 if (palette[:, 3:] < 255).any() else 3
        lines = [
            "GIMP Palette",
            f"Name: {' '.join(path.stem.split())}",
            *["Channels: RGBA"] * (channels - 3),
            "#",
        ]
        for color, code, share in entries:
            lines.append(" ".join(f"{value:3}" for value in color[:channels]) + f"\t{code} {share:.2%}")
    return "\n".join(lines) + "\n"
