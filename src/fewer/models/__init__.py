"""Saving, loading and applying a fitted chain."""
