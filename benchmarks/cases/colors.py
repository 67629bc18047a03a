"""`fewer.quantize` beside libimagequant at its default setting."""

import statistics
import tempfile
from pathlib import Path

import imagequant
import numpy as np
from PIL import Image
from ssimulacra2 import compute_ssimulacra2

import fewer
from benchmarks.harness import Line, race, wanted
from benchmarks.photographs import photographs, ten_megapixels

COUNTS = (5, 16, 64, 256)
PEER = "libimagequant"


def contenders(image, count, dither=0.0, space="balanced"):
    """Each side starts from the pixels in the form that it prefers, and gives a palette and indices."""
    pixels, rgba = np.asarray(image), image.convert("RGBA").tobytes()

    def ours(seed):
        result = fewer.quantize(pixels, count, dither=dither, space=space)
        return result.palette, result.indices

    def theirs(seed):
        indices, palette = imagequant.quantize_raw_rgba_bytes(rgba, *image.size, dither, count)
        palette = np.array(palette, np.uint8).reshape(-1, 4)[:, :3]
        return palette, np.frombuffer(indices, np.uint8).reshape(pixels.shape[:2])

    return {"fewer": ours, PEER: theirs}


def squared_error(image, palette, indices, blur=1):
    new = Image.fromarray(palette[indices]).reduce(blur)
    return np.mean(np.square(np.asarray(new, np.float32) - np.asarray(image.reduce(blur))))


def error_ratio(image, ours, theirs, blur=1):
    return squared_error(image, *ours, blur) / squared_error(image, *theirs, blur)


def speed(name, images, count, dither):
    """Times are geometric means over the images. Dithered error is taken over blocks of 4 × 4 pixels."""
    repeats = range(3 if len(images) > 1 else 1)
    races = [race(contenders(image, count, dither), repeats, warm=image is images[0]) for image in images]
    ours, theirs = (statistics.geometric_mean(run[side].seconds for run in races) for side in ("fewer", PEER))
    ratio = statistics.geometric_mean(
        error_ratio(image, run["fewer"].results[0], run[PEER].results[0], 4 if dither else 1)
        for image, run in zip(images, races, strict=True)
    )
    least = min(run[PEER].seconds / run["fewer"].seconds for run in races)
    quality = f"{'blurred ' if dither else ''}error {ratio:.3f} of the peer's"
    if len(images) > 1:
        quality += f"; least ratio of times {least:.1f}"
    return Line(name, ours, PEER, theirs, 2 if dither else 5, quality, bool(dither) or ratio < 1)


def over_all_counts(name, images, space, judge):
    races = [(image, race(contenders(image, k, space=space), [0], False)) for k in COUNTS for image in images]
    ours, theirs = (
        statistics.geometric_mean(run[side].seconds for _, run in races) for side in ("fewer", PEER)
    )
    scores = [judge(image, run["fewer"].results[0], run[PEER].results[0]) for image, run in races]
    return name, ours, PEER, theirs, 5, scores


def perceptual_lead(image, ours, theirs):
    with tempfile.TemporaryDirectory() as folder:
        original, new = Path(folder, "original.bmp"), Path(folder, "new.bmp")
        image.save(original)
        scores = []
        for palette, indices in (ours, theirs):
            Image.fromarray(palette[indices]).save(new)
            scores.append(compute_ssimulacra2(original, new))
    return scores[0] - scores[1]


def run():
    images = photographs()
    for kind, group in (("photographs", images), ("10 megapixels", [ten_megapixels(images)])):
        for dither in (0.0, 1.0):
            for count in COUNTS:
                if wanted(name := f"{kind}, {count} colours, {'dithered' if dither else 'plain'}"):
                    yield speed(name, group, count, dither)
    if wanted(name := "space='rgb', all four counts"):
        *timing, ratios = over_all_counts(name, images, "rgb", error_ratio)
        ratio = statistics.geometric_mean(ratios)
        yield Line(*timing, f"error {ratio:.3f} of the peer's", ratio <= 0.95)
    if wanted(name := "SSIMULACRA 2, all four counts"):
        *timing, leads = over_all_counts(name, images, "balanced", perceptual_lead)
        yield Line(*timing, f"{np.mean(leads):+.1f} points on the peer", np.mean(leads) >= 0)
