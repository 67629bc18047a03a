"""Pricing the move of a row to each of many clusters, and making the moves, all in float32.

To join a cluster of size n at squared distance D, a row of weight w adds w·D·n / (n + w) to the inertia
(Hartigan's and Ward's measure). That is first guessed for every cluster, in 8 bits and on a few
directions. The best guess in each of LEAGUES groups makes a shortlist, which is priced in full.
"""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.rows.coarse import four_dots, round_rows
from fewer.kernels.rows.panel import fill_lanes, fill_panel
from fewer.kernels.rows.screen import four_products
from fewer.kernels.rows.words import GROUP
from fewer.kernels.simd import LANES, aligned, convert, fma, load, select, splat, store

LEAGUES = 16
MOST_PRICED = 8


def scratch_for(n_columns: int, n_directions: int) -> tuple[Array, ...]:
    """The working space for one call of `price`."""
    panels = (aligned((count, LANES), np.float32) for count in (n_columns, n_directions, MOST_PRICED))
    words = (
        aligned((count, LANES), np.int32) for count in (-(-(n_directions or n_columns) // GROUP), MOST_PRICED)
    )
    return *panels, *words, np.empty(2 * LANES, np.intp), aligned((n_columns,), np.float32)


@inlined
def _project(panel: Array, directions: Array, projected: Array) -> None:
    zero = splat(np.float32(0), LANES)
    for at in range(0, len(directions), 4):
        four = np.uintp(at), np.uintp(at + 1), np.uintp(at + 2), np.uintp(at + 3)
        products = four_products(panel, directions, four, 0, len(panel), (zero, zero, zero, zero))
        for member in range(4):
            store(projected, (at + member) * LANES, products[member])


@inlined
def _guess(dot: Any, center: Any, row: Any, sketch: Any, best: Any, label: Any) -> Any:
    (step, squares, own), (_, _, slopes, offsets, shares) = row, sketch
    guess = fma(squares, splat(shares[center], LANES), splat(offsets[center], LANES))
    guess = fma(convert(dot, np.float32) * step, splat(slopes[center], LANES), guess)
    name = splat(np.int32(center), LANES)
    wins = (guess < best) & (name != own)  # or a row's own cluster would hide the rest of its league
    return select(wins, guess, best), select(wins, name, label)


@inlined
def _shortlist(panel: Array, own: Any, sketch: Any, words: Array, guesses: Array, listed: Array) -> None:
    step, squares, _ = round_rows(panel, words)
    row, count = (step, squares, own), len(sketch[1])
    for league in range(LEAGUES):
        best, label = splat(np.float32(np.inf), LANES), splat(np.int32(0), LANES)
        for first in range(4 * league, count, 4 * LEAGUES):
            four, dots = four_dots(words, sketch[0], sketch[1], first, count)
            best, label = _guess(dots[0], four[0], row, sketch, best, label)
            best, label = _guess(dots[1], four[1], row, sketch, best, label)
            best, label = _guess(dots[2], four[2], row, sketch, best, label)
            best, label = _guess(dots[3], four[3], row, sketch, best, label)
        for rank in range(min(league + 1, MOST_PRICED)):  # an insertion sort, in every lane at once
            held, name = load(guesses, rank * LANES, LANES), load(listed, rank * LANES, LANES)
            ahead = best < held if rank < league else label == label
            store(guesses, rank * LANES, select(ahead, best, held))
            store(listed, rank * LANES, select(ahead, label, name))
            best, label = select(ahead, held, best), select(ahead, name, label)


@inlined
def _squared_gap(row: Array, means: Array, cluster: Any) -> Any:
    total = np.float32(0)
    for column in range(len(row)):
        gap = row[column] - means[np.uintp(cluster), column]
        total += gap * gap
    return total


@inlined
def _enter(cluster: int, cost: float, at: int, choices: Array, costs: Array) -> None:
    """Put a cluster in its place among a row's cheapest, if it has one."""
    for rank in range(choices.shape[1]):
        if cost < costs[at, rank]:
            cluster, choices[at, rank] = choices[at, rank], cluster
            cost, costs[at, rank] = costs[at, rank], cost


@kernel
def price(
    piece: Any, rows: Any, frame: Any, directions: Array, sketch: Any, clusters: Any, found: Any, scratch: Any
) -> None:
    """Write, in `found`, each row's cheapest clusters and what each costs for a unit of weight.

    `rows` are the weights and the labels, which are negative for rows in no cluster. A row's own cluster
    costs what leaving it would save, which is infinite if the row is alone there. `clusters` are the means,
    in the frame, and the sizes. Empty `directions` mean all columns.
    """
    (X, places, positions), (weights, labels), (means, sizes), (choices, costs) = piece, rows, clusters, found
    panel, projected, guesses, words, listed, lanes, row = scratch
    for first in range(0, len(places), LANES):
        count = fill_lanes(places, first, lanes)
        fill_panel(X, lanes, frame[0], frame[1], panel)
        _project(panel, directions, projected)
        for lane in range(count):
            listed[0, lane] = labels[positions[np.uintp(first + lane)]]
        _shortlist(
            projected if len(directions) else panel, load(listed, 0, LANES), sketch, words, guesses, listed
        )
        for lane in range(count):
            at, place = np.uintp(first + lane), places[np.uintp(first + lane)]
            weight, own = weights[positions[at]], labels[positions[at]]
            for column in range(len(row)):
                row[column] = (X[place, column] - frame[0][column]) * frame[1][0]
            for rank in range(choices.shape[1]):
                choices[at, rank], costs[at, rank] = own, np.inf
            if own >= 0 and sizes[own] > weight * (1 + 1e-6):
                costs[at, 0] = _squared_gap(row, means, own) * sizes[own] / (sizes[own] - weight)
            for rank in range(MOST_PRICED):
                if not guesses[rank, lane] < costs[at, choices.shape[1] - 1]:
                    break  # the other directions could only add to the guess
                cluster = listed[rank, lane]
                cost = _squared_gap(row, means, cluster) * sizes[cluster] / (sizes[cluster] + weight)
                _enter(cluster, cost, at, choices, costs)


@kernel
def shift_means(piece: Any, weights: Array, ways: Any, frame: Any, clusters: Any, own: Any) -> None:
    """Move rows from their clusters in `ways[0]` to those in `ways[1]`, for the clusters in the range `own`.

    A cluster that loses its last row keeps that as its mean.
    """
    (X, places, positions), (origin, scale), (means, sizes) = piece, frame, clusters
    for at in range(len(places)):
        place, position = places[at], positions[at]
        for side in range(2):
            cluster, weight = ways[side][position], weights[position] * (2 * side - 1)
            if own[0] <= cluster < own[1] and sizes[cluster] + weight > 1e-6 * sizes[cluster]:
                sizes[cluster] += weight
                pull, target = np.float32(weight / sizes[cluster]), np.uintp(cluster)
                for column in range(X.shape[1]):
                    value = np.float32((X[place, column] - origin[column]) * scale[0])
                    means[target, column] += pull * (value - means[target, column])
