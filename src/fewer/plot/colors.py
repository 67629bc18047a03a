"""An image in few colours."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from PIL import Image

from fewer.arrays import Array
from fewer.colors.result import Quantized
from fewer.io.units import counted
from fewer.plot.data import result_of
from fewer.plot.style import FAINT, INK, MUTED, PALE, SMALL, WIDTH, canvas, canvas_3d, finish, panels, percent

MOST_NAMED = 16
CLOUD_PIXELS = 3000


def reduced(pixels: Array, side: int) -> Image.Image:
    """The pixels as an image whose longer side is at most `side`."""
    image = Image.fromarray(pixels)
    image.thumbnail((side, side), Image.Resampling.BOX, reducing_gap=1)
    return image


def before_after(quantized: Any, *, ax: Axes | None = None) -> Axes:
    """The image as it was, beside the image in few colours.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_sample_image
    >>> ax = fewer.plot.before_after(fewer.quantize(load_sample_image("flower.jpg"), 5))
    """
    result = result_of(quantized, Quantized)
    height, width = result.indices.shape
    ax = canvas(ax, float(np.clip(WIDTH / 2 * height / width, 1, 5)) + 0.5)
    titles = ["Before", f"After: {counted(result.n_colors, 'colour')}"]
    for panel, pixels in zip(panels(ax, titles, 2), [result.original, result.to_array()], strict=True):
        panel.imshow(reduced(pixels, 1600))
        panel.set_axis_off()
    return finish(ax, "Before and after", note=f"PSNR {result.psnr:.1f} dB" if result.mse else "nothing lost")


def palette(quantized: Any, *, ax: Axes | None = None) -> Axes:
    """The colours, each as long as its share of the image.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_sample_image
    >>> ax = fewer.plot.palette(fewer.quantize(load_sample_image("flower.jpg"), 5))
    """
    result = result_of(quantized, Quantized)
    order, ax = np.argsort(-result.counts, kind="stable"), canvas(ax, 4.0)
    shares, colors, places = result.shares[order], result.palette[order] / 255, np.arange(len(order))
    if len(order) > MOST_NAMED:
        ax.bar(places + 1, shares, 1, color=colors, linewidth=0)
        ax.stairs(shares, np.arange(len(order) + 1) + 0.5, color=PALE, linewidth=0.6)
        ax.set_xlim(0.5, len(order) + 0.5)
        percent(ax.yaxis)
        ax.grid(axis="y", color=FAINT)
        return finish(ax, "The palette", "Colours, commonest first", "Share of the pixels")
    bars = ax.barh(places, shares, 0.82, color=colors, edgecolor=PALE, linewidth=0.6)
    ax.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3, color=MUTED, fontsize=SMALL)
    ax.set_yticks(places, [result.hex[color] for color in order], color=INK)
    ax.set(xlim=(0, 1.18 * shares[0]), ylim=(len(order) - 0.4, -0.6))
    percent(ax.xaxis)
    return finish(ax, "The palette", "Share of the pixels")


def color_cloud(quantized: Any, *, ax: Axes | None = None) -> Axes:
    """The pixels in the cube of red, green and blue, with the palette ringed among them. It is 3-D.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_sample_image
    >>> ax = fewer.plot.color_cloud(fewer.quantize(load_sample_image("flower.jpg"), 5))
    """
    result = result_of(quantized, Quantized)
    count, solid = result.indices.size, canvas_3d(ax)
    places = np.random.default_rng(0).choice(count, min(count, CLOUD_PIXELS), replace=False)
    pixels = result.original[np.unravel_index(places, result.indices.shape)]
    pixels, colors = (rows[(rows[:, 3:] > 0).all(axis=1), :3] for rows in (pixels, result.palette))
    solid.scatter(*pixels.T, c=pixels / 255, s=5, alpha=0.6, lw=0, depthshade=False, rasterized=True)
    size = float(np.clip(700 / result.n_colors, 12, 110))
    solid.scatter(*colors.T, c=colors / 255, s=size, lw=size / 40, edgecolors="white", depthshade=False)
    solid.scatter(*colors.T, c="none", s=size * 1.5, lw=0.4 + size / 200, edgecolors=INK, depthshade=False)
    ticks = [0, 128, 255]
    solid.set(xlim=(0, 255), ylim=(0, 255), zlim=(0, 255), xticks=ticks, yticks=ticks[1:], zticks=ticks[1:])
    solid.set_zlabel("Blue", color=MUTED)
    note = f"{len(places):,} of {count:,} pixels" * (len(places) < count)
    return finish(solid, "Pixels and palette", "Red", "Green", note=note)
