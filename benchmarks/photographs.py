"""The images that the colour benchmarks share."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from benchmarks.harness import data_file


def photographs():
    """The six of the public data, and scikit-learn's two."""
    files = [file for file in sorted(data_file("photos").glob("*.png")) if file.stem != "screenshot"]
    images = [Image.open(file).convert("RGB") for file in files]
    return [Image.fromarray(pixels) for pixels in (*map(np.asarray, images), *load_sample_images().images)]


def ten_megapixels(images):
    """The photographs enlarged side by side, with the grain of a sensor."""
    tiles = [np.asarray(image.resize((1000, 1250), Image.Resampling.BICUBIC)) for image in images]
    mosaic = np.vstack([np.hstack(tiles[:4]), np.hstack(tiles[4:8])])
    grain = np.random.default_rng(0).integers(-2, 3, mosaic.shape, np.int16)
    return Image.fromarray((mosaic + grain).clip(0, 255).astype(np.uint8))
