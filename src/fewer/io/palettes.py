"""Palettes as text."""

from fewer.arrays import Array


def hex_codes(palette: Array) -> list[str]:
    """Each colour as "#rrggbb", or as "#rrggbbaa" if it is not opaque."""
    return ["#" + (color[:3] if color[3:].tolist() == [255] else color).tobytes().hex() for color in palette]
