"""Lets a result show itself in a notebook."""

from typing import Any

lazy from fewer.pages.notebook import html


def _tables(shown: object) -> str:
    return html(shown)


class Displayed:
    """For a result, which Jupyter then shows as tables."""

    def _repr_html_(self) -> str:
        return _tables(self)


class DisplayedOnceFitted:
    """For an estimator: scikit-learn's diagram of its parameters and then, once fitted, its tables."""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)  # type: ignore[misc]
        if "text/html" in bundle and hasattr(self, "result_"):
            bundle["text/html"] += _tables(self)
        return bundle

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")
