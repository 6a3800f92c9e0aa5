"""Morphology generation: simplify Spanish verbs, classify them, and restore them."""
