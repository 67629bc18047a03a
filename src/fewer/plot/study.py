"""A comparison of classifiers on raw and reduced data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fewer.plot import style
from fewer.plot.data import result_of
from fewer.plot.heatmap import heatmap, part, strongest
from fewer.plot.naming import name_points
from fewer.plot.style import (
    AMBER,
    BLUE,
    COLORS,
    FAINT,
    INK,
    MARKERS,
    MUTED,
    PALE,
    canvas,
    finish,
    key,
    legend,
    percent,
)
from fewer.study.result import Study, Trial

MOST_CLASSES = 60
RING = {"marker": "o", "markerfacecolor": "none", "color": INK, "markersize": 13, "linestyle": "none"}
RECOMMENDED = "recommended"


def _looks(study: Study) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each method."""
    methods = dict.fromkeys(trial.method for trial in study.results)
    return {name: (COLORS[at % len(COLORS)], MARKERS[at % len(MARKERS)]) for at, name in enumerate(methods)}


def _keys(study: Study) -> list[tuple[Any, str]]:
    entries = [(key(*look), style.short(method, 30)) for method, look in _looks(study).items()]
    if len({trial.scaled for trial in study.results}) > 1:
        entries.append((key(MUTED, markerfacecolor="white"), "standardised"))
    return [*entries, (key(INK, markerfacecolor="none", markersize=10), RECOMMENDED)]


def _fill(study: Study, trial: Trial, color: str) -> str:
    return "white" if trial.scaled and not all(other.scaled for other in study.results) else color


def accuracy(study: Any, *, ax: Axes | None = None) -> Axes:
    """Test accuracy against the number of components, with the raw columns as a dashed line.

    Each bar is the 95% interval of the difference from that line.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_wine
    >>> ax = fewer.plot.accuracy(fewer.compare(*load_wine(return_X_y=True), classifiers=["logistic"]))
    """
    result, ax = result_of(study, Study), canvas(ax, 4.3)
    looks, series = _looks(result), dict[tuple[str, bool], list[Trial]]()
    for trial in sorted(result.results, key=lambda trial: trial.n_components or result.n_columns + 1):
        series.setdefault((trial.method, trial.scaled), []).append(trial)
    counts = sorted({trial.n_components for trial in result.results if trial.n_components})
    places = {count: at for at, count in enumerate([*counts, None])}
    for position, ((method, _), trials) in enumerate(series.items()):
        (color, marker), nudge = looks[method], 0.5 * (position + 0.5) / len(series) - 0.25
        reduced = [trial for trial in trials if trial.n_components]
        ax.plot(
            [places[t.n_components] + nudge for t in reduced], [t.test_accuracy for t in reduced], c=color
        )
        for trial in trials:
            x, y, gap = places[trial.n_components] + nudge, trial.test_accuracy, trial.difference
            if gap:
                ax.vlines(x, y + gap.low - gap.estimate, min(y + gap.high - gap.estimate, 1), color, lw=1)
            if trial.n_components is None:
                ax.axhline(y, color=color, linestyle="--", linewidth=0.9, zorder=1)
            ax.plot(x, y, marker, color=color, markerfacecolor=_fill(result, trial, color), markersize=5.5)
            if trial is result.choice:
                ax.plot(x, y, **RING)  # type: ignore[arg-type]
    ax.set_xticks(range(len(places)), [*map(str, counts), "raw"])
    ax.set_xlim(-0.5, len(places) - 0.5)
    percent(ax.yaxis)
    legend(ax, [*_keys(result), (key(MUTED, "", "--"), "raw columns")])
    return finish(ax, "Accuracy against components", "Components", "Test accuracy")


def overfitting(study: Any, *, ax: Axes | None = None) -> Axes:
    """Accuracy on the training rows against that on the test rows. A long gap is overfitting.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_wine
    >>> ax = fewer.plot.overfitting(fewer.compare(*load_wine(return_X_y=True), classifiers=["logistic"]))
    """
    result = result_of(study, Study)
    methods = list(_looks(result))
    trials = sorted(result.results, key=lambda trial: methods.index(trial.method))
    places = np.arange(len(trials)) + [0.6 * methods.index(trial.method) for trial in trials]
    train, test = [trial.train_accuracy for trial in trials], [trial.test_accuracy for trial in trials]
    ax = canvas(ax, max(1.3 + 0.18 * places[-1], 2.4))
    ax.hlines(places, test, train, PALE, linewidth=2)
    ax.plot(train, places, "s", color=AMBER, markersize=5)
    ax.plot(test, places, "o", color=BLUE, markersize=5.5)
    names = [f"{style.short(trial.method, 22)}, {_size(result, trial)}" for trial in trials]
    ax.set_yticks(places, names, color=INK)
    ax.get_yticklabels()[trials.index(result.choice)].set_fontweight("bold")
    ax.set_ylim(places[-1] + 0.7, -0.7)
    ax.locator_params(axis="x", nbins=4)
    percent(ax.xaxis)
    ax.grid(axis="x", color=FAINT)
    legend(ax, [(key(BLUE), "test"), (key(AMBER, "s"), "training")])
    return finish(ax, "Training against test", "Accuracy", "Classifier, components")


def _size(study: Study, trial: Trial) -> str:
    return f"{trial.n_components or 'raw'}{' std.' * (_fill(study, trial, '') == 'white')}"


def cost(study: Any, *, ax: Axes | None = None) -> Axes:
    """Test accuracy against the time to fit and predict. Each point has its number of components.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_wine
    >>> ax = fewer.plot.cost(fewer.compare(*load_wine(return_X_y=True), classifiers=["logistic"]))
    """
    result, ax = result_of(study, Study), canvas(ax, 4.3)
    looks, trials = _looks(result), sorted(result.results, key=lambda trial: trial is not result.choice)
    xy = np.array([(max(trial.seconds, 1e-4), trial.test_accuracy) for trial in trials])
    for trial, (x, y) in zip(trials, xy, strict=True):
        color, marker = looks[trial.method]
        ax.plot(x, y, marker, color=color, markerfacecolor=_fill(result, trial, color), markersize=5.5)
    ax.plot(*xy[0], **RING)  # type: ignore[arg-type]
    ax.set_xlim(xy[:, 0].min() / 1.8, xy[:, 0].max() * 1.8)
    style.log_axis(ax)
    ax.margins(y=0.1)
    name_points(ax, xy, [str(trial.n_components or "raw") for trial in trials], gap=3)
    percent(ax.yaxis)
    ax.grid(color=FAINT)
    legend(ax, _keys(result))
    return finish(ax, "Accuracy against time", "Seconds to fit and predict", "Test accuracy")


def confusion(study: Any, *, ax: Axes | None = None) -> Axes:
    """What the recommended model took the test rows of each class for.

    Examples
    --------
    >>> import fewer
    >>> from sklearn.datasets import load_wine
    >>> ax = fewer.plot.confusion(fewer.compare(*load_wine(return_X_y=True), classifiers=["logistic"]))
    """
    result = result_of(study, Study)
    totals = result.confusion.sum(axis=1)
    shown = strongest(totals, MOST_CLASSES)
    counts, names = result.confusion[np.ix_(shown, shown)], list(result.classes[shown])
    shares = 100 * counts / np.maximum(totals[shown, None], 1)
    texts = [[str(count) if count else "" for count in row] for row in counts]
    ax = heatmap(ax, shares, names, names, "Per cent of the true class", limits=(0, 100), texts=texts)
    note = part(len(shown), len(totals), "classes")
    return finish(ax, "Confusion matrix", "Predicted", "True", note=note)
