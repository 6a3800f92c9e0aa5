"""Fitting probes: many at once, over vectors that need not fit in memory."""
