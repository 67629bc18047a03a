"""Lets a result show itself in a notebook."""

from typing import Any


class Displayed:
    """Jupyter shows these as tables. They are made above this layer, and loaded only when it asks."""

    def _repr_html_(self) -> str:
        from fewer.pages.notebook import html

        return html(self)


class DisplayedOnceFitted:
    """For an estimator: scikit-learn's diagram of its parameters and then, once fitted, its result."""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)  # type: ignore[misc]
        if "text/html" in bundle and hasattr(self, "result_"):
            from fewer.pages.notebook import html

            bundle["text/html"] += html(self)
        return bundle
