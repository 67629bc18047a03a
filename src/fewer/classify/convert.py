"""scikit-learn's fitted classifiers as our models, so that a study of few rows can be saved too.

Each function gives None for a classifier that no model of ours can stand for.
"""

from typing import Any

import numpy as np

from fewer.classify.result import ForestModel, LogisticModel, SVMModel
lazy from fewer.classify.forest import Tree, at_or_below, join


def from_logistic(fitted: Any) -> LogisticModel:
    return LogisticModel(fitted.classes_, fitted.coef_, fitted.intercept_)


def from_svm(fitted: Any) -> SVMModel | None:
    if fitted.kernel != "rbf" or fitted.break_ties or not isinstance(fitted.support_vectors_, np.ndarray):
        return None
    sign = -1 if len(fitted.classes_) == 2 else 1
    duals, intercepts = sign * fitted.dual_coef_, sign * fitted.intercept_
    # The number that gamma="scale" came to has no public name.
    return SVMModel(
        fitted.classes_, float(fitted._gamma), fitted.support_vectors_, fitted.n_support_, duals, intercepts
    )


def from_forest(fitted: Any) -> ForestModel | None:
    def converted(tree: Any) -> Tree:
        # Parents come before children there too, so listing each parent's pair in turn gives our order.
        splits = tree.children_left >= 0
        order = np.append(0, np.column_stack([tree.children_left, tree.children_right])[splits])
        links = np.where(splits, 2 * np.cumsum(splits) - 1, np.cumsum(~splits) - 1)
        shares = tree.value[~splits, 0]
        held = shares > 0
        nodes = np.where(splits, tree.feature, -1), at_or_below(tree.threshold), links
        columns, thresholds, links = (values[order] for values in nodes)
        return Tree(columns, thresholds, links, np.cumsum(held.sum(axis=1)), held.nonzero()[1], shares[held])

    if fitted.n_outputs_ != 1 or np.any(fitted.is_categorical_):  # our trees split only at thresholds
        return None
    return join(
        fitted.classes_, fitted.n_features_in_, [converted(tree.tree_) for tree in fitted.estimators_]
    )
