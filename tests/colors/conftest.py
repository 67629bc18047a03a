import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter


@pytest.fixture(scope="session")
def photo():
    """Smooth hues with grain, in a size that is no multiple of a tile."""
    random = np.random.default_rng(0)
    smooth = Image.fromarray(random.integers(0, 256, (5, 6, 3), np.uint8)).resize((203, 149), Image.BICUBIC)
    return (np.asarray(smooth) + random.normal(0, 3, (149, 203, 3))).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="session")
def sticker(photo):
    """An opaque disc with a soft edge, in transparent pixels of many colours."""
    mask = Image.new("L", photo.shape[1::-1])
    ImageDraw.Draw(mask).ellipse((45, 25, 155, 125), 255)
    return np.dstack([photo, np.asarray(mask.filter(ImageFilter.GaussianBlur(6)))])
