"""The page of an image in few colours."""

import base64
import io
from functools import partial

from PIL import Image

from fewer import plot
from fewer.colors.result import Quantized
from fewer.io.units import size, size_change
from fewer.pages import summaries
from fewer.pages.drawing import picture
from fewer.pages.parts import Page, Wipe
from fewer.pages.summaries import share
from fewer.plot.colors import reduced

LONGEST_SIDE = 1280
IMAGE_BYTES = 850_000  # two of these, a third larger as text, leave room for the rest within 3 MB


def page(result: Quantized, file_sizes: tuple[int, int] | None = None) -> Page:
    """`file_sizes` are the bytes before and after."""
    (height, width), commonest = result.indices.shape, result.counts.argmax()
    lead = [f"A channel of a pixel is off by {result.mse**0.5:.1f} of 255 (RMS)."] * bool(result.mse)
    lead.append(f"The commonest colour, {result.hex[commonest]}, covers {share(result.shares[commonest])}.")
    figures = [(f"{width:,} × {height:,}", "pixels"), (str(result.n_colors), "colours")]
    figures.append(
        (f"{result.psnr:.1f} dB", "PSNR: higher is closer") if result.mse else ("exact", "no pixel changed")
    )
    if file_sizes:
        before, after = file_sizes
        change = "is " * (after <= before) + size_change(before, after)
        lead.insert(0, f"The file {change}: from {size(before)} to {size(after)}.")
        figures.append((size(after), f"from {size(before)}"))
    pictures = [
        picture(partial(plot.palette, result), "How much of the image each colour covers."),
        picture(
            partial(plot.color_cloud, result),
            "Each dot is a pixel, placed by its colour. The rings are the palette.",
        ),
    ]
    dither = f"with dithering of {result.dither:g}" if result.dither else "without dithering"
    notes = [f"Colours were compared in the {result.space} space, {dither}."]
    headline = summaries.colors_headline(result)
    return Page(
        "Colours", headline, lead, figures, pictures, summaries.of_colors(result), _wipe(result), notes=notes
    )


def _wipe(result: Quantized) -> Wipe:
    before = reduced(result.original, LONGEST_SIDE)
    whole = before.size == result.indices.shape[::-1]
    after = result.to_image() if whole else reduced(result.to_array(), LONGEST_SIDE)
    (first, first_exact), (second, second_exact) = embedded(before), embedded(after)
    caption = "The original is on the left."
    if not (whole and first_exact and second_exact):
        caption += " To keep this page light, it shows compressed copies."
    return Wipe(first, second, before.size, caption)


def embedded(image: Image.Image, most: int = IMAGE_BYTES) -> tuple[str, bool]:
    """A data URI of the best copy that takes at most `most` bytes, and whether that copy is exact."""
    for quality in (None, 92, 70, 30, 5):
        file = io.BytesIO()
        if quality:
            image.convert("RGBA").save(file, "webp", quality=quality, alpha_quality=quality, method=1)
        else:
            image.save(file, "png", compress_level=3)
        if file.tell() <= most:
            break
    return (
        f"data:image/{'webp' if quality else 'png'};base64,{base64.b64encode(file.getvalue()).decode()}",
        not quality,
    )
