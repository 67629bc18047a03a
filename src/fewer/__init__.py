"""Fewer dimensions, points and colours, and proof of what was lost."""

lazy from fewer import plot
lazy from fewer.colors.quantize import quantize, shared_palette
lazy from fewer.errors import InputError
lazy from fewer.estimators.forest import RandomForestClassifier
lazy from fewer.estimators.kmeans import KMeans, choose_k
lazy from fewer.estimators.logistic import LogisticRegression
lazy from fewer.estimators.pca import PCA, choose_components
lazy from fewer.estimators.svm import SVC
lazy from fewer.io.read import read
lazy from fewer.kernels.pool import threads
lazy from fewer.models.file import load, save
lazy from fewer.pages.library import report
lazy from fewer.study.compare import compare

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "KMeans",
    "LogisticRegression",
    "PCA",
    "RandomForestClassifier",
    "SVC",
    "choose_components",
    "choose_k",
    "compare",
    "load",
    "plot",
    "quantize",
    "read",
    "report",
    "save",
    "shared_palette",
    "threads",
]
