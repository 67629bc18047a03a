"""The loss of a softmax model and its gradient, in one pass over the rows."""

from typing import Any

import numpy as np

from fewer.arrays import Array
from fewer.kernels.classify.panels import TILE, products
from fewer.kernels.classify.vectors import LOG2_E, exp2, like, log2
from fewer.kernels.compile import inlined, kernel
from fewer.kernels.simd import (
    LANES,
    WIDTH,
    aligned,
    convert,
    fma,
    load,
    maximum,
    select,
    splat,
    store,
    total,
    totals,
)

# The gradient takes this many columns at a time, so panels are padded to a multiple of it.
COLUMN_STEP = 4
# Panels that stay in cache between the two products.
GROUP = 256 // LANES


@inlined
def _softmax(logits: Array, lane: int, labels: Any, weights: Any, residuals: Array, at: int) -> Any:
    """Write weight × (probability - truth) for WIDTH rows, and return their weighted losses in bits."""
    zero = like(weights, 0)
    highest = load(logits, lane, WIDTH)
    for c in range(1, len(logits)):
        highest = maximum(highest, load(logits, c * LANES + lane, WIDTH))
    own, own_logit, others = zero, zero, zero
    for c in range(len(logits)):
        logit = load(logits, c * LANES + lane, WIDTH) - highest
        power, is_own = exp2(logit), labels == like(labels, c)
        store(logits, c * LANES + lane, power)
        own, own_logit = select(is_own, power, own), select(is_own, logit, own_logit)
        others += select(is_own, zero, power)
    share = weights / (own + others)
    for c in range(len(residuals)):
        power = select(labels == like(labels, c), zero - others, load(logits, c * LANES + lane, WIDTH))
        store(residuals, c * residuals.shape[1] + at, power * share)
    # A row that is almost surely right would lose its loss in the rounding of 1 + others.
    slight = others * fma(others, like(zero, -LOG2_E / 2), like(zero, LOG2_E))
    return weights * select(others < like(zero, 1e-3), slight, log2(own + others) - own_logit)


@inlined
def _add(gradient: Array, c: int, j: int, sums: Any) -> None:
    at = c * gradient.shape[1] + j
    store(gradient, at, load(gradient, at, COLUMN_STEP) + convert(sums, np.float64))


@inlined
def _add_gradient(panels: Array, first: int, stop: int, residuals: Array, gradient: Array) -> None:
    """Add `residuals @ rows` for some panels, two classes by four columns at a time."""
    width, classes = panels.shape[1], len(residuals)
    for j in range(0, width, COLUMN_STEP):
        for c in range(0, classes, 2):
            partner = min(c + 1, classes - 1)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(np.float32(0), WIDTH)
            for panel in range(first, stop):
                for lane in range(0, LANES, WIDTH):
                    a = load(residuals, c * residuals.shape[1] + panel * LANES + lane, WIDTH)
                    b = load(residuals, partner * residuals.shape[1] + panel * LANES + lane, WIDTH)
                    at = (panel * width + j) * LANES + lane
                    x0, x1 = load(panels, at, WIDTH), load(panels, at + LANES, WIDTH)
                    x2, x3 = load(panels, at + 2 * LANES, WIDTH), load(panels, at + 3 * LANES, WIDTH)
                    a0, a1, a2, a3 = fma(a, x0, a0), fma(a, x1, a1), fma(a, x2, a2), fma(a, x3, a3)
                    b0, b1, b2, b3 = fma(b, x0, b0), fma(b, x1, b1), fma(b, x2, b2), fma(b, x3, b3)
            _add(gradient, c, j, totals((a0, a1, a2, a3)))
            if partner != c:
                _add(gradient, partner, j, totals((b0, b1, b2, b3)))


def loss_scratch(free: int) -> tuple[Array, Array]:
    return aligned((max(free, 2), LANES), np.float32), np.arange(free)


@kernel
def loss_and_gradient(
    panels: Array, first: int, stop: int, labels: Array, weights: Array,
    coefficients: Array, residuals: Array, gradient: Array, scratch: Any,
) -> float:  # fmt: skip
    """The weighted loss of panels `first` to `stop`. It fills their `residuals` and adds to `gradient`.

    `coefficients` gives base-2 logits, a row for each class. With one row, a second class has logit 0.
    """
    free, (logits, classes) = len(coefficients), scratch
    loss = splat(0.0, WIDTH)
    for start in range(first, stop, GROUP):
        end = min(start + GROUP, stop)
        for panel in range(start, end):
            store(logits, LANES, splat(np.float32(0), LANES))
            for tile in range(0, free, TILE):
                dots = products(coefficients, classes, tile, panels, panel)
                for c in range(tile, min(tile + TILE, free)):
                    store(logits, c * LANES, dots[c - tile])
            for lane in range(0, LANES, WIDTH):
                at = panel * LANES + lane
                bits = _softmax(
                    logits, lane, load(labels, at, WIDTH), load(weights, at, WIDTH), residuals, at
                )
                loss += convert(bits, np.float64)
        _add_gradient(panels, start, end, residuals, gradient)
    return total(loss) / LOG2_E
