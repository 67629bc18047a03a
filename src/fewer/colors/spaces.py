"""The spaces in which colours are compared.

Each has lightness as its first axis, mid-grey at the origin, and black as far from white as it is
in RGB. The fourth axis is alpha.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fewer.arrays import Array
from fewer.kernels.colors.pixels import ALPHA_SCALE, CONES, LIGHT, place_all
from fewer.kernels.simd import LANES

LUMA = np.array([0.3, 0.6, 0.1])
# How much the balanced space adds for an error in luma, up to each number of colours. With more
# colours K-means has more squared error in hand to spend, and the eye gains more for it.
LUMA_EMPHASIS = {8: 0.15, 24: 0.5, 256: 1.4}
CHANNEL_WEIGHTS = np.array([0.9, 1.0, 0.85])
# From the cube roots of the cone responses to L, a and b (B. Ottosson, 2020).
OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)


@dataclass(frozen=True)
class Space:
    frame: Array
    """The 3 × 4 affine map into the space, from sRGB or, for Oklab, from the cones' cube roots."""
    inverse: Array
    oklab: bool

    def panels(self, words: Array) -> Array:
        """The coordinates of the words, as blocks × 4 × LANES."""
        blocks = -(-len(words) // LANES)
        padded, panels = np.zeros(blocks * LANES, np.uint32), np.empty((blocks, 4, LANES), np.float32)
        padded[: len(words)] = words
        place_all(padded, self.frame, self.oklab, panels.reshape(-1))
        return panels

    def points(self, words: Array) -> Array:
        """The coordinates of the words, one row each."""
        return self.panels(words).transpose(0, 2, 1).reshape(-1, 4)[: len(words)]

    def words(self, points: Array) -> Array:
        """The visible 8-bit colours that are nearest to the points."""
        alpha = np.clip(255 + points[:, 3:] / ALPHA_SCALE, 1, 255)
        rgb = (points[:, :3] * (255 / alpha) - self.frame[:, 3]) @ self.inverse
        if self.oklab:
            rgb = np.interp(rgb**3 @ np.linalg.inv(CONES).T, LIGHT, np.arange(256))
        rgb = np.where(np.abs(rgb - rgb[:, 1:2]) < 0.01, rgb[:, 1:2], rgb)  # so that grey rounds to grey
        return np.rint(np.hstack([rgb, alpha]).clip(0, 255)).astype(np.uint8).view(np.uint32).ravel()


@cache
def space_for(name: str, n_colors: int) -> Space:
    if name == "oklab":
        matrix, grey, white = OKLAB, np.cbrt(LIGHT[128]), 1
    else:
        metric = np.eye(3)
        if name == "balanced":
            emphasis = next(value for most, value in LUMA_EMPHASIS.items() if n_colors <= most)
            metric = np.diag(CHANNEL_WEIGHTS) + emphasis * np.outer(LUMA, LUMA)
        # Any root of the metric gives the same distances. This one puts grey along the first axis,
        # where a tile's pixels differ most, so that the box around them is thin.
        basis = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]).T
        matrix = np.linalg.cholesky(basis.T @ metric @ basis).T @ np.linalg.inv(basis)
        grey, white = 128, 255
    matrix = matrix * 255 * np.sqrt(3) / np.linalg.norm(white * matrix.sum(axis=1))
    frame = np.column_stack([matrix, -grey * matrix.sum(axis=1)]).astype(np.float32)
    return Space(frame, np.linalg.inv(matrix).T, name == "oklab")
