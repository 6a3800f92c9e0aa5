"""Array operations and numba utilities."""
