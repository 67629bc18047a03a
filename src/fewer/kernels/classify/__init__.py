"""The inner loops of the classifiers."""
