"""The comparison of classifiers on raw and reduced data."""
