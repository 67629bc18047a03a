"""Results as a notebook shows them."""

from typing import Any

from fewer.colors.result import Quantized
from fewer.kmeans.result import KChoice, KMeansResult
from fewer.pages import summaries
from fewer.pages.colors import embedded
from fewer.pages.render import render
from fewer.pca.result import ComponentChoice, PCAResult
from fewer.plot.colors import reduced
from fewer.plot.data import column_names, core_of
from fewer.study.result import Study


def html(shown: Any) -> str:
    """A sentence and tables, for a result or a fitted estimator."""
    headline, image = "", ""
    match result := core_of(shown):
        case PCAResult():
            headline = summaries.pca_headline(result)
            sections = summaries.of_pca(result, column_names(shown, result.n_columns))
        case KMeansResult():
            headline = summaries.kmeans_headline(result)
            sections = summaries.of_kmeans(result, column_names(shown, result.n_columns))
        case ComponentChoice():
            sections = summaries.of_component_choice(result)
        case KChoice():
            sections = summaries.of_k_choice(result)
        case Quantized():
            headline, sections = summaries.colors_headline(result), summaries.of_colors(result)
            image = embedded(reduced(result.to_array(), 640), 300_000)[0]
        case Study():
            headline, sections = result.recommendation, summaries.of_study(result)
    return render("notebook.html", headline=headline, image=image, sections=sections)
