"""Estimation of the components of the log-linear model from word-aligned text."""
