"""Pictures of results. Each takes a fitted estimator or a result, and `ax=`, and returns its Axes."""

from fewer.plot.colors import before_after, color_cloud, palette
from fewer.plot.images import center_images, component_images, reconstructions
from fewer.plot.kmeans_centers import criteria, profiles, sizes
from fewer.plot.kmeans_rows import clusters, silhouettes, steps
from fewer.plot.pca_columns import associations, biplot, correlation_circle, loadings
from fewer.plot.pca_rows import outliers, principal_axes, projection, scores, scores_3d
from fewer.plot.study import accuracy, confusion, cost, overfitting
from fewer.plot.variance import cumulative, scree

__all__ = [
    "accuracy",
    "associations",
    "before_after",
    "biplot",
    "center_images",
    "clusters",
    "color_cloud",
    "component_images",
    "confusion",
    "correlation_circle",
    "cost",
    "criteria",
    "cumulative",
    "loadings",
    "outliers",
    "overfitting",
    "palette",
    "principal_axes",
    "profiles",
    "projection",
    "reconstructions",
    "scores",
    "scores_3d",
    "scree",
    "silhouettes",
    "sizes",
    "steps",
]
