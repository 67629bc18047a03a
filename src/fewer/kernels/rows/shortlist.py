"""Guessing which of many clusters are cheapest for a panel's rows: in 8 bits, and on a few directions.

The best guess in each of LEAGUES groups of clusters is found, and the best of those are a row's rivals.
A sketch is what `Pricer._sketch` makes. If its last part holds the means, those are used in float32.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.rows.coarse import four_dots, four_from
from fewer.kernels.rows.project import round_along
from fewer.kernels.rows.screen import four_products
from fewer.kernels.simd import LANES, convert, fma, load, select, splat, store

LEAGUES = 16
RIVALS = 7


@inlined
def _four_products(panel: Array, words: Array, step: Any, sketch: Any, four: Any) -> Any:
    if len(sketch[5]):
        zero = splat(np.float32(0), LANES)
        return four_products(panel, sketch[5], four, 0, len(panel), (zero, zero, zero, zero))
    a, b, c, d = four_dots(words, sketch[0], sketch[1], four)
    first = convert(a, np.float32) * step, convert(b, np.float32) * step
    return first[0], first[1], convert(c, np.float32) * step, convert(d, np.float32) * step


@inlined
def _guess(product: Any, center: Any, row: Any, sketch: Any, best: Any, label: Any) -> Any:
    (squares, own), (_, _, slopes, offsets, shares, _) = row, sketch
    guess = fma(squares, splat(shares[center], LANES), splat(offsets[center], LANES))
    guess = fma(product, splat(slopes[center], LANES), guess)
    name = splat(np.int32(center), LANES)
    wins = (guess < best) & (name != own)  # or a row's own cluster would hide the rest of its league
    return select(wins, guess, best), select(wins, name, label)


@inlined
def shortlist(panel: Array, own: Any, directions: Any, sketch: Any, scratch: Any, found: Any) -> None:
    """Fill `found` with each row's least guesses and their clusters, in order."""
    (words, (step, squares, _), _), (guesses, listed) = round_along(panel, directions, scratch), found
    row, count = (squares, own), len(sketch[1])
    for league in range(LEAGUES):
        best, label = splat(np.float32(np.inf), LANES), splat(np.int32(0), LANES)
        for first in range(4 * league, count, 4 * LEAGUES):
            four = four_from(first, count)
            products = _four_products(panel, words, step, sketch, four)
            best, label = _guess(products[0], four[0], row, sketch, best, label)
            best, label = _guess(products[1], four[1], row, sketch, best, label)
            best, label = _guess(products[2], four[2], row, sketch, best, label)
            best, label = _guess(products[3], four[3], row, sketch, best, label)
        for rank in range(min(league + 1, RIVALS)):  # an insertion sort, in every lane at once
            held, name = load(guesses, rank * LANES, LANES), load(listed, rank * LANES, LANES)
            ahead = best < held if rank < league else label == label
            store(guesses, rank * LANES, select(ahead, best, held))
            store(listed, rank * LANES, select(ahead, label, name))
            best, label = select(ahead, held, best), select(ahead, name, label)
