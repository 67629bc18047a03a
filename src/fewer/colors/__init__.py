"""Palettes and dithering."""
