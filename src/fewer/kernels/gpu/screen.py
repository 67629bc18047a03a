"""The nearest centre of each row on half-precision tensor cores, or -1 where rounding leaves a doubt.

Rows and centres come shifted to a common origin and scaled into float16's range. A row x scores
|c|² / 2 - x · c for a centre c, and the least score wins. The scores never leave the registers.
"""

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl

ROW_LENGTH = 2.0**12  # the longest row is scaled to just under this,
CENTER_LENGTH = 2.0**15  # which leaves room within float16 for centres up to this
# One tiling for all: a fit changes the number of centres too often for tuning to pay.
TILE_ROWS, TILE_CENTERS = 128, 64
LAUNCH = {"num_warps": 8, "num_stages": 3, "enable_fp_fusion": True}  # Triton 3.9 warns if it is unsaid
NEVER = 1e38  # the score of the centres that fill the last tile


class Halves(NamedTuple):
    """Rows as the kernel reads them."""

    values: torch.Tensor
    """float16, with columns of zeros up to `padded_width`."""
    lengths: torch.Tensor
    """float32, from before the rounding."""


def padded_width(n_columns: int) -> int:
    return max(16, triton.next_power_of_2(n_columns)) if n_columns <= 64 else 64 * triton.cdiv(n_columns, 64)


def _tiling(width: int) -> dict[str, int]:
    """The kernel's compile-time arguments. Rows of up to 128 columns are loaded once, whole."""
    return {"WIDTH": width, "DEPTH": width if width <= 128 else 64, "ROWS": TILE_ROWS, "LANES": TILE_CENTERS}


def screen(rows: Halves, centers: torch.Tensor) -> torch.Tensor:
    """int32 labels for float64 centres. All are -1 if a centre lies beyond float16's range."""
    (n_rows, width), (n_clusters, n_columns) = rows.values.shape, centers.shape
    labels = rows.values.new_full((n_rows,), -1, dtype=torch.int32)
    squares = centers.square().sum(dim=1)
    longest = math.sqrt(squares.max().item())
    if not longest <= CENTER_LENGTH:
        return labels
    n_tiles = triton.cdiv(n_clusters, TILE_CENTERS)
    halves = rows.values.new_zeros((n_tiles * TILE_CENTERS, width))
    half_squares = rows.lengths.new_full((len(halves),), NEVER)
    halves[:n_clusters, :n_columns], half_squares[:n_clusters] = centers, squares / 2
    tile_bits = (n_tiles - 1).bit_length()
    with torch.cuda.device_of(labels):  # Triton launches on the current GPU
        nearest_or_unsure[(triton.cdiv(n_rows, TILE_ROWS),)](
            *(rows.values, rows.lengths, halves, half_squares, labels),
            *(n_rows, n_tiles, 2**tile_bits - 1, longest, *_roundings(n_columns, tile_bits)),
            **_tiling(width),
            **LAUNCH,
        )
    return labels


def _roundings(n_columns: int, tile_bits: int) -> tuple[float, float, float]:
    """The most that each source of error can do, on hardware that truncates sums and flushes subnormals."""
    of_product = 2 * 2.0**-11 + n_columns * 2.0**-22  # two float16 factors, added up in float32
    of_score = 2.0**-22 + 2.0 ** (tile_bits - 23)  # float32, less the bits that name the tile
    flushed = math.sqrt(n_columns) * 2.0**-14  # the length of a vector that float16 may take for zero
    return of_product, of_score, flushed


# Triton reads annotations as casts, so only the compile-time arguments have any.
@triton.jit(do_not_specialize=["n_rows", "n_tiles", "tile_mask"])
def nearest_or_unsure(  # type: ignore[no-untyped-def]
    rows,
    lengths,
    centers,
    half_squares,
    labels,
    n_rows,
    n_tiles,
    tile_mask,
    longest,
    of_product,
    of_score,
    flushed,
    WIDTH: tl.constexpr,
    DEPTH: tl.constexpr,
    ROWS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    own = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    present = own < n_rows
    lanes, depths = tl.arange(0, LANES), tl.arange(0, DEPTH)
    row_cells = rows + own[:, None] * WIDTH + depths[None, :]
    if WIDTH == DEPTH:
        whole = tl.load(row_cells, mask=present[:, None], other=0.0)

    # Each lane keeps the two least scores that it has seen, so that the loop reduces nothing across lanes.
    least = tl.full((ROWS, LANES), float("inf"), tl.float32)
    next_least = tl.full((ROWS, LANES), float("inf"), tl.float32)
    for tile in range(n_tiles):
        numbers = tile * LANES + lanes
        center_cells = centers + numbers.to(tl.int64)[None, :] * WIDTH + depths[:, None]
        if WIDTH == DEPTH:
            products = tl.dot(whole, tl.load(center_cells))
        else:
            products = tl.zeros((ROWS, LANES), tl.float32)
            for start in range(0, WIDTH, DEPTH):
                part = tl.load(row_cells + start, mask=present[:, None], other=0.0)
                products = tl.dot(part, tl.load(center_cells + start), products)
        # The tile's number replaces the score's last bits, and so travels with the minimum.
        bits = (tl.load(half_squares + numbers)[None, :] - products).to(tl.int32, bitcast=True)
        scores = ((bits & ~tile_mask) | tile).to(tl.float32, bitcast=True)
        next_least = tl.minimum(next_least, tl.maximum(least, scores))
        least = tl.minimum(least, scores)

    best, lane = tl.min(least, axis=1, return_indices=True)
    second = tl.min(tl.where(lanes[None, :] == lane[:, None], next_least, least), axis=1)
    label = (best.to(tl.int32, bitcast=True) & tile_mask) * LANES + lane

    # A centre nearer to x than the winner w lies within 2 |x| + |w| of the origin, so only those count.
    length = tl.load(lengths + own, mask=present, other=0.0)
    reach = tl.minimum(longest, 2 * length + tl.sqrt(2 * tl.load(half_squares + label)))
    error = of_product * length * reach + of_score * (length + reach / 2) * reach
    error += flushed * (length + reach + flushed)
    # Both scores may be off by that much. The extra hundredth covers products of two errors.
    tl.store(labels + own, tl.where(second - best > 2.02 * error, label, -1), mask=present)
