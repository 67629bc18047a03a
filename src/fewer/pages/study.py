"""The page of a comparison of classifiers."""

from functools import partial

from fewer import plot
from fewer.pages import summaries
from fewer.pages.drawing import picture
from fewer.pages.parts import Page
from fewer.pages.summaries import share
from fewer.study.result import Study

CAPTIONS = {
    plot.accuracy: "Bars are 95% intervals of the difference from the raw columns, on the same test rows.",
    plot.cost: "Higher and to the left is better. Each point has its number of components.",
    plot.overfitting: "A long gap means that the model learnt its training rows more than the pattern.",
    plot.confusion: "The recommended model on the test rows. Whatever is off the diagonal is a mistake.",
}


def page(study: Study) -> Page:
    choice = study.choice
    figures = [
        (share(choice.test_accuracy), f"right, of {study.n_test:,} test rows"),
        (share(study.chance), "by guessing the commonest"),
        (
            f"{study.n_columns:,} → {choice.n_components or study.n_columns:,}",
            "columns to components" if choice.n_components else "columns: all kept",
        ),
        (f"{choice.seconds:.2g} s", "to fit and predict"),
    ]
    return Page(
        "Classifiers on raw and reduced data",
        summaries.study_headline(study),
        [study.recommendation],
        figures,
        [picture(partial(draw, study), caption) for draw, caption in CAPTIONS.items()],
        summaries.of_study(study),
        cautions=list(study.notes),
        notes=[study.protocol],
    )
