"""The scikit-learn faces: validate, call the core, copy the result to attributes."""
