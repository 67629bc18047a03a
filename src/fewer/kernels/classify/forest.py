"""Growing one decision tree, and sending rows down many."""

import math
from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.classify.split import best_cut, read_column, work_area
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.simd import WIDTH, aligned

LEAF = -1
# The fields of a grown node. LINK is its left child, which the right one follows, or a leaf's number.
COLUMN, LINK, LAST_LEFT, FIRST_RIGHT = range(4)


@inlined
def _draw(state: Array, count: int) -> Any:
    """A random number below `count`, from the high bits of Knuth's MMIX generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.intp(((state[0] >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@inlined
def _tally(
    rows: Array, weights: Array, start: int, size: int, labels: Array, class_stops: Array,
    present: Array, ends: Array, class_weights: Array,
) -> int:  # fmt: skip
    """Note which classes a node has, where each one's rows end and what they weigh. Returns how many."""
    classes = i = 0
    while i < size:
        label, weight = labels[rows[start + i]], 0.0
        while i < size and rows[np.uintp(start + i)] < class_stops[label]:
            weight += weights[np.uintp(start + i)]
            i += 1
        present[classes], ends[classes], class_weights[classes] = label, i, weight
        classes += 1
    return classes


@inlined
def _partition(
    rows: Array, weights: Array, start: int, size: int, values: Array, cut: int, spare_rows: Array,
    spare_weights: Array,
) -> Any:  # fmt: skip
    """Put the rows up to `cut` first, in order. Returns their count, and the values next to the cut."""
    left, right = np.uintp(start), np.uintp(0)
    for i in range(size):
        row, weight = rows[np.uintp(start + i)], weights[np.uintp(start + i)]
        rows[left], weights[left], spare_rows[right], spare_weights[right] = row, weight, row, weight
        left += np.uintp(values[np.uintp(i)] <= cut)
        right += np.uintp(values[np.uintp(i)] > cut)
    for i in range(right):
        rows[left + i], weights[left + i] = spare_rows[i], spare_weights[i]
    last_left, first_right = np.int32(0), np.int32(2**30)
    for i in range(size):
        value = values[np.uintp(i)]
        last_left = max(last_left, value if value <= cut else np.int32(0))
        first_right = min(first_right, value if value > cut else np.int32(2**30))
    return size - np.intp(right), last_left, first_right


def tree_scratch(n_columns: int, n_rows: int, n_classes: int) -> tuple[Array, ...]:
    rows, weights = np.empty((2, n_rows), np.uint32), np.empty((3, n_rows + WIDTH), np.float32)
    values = aligned((n_rows + WIDTH,), np.int32), aligned((n_rows + WIDTH,), np.int32)
    by_class = np.empty(n_classes, np.intp), np.empty(n_classes + 1, np.intp), np.empty(n_classes)
    waiting = np.empty((64, 5), np.intp)  # the smaller child is grown first, so few nodes ever wait
    rest = np.empty(n_columns, np.intp), waiting, work_area()
    return *rows, weights[:2].ravel(), weights[2], *values, *by_class, *rest


@kernel
def grow(
    codes: Array, labels: Array, class_stops: Array, row_weights: Array, state: Array,
    tries: int, max_depth: int, least_to_split: int, least_in_leaf: int, least_gain: float, entropy: bool,
    scratch: Any, nodes: Array, leaf_stops: Array, leaf_classes: Array, leaf_shares: Array, gains: Array,
) -> tuple[int, int]:  # fmt: skip
    """Grow a tree, depth first, on the rows that have weight. Returns its counts of nodes and leaves.

    `codes` is columns × rows, the rows sorted by label. The arrays after `scratch` are outputs.
    """
    n_columns, n_rows = codes.shape
    rows, spare_rows, weights, spare_weights, values, best_values = scratch[:6]
    present, ends, class_weights, columns, waiting, work = scratch[6:]
    for j in range(n_columns):
        columns[j] = j
    size = 0
    for row in range(n_rows):
        rows[size], weights[size], weights[len(weights) // 2 + row] = row, row_weights[row], 1
        size += row_weights[row] > 0

    node = start = depth = constants = n_waiting = n_leaves = n_shares = 0
    n_nodes = 1
    while True:
        classes = _tally(rows, weights, start, size, labels, class_stops, present, ends, class_weights)
        weight = impurity = 0.0
        for c in range(classes):
            weight += class_weights[c]
        for c in range(classes):
            share = class_weights[c] / weight
            impurity += class_weights[c] * (-math.log2(share) if entropy else 1 - share)

        best, best_column, cut = np.inf, LEAF, 0
        if classes > 1 and depth < max_depth and size >= least_to_split:
            # `columns` holds those known to be constant here, then the untried, then the tried. As in
            # scikit-learn a constant column uses up a try, but the search goes on until one varies.
            untried, undrawn, drawn = n_columns, constants, 0
            while untried > constants and (drawn < tries or untried == n_columns):
                drawn += 1
                at = constants + _draw(state, undrawn + untried - constants) - undrawn
                if at < constants:
                    undrawn -= 1
                    continue
                column = columns[at]
                low, high = read_column(codes, column, rows, start, size, values)
                if low == high:
                    columns[at], columns[constants] = columns[constants], column
                    constants += 1
                    continue
                untried -= 1
                columns[at], columns[untried] = columns[untried], column
                cost, value = best_cut(
                    values, weights, start, size, low, high,
                    ends, class_weights, classes, least_in_leaf, entropy, work,
                )  # fmt: skip
                if cost < best:
                    best, best_column, cut = cost, column, value
                    values, best_values = best_values, values

        if best_column != LEAF and max(impurity - best, 0) >= least_gain:
            left, last_left, first_right = _partition(
                rows, weights, start, size, best_values, cut, spare_rows, spare_weights
            )
            gains[best_column] += max(impurity - best, 0)
            nodes[COLUMN, node], nodes[LINK, node] = best_column, n_nodes
            nodes[LAST_LEFT, node], nodes[FIRST_RIGHT, node] = last_left, first_right
            depth += 1
            smaller, larger = (n_nodes, start, left), (n_nodes + 1, start + left, size - left)
            if 2 * left > size:
                smaller, larger = larger, smaller
            for field, number in enumerate((larger[0], larger[1], larger[2], depth, constants)):
                waiting[n_waiting, field] = number
            node, start, size = smaller
            n_nodes, n_waiting = n_nodes + 2, n_waiting + 1
            continue

        nodes[COLUMN, node], nodes[LINK, node] = LEAF, n_leaves
        nodes[LAST_LEFT, node] = nodes[FIRST_RIGHT, node] = 0
        for c in range(classes):
            leaf_classes[n_shares + c], leaf_shares[n_shares + c] = present[c], class_weights[c] / weight
        n_shares += classes
        leaf_stops[n_leaves] = n_shares
        n_leaves += 1
        if not n_waiting:
            return n_nodes, n_leaves
        n_waiting -= 1
        node, start, size = waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2]
        depth, constants = waiting[n_waiting, 3], waiting[n_waiting, 4]


@kernel
def add_votes(
    X: Array, roots: Array, columns: Array, thresholds: Array, links: Array,
    leaf_starts: Array, leaf_classes: Array, leaf_shares: Array, votes: Array, scratch: Array,
) -> None:  # fmt: skip
    """Add to each row of `votes` the class shares of the leaves that the row of X reaches.

    All rows take one step before any takes the next, so that none waits for its own last load.
    `scratch` is two uint32 for each row.
    """
    places, moving = scratch[0], scratch[1]
    for root in roots:
        for row in range(len(X)):
            places[row], moving[row] = root, row
        count = np.uintp(len(X) if columns[root] != LEAF else 0)
        while count:
            still = np.uintp(0)
            for i in range(count):
                row = moving[i]
                node = places[row]
                child = np.uint32(links[node] + (X[row, np.uint32(columns[node])] > thresholds[node]))
                places[row], moving[still] = child, row
                still += np.uintp(columns[child] != LEAF)
            count = still
        for row in range(len(X)):
            leaf = links[places[row]]
            for entry in range(leaf_starts[leaf], leaf_starts[leaf + 1]):
                votes[row, leaf_classes[entry]] += leaf_shares[entry]
