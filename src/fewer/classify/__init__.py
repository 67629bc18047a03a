"""The classifiers' algorithms."""
