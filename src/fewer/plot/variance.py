"""How the variance is spread over the components, and where each rule would cut."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from fewer.arrays import Array
from fewer.pca import rules
from fewer.pca.result import PCAResult
from fewer.plot.data import result_of
from fewer.plot.style import (
    BLUE,
    COLORS,
    FAINT,
    MARKERS,
    PALE,
    canvas,
    count_axis,
    finish,
    key,
    legend,
    percent,
)

MOST_BARS = 40
LONGEST_RULED = 1000  # beyond this, parallel analysis takes seconds
CUT_COLORS = [COLORS[position] for position in (2, 1, 4, 8, 5, 6)]


def counts_by_rule(result: PCAResult) -> dict[str, int]:
    """What each rule would keep. Rules read every eigenvalue, so a fit that found only some has none."""
    if result.choice:
        return {name: result.choice.by_rule[name] for name in rules.RULES}
    scree = rules.Scree.of_result(result)
    size, width = len(scree.eigenvalues), len(scree.column_variances)
    if not result.has_whole_spectrum or not 0 < size * size * width <= LONGEST_RULED**3:
        return {}
    return {name: rules.count_by_rule(name, scree) for name in rules.RULES}


def scree(pca: Any, *, ax: Axes | None = None) -> Axes:
    """Each component's share of the variance, with the last that each rule would keep marked.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_wine
    >>> ax = fewer.plot.scree(fewer.PCA("kaiser", scale=True).fit(load_wine().data))
    """
    result = result_of(pca, PCAResult)
    by_count: dict[int, list[str]] = {}
    for name, count in counts_by_rule(result).items():
        by_count.setdefault(count, []).append(name)
    cuts = {count: ", ".join(names) if len(names) < 6 else "every rule" for count, names in by_count.items()}
    ax = _draw(ax, _shares(result), result.n_components, cuts)
    return finish(ax, "Variance of each component", "Component", "Share of the variance")


def cumulative(pca: Any, *, ax: Axes | None = None) -> Axes:
    """The share of the variance that the first so many components hold, with 80%, 90% and 95% marked.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_digits
    >>> ax = fewer.plot.cumulative(fewer.PCA(0.8).fit(load_digits().data))
    """
    result = result_of(pca, PCAResult)
    held, cuts = np.cumsum(_shares(result)), dict[int, str]()
    for name, share in rules.SHARES.items():
        if held[-1] >= share:
            cuts[rules.count_for_share(result.spectrum, result.total_variance, share)] = f"reaches {name}"
    ax = _draw(ax, held, result.n_components, cuts)
    ax.set_ylim(0, 1.08)
    return finish(ax, "Variance held so far", "Components", "Share of the variance")


def _shares(result: PCAResult) -> Array:
    count = max(len(rules.Scree.of_result(result).eigenvalues), result.n_components)
    return result.spectrum_ratios[:count]


def _draw(ax: Axes | None, heights: Array, kept: int, cuts: dict[int, str]) -> Axes:
    ax, numbers = canvas(ax), np.arange(1, len(heights) + 1)
    if len(heights) <= MOST_BARS:
        ax.bar(numbers, heights, 0.78, color=np.where(numbers <= kept, BLUE, PALE))
        ax.set_xlim(0.4, len(heights) + 0.6)
    else:
        ax.fill_between(numbers[kept - 1 :], heights[kept - 1 :], color=PALE, linewidth=0)
        ax.fill_between(numbers[:kept], heights[:kept], color=BLUE, linewidth=0)
        ax.set_xlim(0.95, 1.08 * len(heights))
    entries: list[tuple[Any, str]] = [(Patch(color=BLUE), f"kept: {kept}")]
    last, top, step = 0, 0.0, 0.05 * heights.max()
    for count, color, marker in zip(sorted(cuts), CUT_COLORS, MARKERS, strict=False):
        crowded = len(heights) > MOST_BARS and count < 1.25 * last
        last, top = count, max(heights[count - 1], top if crowded else 0) + step
        ax.plot([count] * 2, [0, top], color=color, lw=1, marker=marker, markevery=[1], clip_on=False)
        entries.append((key(color, marker), f"{cuts[count]}: {count}"))
    count_axis(ax, logarithmic=len(heights) > MOST_BARS)
    ax.set_ylim(bottom=0)
    percent(ax.yaxis)
    ax.grid(axis="y", color=FAINT)
    legend(ax, entries)
    return ax
