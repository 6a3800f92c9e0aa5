"""Metrics, and the comparison of systems by them."""
