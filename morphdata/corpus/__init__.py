"""Parallel text: reading, joining, splitting and binarizing it."""
