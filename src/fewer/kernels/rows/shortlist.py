"""Guessing which of many clusters are cheapest for a panel's rows: in 8 bits, and on a few directions.

The best guess in each of LEAGUES groups of clusters is found, and the best of those are a row's rivals.
A sketch is what `Pricer._sketch` makes. If its last part holds the means, those are used in float32.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined
from fewer.kernels.rows.candidates import four_at
from fewer.kernels.rows.project import round_along
from fewer.kernels.rows.rounding import four_dots
from fewer.kernels.rows.screen import four_products
from fewer.kernels.rows.tags import tag_mask, tag_of, tagged
from fewer.kernels.simd import LANES, bits, fma, load, minimum, select, splat, store

LEAGUES = 16
RIVALS = 7


@inlined
def _four_products(panel: Array, words: Any, sketch: Any, four: Any) -> Any:
    if len(sketch[4]):
        zero = splat(np.float32(0), LANES)
        return four_products(panel, sketch[4], four, 0, len(panel), (zero, zero, zero, zero))
    return four_dots(words, sketch[0], four)


@inlined
def _guess(product: Any, center: Any, place: Any, row: Any, sketch: Any, best: Any) -> Any:
    """The lesser of `best` and this centre's guess, which is tagged with its `place`."""
    (step, squares, own, mask, has_own), (_, slopes, offsets, shares, _) = row, sketch
    guess = fma(squares, splat(shares[center], LANES), splat(offsets[center], LANES))
    guess = fma(product * step, splat(slopes[center], LANES), guess)
    guess = tagged(guess, place, mask)
    if has_own:  # or a row's own cluster would hide the rest of its league
        return select(splat(np.int32(center), LANES) != own, minimum(guess, best), best)
    return minimum(guess, best)


@inlined
def shortlist(panel: Array, own: Any, guide: Any, candidates: Any, scratch: Any, found: Any) -> None:
    """Fill `found` with each row's least guesses, in order, and their places among the `candidates`."""
    (directions, sketch, _), (tried, count), (guesses, listed) = guide, candidates, found
    words, (step, squares, _), _ = round_along(panel, directions, scratch)
    members = 4 * -(-count // (4 * LEAGUES))
    step, mask = splat(np.float32(1), LANES) if len(sketch[4]) else step, tag_mask(members)
    row = step, squares, own, mask, bits(own >= splat(np.int32(0), LANES)) != 0
    for league in range(LEAGUES):
        best, start = splat(np.float32(np.inf), LANES), league * members
        for place in range(0, min(members, count - start), 4):
            four = four_at(tried, start + place)
            products = _four_products(panel, words, sketch, four)
            best = _guess(products[0], four[0], place, row, sketch, best)
            best = _guess(products[1], four[1], place + 1, row, sketch, best)
            best = _guess(products[2], four[2], place + 2, row, sketch, best)
            best = _guess(products[3], four[3], place + 3, row, sketch, best)
        label = minimum(tag_of(best, mask) + splat(np.int32(start), LANES), splat(np.int32(count - 1), LANES))
        for rank in range(min(league + 1, RIVALS)):  # an insertion sort, in every lane at once
            held, name = load(guesses, rank * LANES, LANES), load(listed, rank * LANES, LANES)
            ahead = best < held if rank < league else label == label
            store(guesses, rank * LANES, select(ahead, best, held))
            store(listed, rank * LANES, select(ahead, label, name))
            best, label = select(ahead, held, best), select(ahead, name, label)
