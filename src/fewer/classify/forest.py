"""Fitting a random forest on the ranks of each column's values."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewer.arrays import Array
from fewer.classify.predict import forest_shares
from fewer.classify.result import ForestModel
from fewer.errors import InputError
from fewer.kernels import pool
from fewer.kernels.classify import forest

MOST_RANKS = 2**16
SHORT_ROWS = 512  # up to here, a call for each column would cost more than its sorting
COLUMNS_A_JOB = 16  # one cache line of float32


@dataclass(frozen=True)
class Growth:
    """How each tree is grown. Sizes count distinct rows, as in scikit-learn."""

    tries: int
    """Columns to try at a node."""
    draws: int | None
    """The size of a tree's bootstrap sample, or None to give every tree every row."""
    max_depth: int
    least_to_split: int
    least_in_leaf: int
    least_gain: float
    """The least fall in impurity worth a split, times the node's share of the weight."""
    entropy: bool
    rebalance: bool
    """Give the classes equal weight in each sample."""


class Tree(NamedTuple):
    """The arrays of `ForestModel` for one tree, with its own numbering."""

    columns: Array
    thresholds: Array
    links: Array
    leaf_stops: Array
    leaf_classes: Array
    leaf_shares: Array


class ForestFit(NamedTuple):
    model: ForestModel
    importances: Array
    """Each column's share of the fall in impurity, averaged over the trees."""
    out_of_bag: Array | None
    """Each row's class shares from the trees that never saw it, if asked for."""


class _Ranks:
    """Each value as its rank among its column's distinct values. Past MOST_RANKS, neighbours share one."""

    def __init__(self, X: Array, order: Array) -> None:
        self.codes = np.empty(X.shape[::-1], np.uint16)
        self._lowest, self._highest = np.empty((2, X.shape[1], min(max(len(X), 256), MOST_RANKS)), np.float32)

        is_short = len(X) <= SHORT_ROWS

        def rank(span: slice) -> int:
            block = X[order, span].T.astype(np.float32, order="C")
            if is_short and np.isfinite(block).all():
                return self._rank_together(span, block)
            return max(self._rank(j, values) for j, values in enumerate(block, span.start))

        size = min(SHORT_ROWS if is_short else COLUMNS_A_JOB, -(-X.shape[1] // pool.thread_count()))
        if max(pool.run(rank, pool.spans(X.shape[1], size))) <= 256:
            self.codes = self.codes.astype(np.uint8)

    def _rank_together(self, span: slice, block: Array) -> int:
        order = block.argsort(axis=1)
        ordered = np.take_along_axis(block, order, axis=1)
        ranks = np.zeros(block.shape, np.intp)
        np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1, out=ranks[:, 1:])
        np.put_along_axis(self.codes[span], order, ranks, axis=1)
        for bounds in (self._lowest, self._highest):
            np.put_along_axis(bounds[span], ranks, ordered, axis=1)
        return int(ranks[:, -1].max()) + 1

    def _rank(self, column: int, values: Array) -> int:
        least, greatest = float(values.min()), float(values.max())
        if max(-least, greatest) == np.inf:
            raise InputError(
                f"Column {column} holds values too large for float32, which trees use. Rescale it."
            )
        if greatest - least < 256 and (values == np.rint(values)).all():  # these need no sorting
            distinct, ranks = least + np.arange(greatest - least + 1), (values - least).astype(np.intp)
        else:
            distinct, ranks = np.unique(values, return_inverse=True)
        run = -(-len(distinct) // MOST_RANKS)
        self.codes[column] = ranks // run if run > 1 else ranks
        firsts = np.arange(0, len(distinct), run)
        self._lowest[column, : len(firsts)] = distinct[firsts]
        self._highest[column, : len(firsts)] = distinct.take(firsts + run - 1, mode="clip")
        return len(firsts)

    def thresholds(self, nodes: Array) -> Array:
        """Halfway between the nearest values that each node sent left and right."""
        left = self._highest[nodes[forest.COLUMN], nodes[forest.LAST_LEFT]]
        right = self._lowest[nodes[forest.COLUMN], nodes[forest.FIRST_RIGHT]]
        return at_or_below((left.astype(np.float64) + right) / 2)


def at_or_below(thresholds: Array) -> Array:
    """The float32 thresholds that divide float32 values just as these float64 ones do."""
    rounded = thresholds.astype(np.float32)
    return np.nextafter(rounded, -np.inf, out=rounded, where=rounded > thresholds)


def join(classes: Array, n_columns: int, trees: list[Tree]) -> ForestModel:
    """One model from trees that each number their own nodes and leaves."""
    roots, links, starts = [0], [], [np.zeros(1, np.int32)]
    leaves = entries = 0
    for tree in trees:
        links.append(tree.links + np.int32(roots[-1]) + (tree.columns < 0) * np.int32(leaves - roots[-1]))
        starts.append(tree.leaf_stops + entries)
        roots.append(roots[-1] + len(tree.links))
        leaves, entries = leaves + len(tree.leaf_stops), entries + len(tree.leaf_shares)
    return ForestModel(
        classes=classes,
        n_columns=n_columns,
        roots=np.array(roots[:-1], np.int32),
        columns=np.concatenate([tree.columns for tree in trees], dtype=np.int32),
        thresholds=np.concatenate([tree.thresholds for tree in trees], dtype=np.float32),
        links=np.concatenate(links, dtype=np.int32),
        leaf_starts=np.concatenate(starts, dtype=np.int32),
        leaf_classes=np.concatenate([tree.leaf_classes for tree in trees], dtype=np.int32),
        leaf_shares=np.concatenate([tree.leaf_shares for tree in trees], dtype=np.float32),
    )


class _Grower:
    """The rows sorted by class and ranked, from which any thread can grow any tree."""

    def __init__(self, X: Array, labels: Array, weights: Array | None, growth: Growth, seed: int) -> None:
        self.order = np.argsort(labels, kind="stable")
        self._ranks, self._labels = _Ranks(X, self.order), labels[self.order].astype(np.int32)
        self._class_stops = np.cumsum(np.bincount(labels))
        self._shares = None if weights is None else weights[self.order] / weights.sum()
        self._growth, self._seed = growth, seed

    def weights(self, tree: int) -> Array:
        """What each sorted row weighs in one tree."""
        size, draws = len(self._labels), self._growth.draws
        random = np.random.default_rng([self._seed, tree])
        if draws is None:
            weights = np.ones(size) if self._shares is None else self._shares * size
        elif self._shares is None:
            weights = np.bincount(random.integers(size, size=draws), minlength=size)
        else:
            weights = random.multinomial(draws, self._shares)
        if self._growth.rebalance:
            totals = np.bincount(self._labels, weights)
            weights = weights * (totals.mean() / np.where(totals > 0, totals, 1))[self._labels]
        return weights.astype(np.float32)

    def grow(self, tree: int) -> tuple[Tree, Array]:
        """One tree, and the impurity that each column removed in it."""
        weights, growth, codes = self.weights(tree), self._growth, self._ranks.codes
        size, state = len(weights), np.random.SeedSequence([self._seed, tree, 1]).generate_state(1, np.uint64)
        nodes, gains = np.empty((4, 2 * size), np.int32), np.zeros(len(codes))
        leaves = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.float32)
        n_nodes, n_leaves = forest.grow(
            codes, self._labels, self._class_stops, weights, state,
            growth.tries, growth.max_depth, max(growth.least_to_split, 2 * growth.least_in_leaf),
            growth.least_in_leaf, growth.least_gain * float(weights.sum()), growth.entropy,
            forest.tree_scratch(len(codes), size, len(self._class_stops)), nodes, *leaves, gains,
        )  # fmt: skip
        nodes, entries = nodes[:, :n_nodes], leaves[0][n_leaves - 1]
        parts = nodes[forest.COLUMN], self._ranks.thresholds(nodes), nodes[forest.LINK], leaves[0][:n_leaves]
        return Tree(*(part.copy() for part in (*parts, leaves[1][:entries], leaves[2][:entries]))), gains


def fit_forest(
    X: Array, classes: Array, labels: Array, weights: Array | None, n_trees: int, growth: Growth, *,
    seed: int, out_of_bag: bool = False,
) -> ForestFit:  # fmt: skip
    """Fit to rows whose `labels` index `classes`. With a bootstrap, weights are chances of being drawn."""
    grower = _Grower(X, labels, weights, growth, seed)
    trees, gains = zip(*pool.run(grower.grow, range(n_trees)), strict=True)
    model = join(classes, X.shape[1], list(trees))
    importances = _as_shares(_as_shares(np.array(gains)).sum(axis=0))
    if not out_of_bag:
        return ForestFit(model, importances, None)
    votes = np.zeros((len(X), len(classes)))
    for number, tree in enumerate(trees):
        unseen = grower.order[grower.weights(number) == 0]
        votes[unseen] += forest_shares(join(classes, X.shape[1], [tree]), X[unseen])
    return ForestFit(model, importances, _as_shares(votes))


def _as_shares(amounts: Array) -> Array:
    sums = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(sums > 0, sums, 1)
