"""Fewer dimensions, points and colours, and proof of what was lost."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewer.colors.quantize import quantize as quantize
    from fewer.colors.quantize import shared_palette as shared_palette
    from fewer.errors import InputError as InputError
    from fewer.estimators.forest import RandomForestClassifier as RandomForestClassifier
    from fewer.estimators.kmeans import KMeans as KMeans
    from fewer.estimators.kmeans import choose_k as choose_k
    from fewer.estimators.logistic import LogisticRegression as LogisticRegression
    from fewer.estimators.pca import PCA as PCA
    from fewer.estimators.pca import choose_components as choose_components
    from fewer.estimators.svm import SVC as SVC
    from fewer.io.read import read as read
    from fewer.kernels.pool import threads as threads
    from fewer.models.file import load as load
    from fewer.models.file import save as save
    from fewer.pages.library import report as report
    from fewer.study.compare import compare as compare

__version__ = "0.1.0"

# Each name is imported on first use, so that `import fewer` loads nothing heavy.
_HOMES = {
    "InputError": "fewer.errors",
    "KMeans": "fewer.estimators.kmeans",
    "LogisticRegression": "fewer.estimators.logistic",
    "PCA": "fewer.estimators.pca",
    "RandomForestClassifier": "fewer.estimators.forest",
    "SVC": "fewer.estimators.svm",
    "choose_components": "fewer.estimators.pca",
    "choose_k": "fewer.estimators.kmeans",
    "compare": "fewer.study.compare",
    "quantize": "fewer.colors.quantize",
    "load": "fewer.models.file",
    "read": "fewer.io.read",
    "save": "fewer.models.file",
    "shared_palette": "fewer.colors.quantize",
    "report": "fewer.pages.library",
    "threads": "fewer.kernels.pool",
}
__all__ = [*_HOMES, "plot"]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("fewer.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'fewer' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
