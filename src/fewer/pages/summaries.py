"""Each result in a sentence and a few tables, for a notebook or a page."""

from collections.abc import Sequence

import numpy as np

from fewer.colors.result import Quantized
from fewer.io.units import counted, number, size
from fewer.kmeans.result import KChoice, KMeansResult
from fewer.pages.parts import Grid, Section, Swatches
from fewer.pca.result import ComponentChoice, PCAResult
from fewer.plot.heatmap import strongest
from fewer.study.result import Study

MOST_ROWS = 20
MOST_ACROSS = 8
LOOKS = {  # by the least PSNR
    40: "is hard to tell from the original",
    34: "is close to the original",
    28: "keeps its look, with visible steps",
    0: "is plainly simplified",
}


def share(value: float) -> str:
    """Never 100% for less than all."""
    return f"{min(value, 0.999):.1%}" if value < 1 - 1e-6 else "100%"


def _part(shown: int, count: int, what: str) -> list[str]:
    return [f"These are {shown:,} of the {count:,} {what}."] * (shown < count)


def pca_headline(result: PCAResult) -> str:
    held = f"hold{'s' * (result.n_components == 1)} {share(result.ratios.sum())} of the variance"
    return f"{counted(result.n_components, 'component')} {held} in {counted(result.n_columns, 'column')}"


def of_pca(result: PCAResult, columns: Sequence[str]) -> list[Section]:
    count, held = result.n_components, np.cumsum(result.ratios)
    listed = sorted({*range(min(count, MOST_ROWS // 2)), count - 1})
    rows = [[f"PC{at + 1}", result.variances[at], share(result.ratios[at]), share(held[at])] for at in listed]
    variance = Grid(["", "Variance", "Share", "Cumulative"], rows)
    loadings = result.loadings[:, :MOST_ACROSS]
    shown = strongest(np.abs(loadings).max(axis=1), MOST_ROWS)
    rows = [[columns[at], *(f"{value:z.2f}" for value in loadings[at])] for at in shown]
    loaded = Grid(["", *(f"PC{at + 1}" for at in range(loadings.shape[1]))], rows)
    return [
        Section("Variance", [variance, *_part(len(listed), count, "components")]),
        Section(
            "Loadings: each column's correlation with each component",
            [loaded, *_part(len(shown), len(columns), "columns")],
        ),
        *(of_component_choice(result.choice) if result.choice else []),
    ]


def of_component_choice(choice: ComponentChoice) -> list[Section]:
    grid = Grid(
        ["Rule", "Keeps"], list(choice.by_rule.items()), marked=list(choice.by_rule).index(choice.rule)
    )
    return [Section("How many components each rule would keep", [grid, choice.reason])]


def kmeans_headline(result: KMeansResult) -> str:
    rows = counted(round(float(result.sizes.sum())), "row")
    if result.choice and result.choice.best == 1:
        return f"These {rows} are a continuum, with no separate clusters"
    return f"{rows} fall into {counted(result.n_clusters, 'cluster')}"


def of_kmeans(result: KMeansResult, columns: Sequence[str]) -> list[Section]:
    clusters, sizes = strongest(result.sizes, MOST_ROWS), result.sizes
    shown = strongest(result.centers.std(axis=0), MOST_ACROSS)
    radii = np.sqrt(result.errors / np.where(sizes > 0, sizes, np.nan))
    rows = [
        [at, sizes[at], share(sizes[at] / sizes.sum()), radii[at], *result.centers[at, shown]]
        for at in clusters
    ]
    grid = Grid(["Cluster", "Rows", "Share", "RMS distance", *(columns[at] for at in shown)], rows)
    parts = _part(len(clusters), result.n_clusters, "clusters") + _part(len(shown), len(columns), "columns")
    return [
        Section(f"Clusters and their centres: inertia {number(result.inertia)}", [grid, *parts]),
        *(of_k_choice(result.choice) if result.choice else []),
    ]


def of_k_choice(choice: KChoice) -> list[Section]:
    measures = zip(
        choice.ks, choice.inertia, choice.silhouette, choice.calinski_harabasz, choice.bic, strict=True
    )
    marked = next((at for at, k in enumerate(choice.ks) if k == choice.best), None)
    grid = Grid(["k", "Inertia", "Silhouette", "Calinski–Harabasz", "BIC"], list(measures), marked=marked)
    return [Section(f"The choice of k: {choice.best}", [grid])]


def colors_headline(result: Quantized) -> str:
    if not result.mse:
        return f"With {counted(result.n_colors, 'colour')}, the image is unchanged"
    looks = next(words for least, words in LOOKS.items() if result.psnr >= least)
    return f"With {counted(result.n_colors, 'colour')}, the image {looks}"


def of_colors(result: Quantized) -> list[Section]:
    codes, shares = result.hex, result.shares
    order = np.argsort(-result.counts, kind="stable")
    return [
        Section("The palette, commonest first", [Swatches([(codes[at], float(shares[at])) for at in order])])
    ]


def study_headline(study: Study) -> str:
    choice = study.choice
    return f"{choice.method} on {choice.representation} gets {share(choice.test_accuracy)} of new rows right"


def of_study(study: Study) -> list[Section]:
    headers = ["Classifier", "On", "Train", "Test", "Against raw (95%)", "Verdict", "Seconds", "Size"]
    rows = []
    for trial in study.results:
        gap = trial.difference.in_points() if trial.difference else ""
        accuracies = share(trial.train_accuracy), share(trial.test_accuracy)
        cost = f"{trial.seconds:.3f}", size(trial.bytes)
        rows.append([trial.method, trial.representation, *accuracies, gap, trial.verdict, *cost])
    margin = f"Differences are in points of test accuracy. A loss up to {100 * study.margin:g} is “as good”."
    trials = Grid(headers, rows, left=(0, 1, 5), marked=study.results.index(study.choice))
    totals = study.confusion.sum(axis=1)
    shown = strongest(totals, 2 * MOST_ROWS)
    rates = [
        [share(rate) if rate == rate else "" for rate in pair]
        for pair in zip(study.precision, study.recall, strict=True)
    ]
    classes = Grid(
        ["Class", "Test rows", "Precision", "Recall"],
        [[str(study.classes[at]), totals[at], *rates[at]] for at in shown],
    )
    return [
        Section("Every trial", [trials, margin]),
        Section(
            "Each class, under the recommended model", [classes, *_part(len(shown), len(totals), "classes")]
        ),
    ]
