"""Choosing, filling and transforming columns."""
